"""A reading in its context: how unusual it is, what followed similar days, and what it means for the book."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from corrwatch.archive.records import Dated
from corrwatch.clock import to_date
from corrwatch.context import Aftermath, Standing, aftermaths, standings
from corrwatch.markets.book import CHART, risk_sentence
from corrwatch.markets.presentation import DayView, Presentation
from corrwatch.records import Reading
from corrwatch.visual.tables import Stat, Table, display


@dataclass(frozen=True)
class ReadingContext:
    day: int
    standings: Sequence[Standing]
    tables: Sequence[Table]
    """The book's risk, and the standings."""
    followed: Sequence[Table]

    @classmethod
    def of(cls, info: Presentation, readings: Sequence[Dated], opened: DayView | None = None) -> Self:
        """That of the last of a watch's readings. What followed similar days takes its `opened` day."""
        day, reading = readings[-1].day, readings[-1].reading
        ranked = [one for one in standings(info, readings, day) if one.percentile is not None]
        followed = aftermaths(readings, day, (one for one, _ in opened.similar)) if opened else []
        return cls(day, ranked, [*_book(reading), *_ranks(info, day, ranked)], [*_followed(followed)])

    @property
    def sentence(self) -> str:
        """Where the kind's own values stand. A book's has a place of its own."""
        return "; ".join(one.sentence for one in self.standings if one.key != CHART.headline)


def book_stat(reading: Reading) -> Stat | None:
    """None for a reading without a book."""
    now, usual = (reading.values.get(key) for key in (CHART.headline, "usual_portfolio_volatility"))
    note = f"usually {display(usual, CHART.format)}" if usual else ""
    return None if now is None else Stat("Book's volatility", display(now, CHART.format), note)


def _book(reading: Reading) -> Iterator[Table]:
    if sentence := risk_sentence(reading):
        shares, columns = reading.series.get("risk_contribution", {}), ["position", "share of risk"]
        yield Table("The book's risk", columns, list(shares.items()), sentence, {columns[1]: ".1%"}, "half")


def _ranks(info: Presentation, day: int, ranked: Sequence[Standing]) -> Iterator[Table]:
    formats = {chart.headline: chart.format for chart in info.charts}
    rows = [
        (one.name, display(one.value, formats.get(one.key) or ".3g"), one.rank, one.extreme or "")
        for one in ranked
    ]
    if rows:
        caption = f"The daily reading of {to_date(day)}, among this watch's earlier ones."
        yield Table("How unusual it is", ["measure", "value", "percentile", ""], rows, caption, size="half")


def _followed(followed: Sequence[Aftermath]) -> Iterator[Table]:
    def beside(value: float | None, usual: float | None, spec: str) -> str | None:
        return None if value is None else f"{display(value, spec)} ({display(usual, spec)})"

    rows = [
        (
            f"{one.days} days",
            one.cases,
            beside(one.gain, one.usual_gain, "+.1%"),
            beside(one.volatility, one.usual_volatility, ".1%"),
        )
        for one in followed
    ]
    if rows:
        caption = "The basket's medians, with those after any day in brackets. So few cases are no forecast."
        columns = ["next", "cases", "return", "volatility"]
        yield Table("What followed the most similar days", columns, rows, caption, size="half")
