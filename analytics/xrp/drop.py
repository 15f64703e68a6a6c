"""A drop of ρ₁¹ against its null, and the wallets behind it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean


def usual_ratios(baseline: Sequence[Mapping[str, float]]) -> Callable[[str], float]:
    """A wallet's mean of `Rho.wallet_ratios` over earlier readings; for a new one, that of all wallets."""
    history = defaultdict(list)
    for reading in baseline:
        for wallet, ratio in reading.items():
            history[wallet].append(ratio)
    means = {wallet: fmean(ratios) for wallet, ratios in history.items()}
    overall = fmean(fmean(reading.values()) for reading in baseline)
    return lambda wallet: means.get(wallet, overall)


def wallet_falls(today: Mapping[str, float], usual: Callable[[str], float]) -> dict[str, float]:
    """Each wallet's part in the fall of ρ₁¹ / null from its usual level, the largest first.

    >>> wallet_falls({"a": 1.0, "b": 2.0}, usual_ratios([{"a": 3.0, "c": 1.0}]))
    {'a': 1.0, 'b': 0.0}
    """
    rises = sorted(((ratio - usual(wallet)) / len(today), wallet) for wallet, ratio in today.items())
    return {wallet: 0 - rise for rise, wallet in rises}
