"""The alert catalogue as rules for Grafana and for Prometheus. Both send the same words.

The service judges the alerts, so a rule only tests a gauge. Values and drivers are looked up beside it:
as labels of the alert they would make each change a new notification.
"""

from dataclasses import dataclass
from typing import Any

from corrwatch.alerts.catalogue import Entry
from grafana.board import Site
from grafana.boards import BOARDS
from grafana.catalogue import CATALOGUE

DOWN = "service_down"
NAMED_DRIVERS = (1, 2, 3)
KEY = "job, instance, market, alert"


@dataclass(frozen=True)
class Lookup:
    """A series that the notification reads as `$name`. One that does not exist has the label `absent`."""

    name: str
    metric: str
    matchers: str = ""
    offset: str = ""

    def query(self, scope: str) -> str:
        return f"corrwatch_{self.metric}{{{scope}{self.matchers}}}{self.offset}"


@dataclass(frozen=True)
class Rule:
    entry: Entry
    site: Site

    @property
    def scope(self) -> str:
        return f'job="{self.site.job}", instance=~"{self.site.instance}"'

    @property
    def gauge(self) -> str:
        """Above zero while the alert is up."""
        if self.entry.name == DOWN:
            return f"max by (job, instance) (1 - up{{{self.scope}}}) or absent(up{{{self.scope}}})"
        # Looking back bridges a restart, which would otherwise end the alert and raise it again.
        active = f'corrwatch_alert_active{{{self.scope}, alert="{self.entry.name}"}}'
        return f"max by ({KEY}, severity) (last_over_time({active}[5m]))"

    @property
    def common(self) -> dict[str, Any]:
        """The other alerts take their severity from the gauge, since it is a setting of the service."""
        if self.entry.name == DOWN:
            return {"for": "2m", "labels": {"severity": self.entry.severity, "alert": DOWN}}
        return {"for": "0s"}

    @property
    def panel(self) -> tuple[str, int]:
        (board,) = (board for board in BOARDS.values() if self.entry.name in board.alerts)
        return self.site.uid(board), board.panel_id(board.alerts[self.entry.name])

    @property
    def values(self) -> list[Lookup]:
        if self.entry.name in (DOWN, "test"):
            return []
        return [Lookup("score", "alert_raised_value"), Lookup("threshold", "alert_raised_threshold")]

    @property
    def drivers(self) -> list[Lookup]:
        ranks = NAMED_DRIVERS if self.entry.kind else ()
        return [Lookup(f"driver{rank}", "alert_driver", f', rank="{rank}"') for rank in ranks]

    @property
    def news(self) -> list[Lookup]:
        return [Lookup("news", "alert_news")] if self.entry.kind == "fx" else []

    @property
    def lookups(self) -> list[Lookup]:
        return self.values + self.drivers + self.news + self.day

    @property
    def day(self) -> list[Lookup]:
        # A period that ends at midnight belongs to the day before.
        return [Lookup("day", "alert_event_timestamp_seconds", offset=" - 1")] if self.entry.kind else []

    def annotations(self, bind: dict[Lookup, str]) -> dict[str, str]:
        """`bind` says how a template gets each lookup, as an object with `.Value` and `.Labels`."""

        def where_found(lookups: list[Lookup], text: str, otherwise: str = "") -> str:
            bindings = "".join(f"{{{{ ${lookup.name} := {bind[lookup]} }}}}" for lookup in lookups)
            absent = f'{{{{ if index ${lookups[0].name}.Labels "absent" }}}}'
            return f"{bindings}{absent}{otherwise}{{{{ else }}}}{text}{{{{ end }}}}"

        entry, site = self.entry, self.site
        summary = entry.title + (
            " ({{ $labels.market }})" if entry.operational and entry.scope != "service" else ""
        )
        if self.values:
            numbers = (
                '{{ printf "%.4g" $score.Value }} against a threshold of {{ printf "%.4g" $threshold.Value }}'
            )
            summary += where_found(self.values, f": {numbers}")
        for index, lookup in enumerate(self.drivers):
            summary += where_found(
                [lookup], f"{';' if index else ', driven by'} {{{{ ${lookup.name}.Labels.driver }}}}"
            )
        if self.news:
            summary += where_found(self.news, ", after scheduled news: {{ $news.Labels.event }}")
        page = site.page_url
        if self.day:
            date = '{{ $day.Value | humanizeTimestamp | printf "%.10s" }}'
            page += f"/day/{entry.kind}/{where_found(self.day, date, 'latest')}"
        uid, panel = self.panel
        variables = (
            "var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}"
        )
        return {
            "summary": summary,
            "description": f"{entry.meaning} {entry.action}",
            "panel_url": f"{site.grafana_url}/d/{uid}?viewPanel={panel}&{variables}",
            "page_url": page,
            "runbook_url": f"{site.page_url}/runbook#{entry.name}",
        }

    def for_prometheus(self) -> dict[str, Any]:
        scope = f'job=%q, instance=%q, market=%q, alert="{self.entry.name}"'
        bind = {
            lookup: f"printf `{lookup.query(scope)} or on () {_absent('vector(0)')}` "
            "$labels.job $labels.instance $labels.market | query | first"
            for lookup in self.lookups
        }
        rule = {"alert": self.entry.name, "expr": f"({self.gauge}) > 0"}
        return rule | self.common | {"annotations": self.annotations(bind)}

    def for_grafana(self) -> dict[str, Any]:
        # Grafana gives a template the series whose labels include the alert's, and one empty query makes
        # the whole rule "no data". So each lookup is joined to the gauge, and falls back on it.
        joined = {
            lookup.name: f"0 * {self.gauge} + on ({KEY}) group_left (driver, event) "
            f"({lookup.query(self.scope)}) or on ({KEY}) {_absent(self.gauge)}"
            for lookup in self.lookups
        }
        above_zero = [{"evaluator": {"type": "gt", "params": [0]}}]
        uid, panel = self.panel
        return {
            "uid": f"corrwatch-{self.entry.name}",
            "title": self.entry.title,
            "condition": "firing",
            "data": [
                *(self._query(name, query) for name, query in {"gauge": self.gauge, **joined}.items()),
                _expression("last", type="reduce", expression="gauge", reducer="last"),
                _expression("firing", type="threshold", expression="last", conditions=above_zero),
            ],
            # If Prometheus itself fails, one alert says so and the others stay as they were.
            "noDataState": "OK",
            "execErrState": "Alerting" if self.entry.name == DOWN else "KeepLast",
            "dashboardUid": uid,
            "panelId": panel,
            **self.common,
            "annotations": self.annotations({lookup: f"$values.{lookup.name}" for lookup in self.lookups})
            | {"__dashboardUid__": uid, "__panelId__": str(panel)},
        }

    def _query(self, name: str, query: str) -> dict[str, Any]:
        return {
            "refId": name,
            "datasourceUid": self.site.datasource,
            "relativeTimeRange": {"from": 600, "to": 0},
            "model": {"refId": name, "expr": query, "instant": True, "range": False},
        }


def _absent(series: str) -> str:
    return f'label_replace({series}, "absent", "yes", "", "")'


def _expression(name: str, **model: Any) -> dict[str, Any]:
    return {"refId": name, "datasourceUid": "__expr__", "model": {"refId": name, **model}}


def prometheus_rules(site: Site) -> dict[str, Any]:
    rules = [Rule(entry, site).for_prometheus() for entry in CATALOGUE.values()]
    return {"groups": [{"name": "corrwatch", "rules": rules}]}


def grafana_rules(site: Site) -> dict[str, Any]:
    rules = [Rule(entry, site).for_grafana() for entry in CATALOGUE.values()]
    return {
        "apiVersion": 1,
        "groups": [{"name": "corrwatch", "folder": "corrwatch", "interval": "30s", "rules": rules}],
    }
