"""Which cases of a test run in `make test`, and which are left to `make soak`."""

import pytest


def quick_only(cases, *quick):
    """All the cases, of which those not named are marked slow."""
    return [case if case in quick else pytest.param(case, marks=pytest.mark.slow) for case in cases]
