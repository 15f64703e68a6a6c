"""The steps that measure an FX watch's day."""

from collections.abc import Sequence

from analytics.fx.calendar import BAR_NS
from analytics.fx.monitor import DayReturns, day_returns, measure
from corrwatch.archive import WatchArchive
from corrwatch.clock import DAY
from corrwatch.markets.book import with_risk_told
from corrwatch.markets.fx.alerts import FxAlerts
from corrwatch.markets.fx.bars import bars_of
from corrwatch.markets.fx.book import with_basket_risk
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.markets.fx.events import read_news
from corrwatch.markets.fx.records import record_of
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.fx.summaries import summary_of
from corrwatch.markets.stored import Map
from corrwatch.records import DayFacts, Record


class FxMonitor:
    def __init__(self, settings: FxSettings, archive: WatchArchive, pool_map: Map) -> None:
        self._rules, self._basket, self._confirming = settings.rules, settings.basket, settings.confirming
        self._settings = settings
        self._alerts = FxAlerts(self._rules, read_news(settings.events, settings.news_hours))

    @property
    def memory(self) -> int:
        return self._rules.memory

    def matrix(self, today: DayFacts, earlier: Sequence[Record]) -> DayReturns:
        """The returns of the bars that have ended, without bad prints, and a counted day's matrix."""
        period, facts = today
        bars = bars_of(period.day, facts, self._confirming)
        ended = bars.first((period.until - period.day * DAY) // BAR_NS)
        return day_returns(ended, [*map(summary_of, earlier)], self._rules, self._basket.include)

    def score(self, today: DayReturns, earlier: Sequence[Record]) -> Record:
        """Turbulence and the nowcast at each bar, and a counted day's Mahalanobis distance."""
        summaries = [*map(summary_of, earlier)]
        return record_of(measure(today, summaries, self._rules), summaries, self._rules)

    def risk(self, record: Record, earlier: Sequence[Record]) -> Record:
        """What a counted day did to the basket, and a book's volatility."""
        return with_basket_risk(record, earlier, self._settings)

    def episodes(self, record: Record, earlier: Sequence[Record]) -> Record:
        return with_risk_told(self._alerts.judged(record, earlier), earlier, (SHOCK, ANOMALY), own=False)
