"""The 31 cubic and quartic observables against one optimised `numpy.einsum` for each."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from analytics.arrays import Floats
from analytics.fx.correlation import realized_correlation
from analytics.fx.observables import NAMES, PREDICTED, observables
from benchmarks.harness import Comparison, timed

PAIRS, DAYS = 28, 250


def rows() -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    returns = rng.standard_normal((DAYS, 288, PAIRS)) @ rng.standard_normal((PAIRS, PAIRS))
    matrices = np.array([realized_correlation(day)[0] for day in returns])

    # The baseline takes all days in one call, with its contraction orders found beforehand.
    calls: list[tuple[Any, ...]] = [
        (",".join(f"d{edge}" for edge in name.split(",")) + "->d", *[matrices] * len(name.split(",")))
        for name in NAMES[PREDICTED]
    ]
    paths = [np.einsum_path(*call, optimize="optimal")[0] for call in calls]

    def einsum() -> Floats:
        return np.transpose(
            [np.einsum(*call, optimize=path) for call, path in zip(calls, paths, strict=True)]
        )

    ours, theirs = timed(lambda: observables(matrices)[:, PREDICTED], repeat=20), timed(einsum, repeat=5)
    np.testing.assert_allclose(ours.answer, theirs.answer, rtol=1e-7)
    work = f"The 31 observables, {PAIRS} pairs × {DAYS} days"
    yield Comparison(work, "numpy.einsum, optimised", ours.cpu, theirs.cpu, target=5)
