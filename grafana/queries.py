"""The PromQL that panels share. Metric names are given without their `corrwatch_` prefix."""

from typing import Literal

from corrwatch.history import ORIGIN, ORIGIN_LABEL
from flows.markets import KINDS

SCOPE = 'job="$job", instance="$instance"'
WATCH = 'watch=~"$watch"'

Owner = Literal["watch", "service"]
"""Whose series a query reads: those of the chosen watches, or all of the service's."""


def selector(metric: str, matchers: str = "", *, origin: str = "") -> str:
    """The chosen instance's scraped series, or those of another origin.

    >>> selector("archive_bytes")
    'corrwatch_archive_bytes{job="$job", instance="$instance", origin=""}'
    """
    return f"corrwatch_{metric}{_braces(SCOPE, _origin(origin), matchers)}"


def now(metric: str, matchers: str = "", *, by: str = "", of: Owner = "watch") -> str:
    """What the service shows at that moment."""
    return f"max by ({by}) ({_series('{}', metric, matchers, of)})"


def past(metric: str, matchers: str = "", *, by: str = "", peaks: bool = False) -> str:
    """A daily reading as one line: imported history, which has the corrections, or else what was scraped.

    History has a sample at least once a day, so each stands for a day. Over years Grafana's step is longer
    than that and skips readings; with `peaks`, a step shows its highest.
    """
    steps = [*(["max_over_time({}[$__interval])"] if peaks else []), "last_over_time({}[1d])"]
    choices = [f"max by ({by}) ({_series(step, metric, matchers, 'watch', ORIGIN)})" for step in steps]
    return " or ".join([*choices, now(metric, matchers, by=by)])


def peak(metric: str, matchers: str = "", *, by: str = "", of: Owner = "watch", origin: str = "") -> str:
    """The highest value in each step, for a gauge that changes between closes."""
    return f"max by ({by}) ({_series('max_over_time({}[$__rate_interval])', metric, matchers, of, origin)})"


def rate(metric: str, matchers: str = "", *, by: str = "", of: Owner = "watch") -> str:
    return f"sum by ({by}) ({_series('rate({}[$__rate_interval])', metric, matchers, of)})"


def of_its_market(metric: str, matchers: str = "") -> str:
    """What the service shows for the chosen watch's market."""
    series = f"{selector(metric, matchers)} and on (market) {selector('watch_info', WATCH)}"
    return f"max({series})"


def _series(function: str, metric: str, matchers: str, of: Owner, origin: str = "") -> str:
    """`function` of a metric's series.

    Version 0.1.0 had no label `watch`. Its series belong to the watch that has their market's name, so a
    line goes on across an upgrade.
    """
    if of == "service":
        return function.format(selector(metric, matchers, origin=origin))
    labelled = function.format(selector(metric, _commas(WATCH, matchers), origin=origin))
    if kind := next((kind for kind in KINDS if metric.startswith(f"{kind}_")), None):
        # A kind's gauges name their market only in the metric's name.
        name = f'__name__="corrwatch_{metric}", __name__=~"corrwatch_${{watch}}{metric.removeprefix(kind)}"'
        unlabelled = _braces(name, SCOPE, _origin(origin), 'watch=""', matchers)
        return f"{labelled} or {function.format(unlabelled)}"
    unlabelled = selector(metric, _commas('watch="", market=~"$watch"', matchers), origin=origin)
    return f'{labelled} or label_replace({function.format(unlabelled)}, "watch", "$1", "market", "(.*)")'


def _origin(origin: str) -> str:
    return f'{ORIGIN_LABEL}="{origin}"'


def _commas(*matchers: str) -> str:
    return ", ".join(filter(None, matchers))


def _braces(*matchers: str) -> str:
    return f"{{{_commas(*matchers)}}}"
