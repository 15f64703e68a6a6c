"""How well the series of ρ₁¹ / null from fewer rounds of walks follows that from ten.

The yardstick is a rerun. Twice `members` embeddings of ten rounds are split in two at random, many times, and
the halves' series are correlated. Fewer rounds pass if their mean correlation with a half is no lower than
that of one rerun in twenty. With the default options this takes about seven CPU-minutes.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import typer

from analytics.arrays import Floats
from analytics.xrp.embedding import DeepWalk, embed
from analytics.xrp.panel import regular_nodes, week_ends
from analytics.xrp.spectrum import null_generator, reshuffled, spectrum
from benchmarks.xrp_weeks import Weeks, real_weeks, simulated_weeks
from corrwatch.markets.xrp.settings import XrpSettings

_DEFAULTS = XrpSettings()
_SPLITS = 1000


def panels_of(weeks: Weeks) -> dict[int, list[str]]:
    """Each reading's wallets.

    Where most panels are full, only those count, since a panel's size would explain much of the series.
    """
    counterparties = {}
    for day, network in weeks.items():
        kept = network.busiest(_DEFAULTS.kept_wallets)
        counterparties[day] = dict(zip(network.addresses(kept), network.counterparties[kept], strict=True))
    panels = {
        day: regular_nodes([counterparties[end] for end in ends], _DEFAULTS.regular_nodes)
        for day in weeks
        if set(ends := week_ends(day, _DEFAULTS.weeks)) <= weeks.keys()
    }
    full = {day: wallets for day, wallets in panels.items() if len(wallets) == _DEFAULTS.regular_nodes}
    large = {day: wallets for day, wallets in panels.items() if len(wallets) >= _DEFAULTS.alert_least_nodes}
    return full if 2 * len(full) > len(panels) else large


def member_series(weeks: Weeks, panels: dict[int, list[str]], rounds: int, member: int) -> Floats:
    """One member's ρ₁¹ and its null, with shape (readings, 2)."""
    needed = {end for day in panels for end in week_ends(day, _DEFAULTS.weeks)}
    vectors = {day: embed(weeks[day], DeepWalk(rounds=rounds), day, member) for day in needed}
    series = []
    for day, wallets in panels.items():
        panel = np.array([vectors[end][weeks[end].find(wallets)] for end in week_ends(day, _DEFAULTS.weeks)])
        series.append(
            [spectrum(one)[0, 0] for one in (panel, reshuffled(panel, null_generator(day, member)))]
        )
    return np.array(series)


def compared(weeks: Weeks, candidates: list[int], members: int) -> Iterator[str]:
    panels, rng = panels_of(weeks), np.random.default_rng(0)

    def ensemble(rounds: int, numbers: range) -> Floats:
        return np.array([member_series(weeks, panels, rounds, member) for member in numbers])

    ten = ensemble(10, range(2 * members))
    halves = [[_ratios(half) for half in np.split(rng.permutation(ten), 2)] for _ in range(_SPLITS)]
    reruns = [np.corrcoef(first, second)[0, 1] for first, second in halves]
    bar = np.quantile(reruns, 0.05)
    yield f"{len(panels)} readings"
    yield f"10 rounds: {_level(_ratios(ten))}; r = {np.mean(reruns):.3f}, and {bar:.3f} one time in twenty"
    for rounds in candidates:
        ratios = _ratios(ensemble(rounds, range(2 * members, 3 * members)))
        r = np.mean([np.corrcoef(ratios, first)[0, 1] for first, _ in halves])
        yield f"{rounds:2} rounds: {_level(ratios)}; r = {r:.3f}, which {'passes' if r >= bar else 'fails'}"


def _ratios(ensemble: Floats) -> Floats:
    ratios: Floats = np.divide(*ensemble.mean(axis=0).T)
    return ratios


def _level(ratios: Floats) -> str:
    return f"mean {ratios.mean():.3f}, SD {ratios.std():.3f}"


def main(rounds: Annotated[list[int], typer.Option()] = [2, 3], members: int = 10) -> None:  # noqa: B006
    for name, weeks in (real_weeks() | {"simulator": simulated_weeks()}).items():
        for line in compared(weeks, rounds, members):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    typer.run(main)
