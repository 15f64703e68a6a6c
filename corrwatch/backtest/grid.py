"""From `--set KEY=A,B` to each combination of settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from connectors.errors import InputError
from corrwatch.settings.watches import Watch

MOST_COMBINATIONS = 1000


@dataclass(frozen=True)
class Combination:
    """A watch under other values of the settings in `keys`."""

    watch: Watch
    keys: tuple[str, ...] = ()

    @property
    def values(self) -> dict[str, Any]:
        """As JSON or TOML would hold them."""
        dumped = self.watch.settings.model_dump(mode="json", include=set(self.keys))
        return {key: dumped[key] for key in self.keys}

    def changed(self, values: Mapping[str, object]) -> "Combination":
        watch = self.watch.changed(f"{key}={value}" for key, value in values.items())
        return Combination(watch, (*self.keys, *values))


def combinations(watch: Watch, assignments: Iterable[str]) -> list[Combination]:
    """Every combination of the values, with the last key's changing fastest.

    A key that is given again gains values. That is the way to try several lists, whose commas are their own.
    """
    choices: dict[str, list[str]] = {}
    for assignment in assignments:
        key, text = watch.assigned(assignment)
        is_list = isinstance(getattr(watch.settings, key, None), tuple)
        choices.setdefault(key, []).extend([text] if is_list else text.split(","))
    if (count := prod(map(len, choices.values()))) > MOST_COMBINATIONS:
        raise InputError(f"--set gives {count:,} combinations, and a backtest takes {MOST_COMBINATIONS:,}.")
    grid = (
        Combination(watch).changed(dict(zip(choices, values, strict=True)))
        for values in product(*choices.values())
    )
    return list({repr(one.values): one for one in grid}.values())


def by_scores(grid: Iterable[Combination]) -> list[list[Combination]]:
    """The combinations in groups, within each of which only thresholds and episodes differ."""
    groups: list[list[Combination]] = []
    for one in grid:
        if group := next((group for group in groups if same_scores(group[0].watch, one.watch)), None):
            group.append(one)
        else:
            groups.append([one])
    return groups


def same_scores(one: Watch, other: Watch) -> bool:
    ours, theirs = one.settings.method(), other.settings.method()
    return all(ours[name] == theirs[name] for name in ours.keys() - set(one.settings.judging))
