"""The alert catalogue as rules for Grafana and for Prometheus. Both send the same words.

The service judges the alerts, so a rule only tests a gauge. Both servers tell notifications apart by their
labels. So a market alert fires on each notice, which is a series of its own and carries its sentence. An
operational alert fires for as long as it is up, and its sentence is looked up beside it.
"""

from dataclasses import dataclass
from typing import Any

from corrwatch.alerts.catalogue import Entry
from grafana.boards import BOARDS, operations
from grafana.catalogue import CATALOGUE
from grafana.site import Site

DOWN = "service_down"
KEY = "job, instance, market, watch, alert"


@dataclass(frozen=True)
class Rule:
    entry: Entry
    site: Site

    def for_prometheus(self) -> dict[str, Any]:
        lookup = f'corrwatch_alert_sentence{{job=%q, instance=%q, watch=%q, alert="{self.entry.name}"}}'
        found = f"printf `{lookup} or on () vector(0)` $labels.job $labels.instance $labels.watch"
        rule = {"alert": self.entry.name, "expr": f"({self._gauge}) > 0"}
        return rule | self._common | {"annotations": self._annotations(f"({found} | query | first)")}

    def for_grafana(self) -> dict[str, Any]:
        queries = {"gauge": self._gauge}
        if self._looks_up:
            # Grafana gives a template the series whose labels include the alert's, and one empty query makes
            # the whole rule "no data". So the lookup is joined to the gauge, and falls back on it.
            lookup = f"topk by ({KEY}) (1, {self._series('alert_sentence')})"
            queries["sentence"] = (
                f"{self._gauge} * on ({KEY}) group_left (summary) {lookup} or on ({KEY}) {self._gauge}"
            )
        above_zero = [{"evaluator": {"type": "gt", "params": [0]}}]
        uid, panel = self._panel
        return {
            "uid": f"corrwatch-{self.entry.name}",
            "title": self.entry.title,
            "condition": "firing",
            "data": [
                *(self._query(name, query) for name, query in queries.items()),
                _expression("last", type="reduce", expression="gauge", reducer="last"),
                _expression("firing", type="threshold", expression="last", conditions=above_zero),
            ],
            # If Prometheus itself fails, one alert says so and the others stay as they were.
            "noDataState": "OK",
            "execErrState": "Alerting" if self.entry.name == DOWN else "KeepLast",
            "dashboardUid": uid,
            "panelId": panel,
            **self._common,
            "annotations": self._annotations("$values.sentence")
            | {"__dashboardUid__": uid, "__panelId__": str(panel)},
        }

    @property
    def _scope(self) -> str:
        return f'job="{self.site.job}", instance=~"{self.site.instance}"'

    def _series(self, metric: str) -> str:
        return f'corrwatch_{metric}{{{self._scope}, alert="{self.entry.name}"}}'

    @property
    def _gauge(self) -> str:
        """Above zero while the rule fires."""
        if self.entry.name == DOWN:
            return f"max by (job, instance) (1 - up{{{self._scope}}}) or absent(up{{{self._scope}}})"
        metric, labels = "alert_active", f"{KEY}, severity"
        if not self.entry.operational:
            metric, labels = "alert_notice", f"{labels}, notice, day, summary"
        # Looking back bridges a restart, which would otherwise end the alert and send it again.
        return f"max by ({labels}) (last_over_time({self._series(metric)}[5m]))"

    @property
    def _looks_up(self) -> bool:
        return self.entry.operational and self.entry.name != DOWN

    @property
    def _common(self) -> dict[str, Any]:
        """The other alerts take their severity from the gauge, since it is a setting of the service."""
        if self.entry.name == DOWN:
            return {"for": "2m", "labels": {"severity": self.entry.severity, "alert": DOWN}}
        return {"for": "0s"}

    @property
    def _panel(self) -> tuple[str, int]:
        board = BOARDS[self.entry.kind] if self.entry.kind else operations.BOARD
        panel = board.alerts.get(self.entry.name, board.other_alerts)
        return self.site.uid(board.name), board.panel_id(panel)

    def _annotations(self, lookup: str) -> dict[str, str]:
        """`lookup` is how a template gets the series with an operational alert's sentence."""
        entry, site, watch = self.entry, self.site, "{{ $labels.watch }}"
        summary, page = entry.title, site.page_url
        choices = (
            "var-job={{ $labels.job | urlquery }}&var-instance={{ index $labels `instance` | urlquery }}"
        )
        if entry.scope != "service":
            summary += f" ({watch})"
            page += f"/#{watch}" if entry.operational else f"/day/{watch}/{{{{ $labels.day }}}}"
            choices += f"&var-watch={watch}" if entry.scope == "watch" else "&var-market={{ $labels.market }}"
        if self._looks_up:
            summary += f'{{{{ with index {lookup}.Labels "summary" }}}}: {{{{ . }}}}{{{{ end }}}}'
        elif not entry.operational:
            summary += ": {{ $labels.summary }}"
        uid, panel = self._panel
        return {
            "summary": summary,
            "description": f"{entry.meaning} {entry.action}",
            "panel_url": f"{site.grafana_url}/d/{uid}?viewPanel={panel}&{choices}",
            "page_url": page,
            "runbook_url": f"{site.page_url}/runbook#{entry.name}",
        }

    def _query(self, name: str, query: str) -> dict[str, Any]:
        return {
            "refId": name,
            "datasourceUid": self.site.datasource,
            "relativeTimeRange": {"from": 600, "to": 0},
            "model": {"refId": name, "expr": query, "instant": True, "range": False},
        }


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
