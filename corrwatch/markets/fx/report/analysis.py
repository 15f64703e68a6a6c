"""Every number in the FX report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime
from heapq import nlargest
from statistics import fmean, median

import numpy as np

from analytics.arrays import Floats
from analytics.fx.calendar import BAR_NS, BARS_PER_DAY
from analytics.fx.correlation import DailyMatrices
from analytics.fx.gaussianity import Agreement, agreements
from analytics.fx.monitor import MeasuredDay
from analytics.fx.observables import NAMES
from analytics.fx.rules import Rules
from analytics.fx.sampling import nearest_correlation, sample
from analytics.fx.similarity import Couple, Similarity, similarity
from analytics.fx.study import FxStudy, NewsTest, news_tests, study
from corrwatch.clock import MINUTE, to_datetime
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.markets.fx.events import News
from corrwatch.markets.fx.stories import news_behind
from corrwatch.records import Alert, Record

SAMPLES_SHOWN = 4
_PEAKS_SHOWN = 15
_SPARE_DAYS = 8
"""Days beyond the number of features. With only one, every day is equally far from every other."""
_THRESHOLD_OF = {ANOMALY: "threshold", SHOCK: "turbulence_threshold"}
_MOST_SAMPLES, _LEAST_SAMPLES, _SAMPLED_ENTRIES = 200, 10, 200 * 28**2
"""Beyond 28 pairs fewer draws fill the histograms as well, and repairing one costs pairs³."""


@dataclass(frozen=True)
class AlertRate:
    """How often an alert fired, and how long after the news behind it."""

    armed_days: int
    fired: int
    rate: float | None
    """Notices per armed counted day; those on Sundays and holidays are included."""
    after_news: int
    median_delay_minutes: float | None


@dataclass(frozen=True)
class TurbulencePeak:
    time: datetime
    turbulence: float
    threshold: float | None
    first_share: float
    drivers: dict[str, float]


@dataclass(frozen=True)
class FxAnalysis:
    readings: Sequence[MeasuredDay]
    study: FxStudy
    agreements: list[Agreement]
    similarity: Similarity
    news_share: float | None
    """The share of the days within the calendar that have scheduled news."""
    days_outside_calendar: list[date]
    news_tests: list[NewsTest]
    notices: list[Alert]
    rates: dict[str, AlertRate]
    draws: Floats
    """From the model, with a unit diagonal."""
    samples: Floats
    """The valid correlation matrices nearest to the draws."""

    @property
    def peaks(self) -> list[TurbulencePeak]:
        """The most turbulent days, highest first."""
        peaks = []
        for reading in self.readings:
            # After midnight turbulence may only be ebbing, and then its peak belongs to the day before.
            if (found := reading.turbulence) and (bar := int(found.scores.argmax())):
                time = to_datetime((reading.day * BARS_PER_DAY + bar + 1) * BAR_NS)
                score, share = float(found.scores[bar]), float(found.first_share[bar])
                peaks.append(
                    TurbulencePeak(time, score, reading.turbulence_threshold, share, found.drivers(bar))
                )
        return nlargest(_PEAKS_SHOWN, peaks, key=lambda peak: peak.turbulence)

    @property
    def pairs_left_out(self) -> list[str]:
        quoted = {pair for reading in self.readings for pair in reading.returns.pairs}
        return sorted(quoted.difference(self.study.panel.pairs))

    @property
    def features(self) -> list[str]:
        return [NAMES[column] for column in self.study.columns]

    @property
    def valid_draws(self) -> float:
        return float((np.linalg.eigvalsh(self.draws)[:, 0] >= 0).mean())

    @property
    def balanced_accuracy(self) -> float | None:
        known = [row.balanced_accuracy for row in self.agreements if row.balanced_accuracy is not None]
        return fmean(known) if known else None

    def within_standard_errors(self, count: float) -> int:
        return sum(
            abs(row.model_mean - row.sample_mean) < count * row.standard_error for row in self.agreements
        )

    def data(self) -> dict[str, object]:
        """What `--json` prints."""
        dates, errors = self.study.panel.dates, self.study.errors

        def dated(couples: list[Couple]) -> list[dict[str, object]]:
            return [{"dates": [dates[a], dates[b]], "distance": distance} for a, b, distance in couples]

        return {
            "first": dates[0],
            "last": dates[-1],
            "days": len(dates),
            "hindsight": True,
            "pairs": self.study.panel.pairs,
            "pairs_left_out": self.pairs_left_out,
            "fit": self.study.model,
            "mean_normalised_error": errors.mean(),
            "errors_over_1": (errors > 1).sum(),
            "within_3_standard_errors": self.within_standard_errors(3),
            "mean_balanced_accuracy": self.balanced_accuracy,
            "observables": self.agreements,
            "features": self.features,
            "principal_components": self.study.components,
            "news_share": self.news_share,
            "days_outside_calendar": len(self.days_outside_calendar),
            "news_tests": [
                {"sample": test.sample, "metric": test.metric, "features": test.features}
                | asdict(test.contrast)
                for test in self.news_tests
            ],
            "similarity": {
                "spearman": self.similarity.spearman,
                "p_value": self.similarity.p_value,
                "closest": dated(self.similarity.closest),
                "furthest": dated(self.similarity.furthest),
            },
            "sampling": {"valid_as_drawn": self.valid_draws, "matrices": self.samples[:SAMPLES_SHOWN]},
            "alert_rates": self.rates,
            "turbulence_peaks": self.peaks,
            "holed_days": sum(reading.holed for reading in self.readings),
            "bad_prints": sum(sum(reading.bad_prints.values()) for reading in self.readings),
        }


def analyse(
    readings: Sequence[MeasuredDay], records: Sequence[Record], panel: DailyMatrices, rules: Rules, news: News
) -> FxAnalysis:
    """The paper's analysis of the readings' complete days. Raises ValueError if they are too few."""
    whole = study(panel, rules)
    if len(panel.days) < (least := len(whole.columns) + _SPARE_DAYS):
        raise ValueError(
            f"distances between {len(whole.columns)} observables need {least} complete days, "
            f"and there are {len(panel.days)}"
        )
    days, news_days = [day.day for day in panel.days], news.days(panel.pairs)
    covered = news.covers(days, panel.pairs)
    count = min(max(_SAMPLED_ENTRIES // whole.model.n**2, _LEAST_SAMPLES), _MOST_SAMPLES)
    draws = sample(whole.model, count, np.random.default_rng(0)) + np.eye(whole.model.n)
    return FxAnalysis(
        readings,
        whole,
        agreements(whole.values, whole.model),
        similarity(whole.vectors, whole.matrices),
        float(np.isin(days, list(news_days))[covered].mean()) if covered.any() else None,
        panel.dates[~covered].tolist() if news.events else [],
        list(news_tests(whole, readings, news_days, covered, rules)) if covered.any() else [],
        [notice for record in records for notice in record.reading.alerts],
        {alert: _rate(alert, records, news) for alert in _THRESHOLD_OF},
        draws,
        nearest_correlation(draws),
    )


def _rate(alert: str, records: Sequence[Record], news: News) -> AlertRate:
    readings = [record.reading for record in records]
    armed_days = sum(_THRESHOLD_OF[alert] in reading.values for reading in readings)
    fired = [notice for reading in readings for notice in reading.alerts if notice.name == alert]
    behind = ((one.time, news_behind(news, alert, one.time, [d.name for d in one.drivers])) for one in fired)
    events = [(time, event) for time, event in behind if event]
    delays = [(time - event.start) / MINUTE for time, event in events if event.start == event.end]
    rate = len(fired) / armed_days if armed_days else None
    return AlertRate(armed_days, len(fired), rate, len(events), median(delays) if delays else None)
