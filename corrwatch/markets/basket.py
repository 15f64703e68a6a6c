"""The instruments that a market keeps, or that a watch looks at."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Basket:
    """Those of `include`, or all if it is empty, but none of `exclude`. Names are spelled as in the facts."""

    include: frozenset[str] = frozenset()
    exclude: frozenset[str] = frozenset()

    def select(self, facts: pa.Table, *columns: str) -> pa.Table:
        """The facts that name an included instrument in one of these columns, and an excluded one in none.

        >>> import pyarrow as pa
        >>> basket = Basket(include=frozenset("AB"), exclude=frozenset("B"))
        >>> basket.select(pa.table({"name": list("ABC")}), "name").to_pylist()
        [{'name': 'A'}]
        """
        import pyarrow.compute as pc  # The settings hold baskets, and must load without Arrow.

        for names, wanted in zip(self._names, (True, False), strict=True):
            if len(names):
                named = reduce(pc.or_, (pc.is_in(facts[column], names) for column in columns))
                facts = facts.filter(named if wanted else pc.invert(named))
        return facts

    def sorted(self) -> dict[str, tuple[str, ...]]:
        return {"include": tuple(sorted(self.include)), "exclude": tuple(sorted(self.exclude))}

    @cached_property
    def _names(self) -> list[pa.Array]:
        import pyarrow as pa

        return [pa.array(names, pa.string()) for names in self.sorted().values()]
