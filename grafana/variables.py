"""The choices at the top of a dashboard."""

from grafana_foundation_sdk.builders.dashboard import DatasourceVariable, QueryVariable
from grafana_foundation_sdk.models import dashboard

from grafana.panels import DATASOURCE
from grafana.queries import SCOPE, selector
from grafana.site import Site

KEPT = "${datasource:queryparam}&${job:queryparam}&${instance:queryparam}"
"""The choices that a link carries to another dashboard, where this one's watch would mean nothing."""


def of_every_board(site: Site) -> list[DatasourceVariable | QueryVariable]:
    source = DatasourceVariable("datasource").label("Data source").type("prometheus")
    # The first is there during warm-up, the second in years that only history covers.
    ours = '__name__=~"corrwatch_info|corrwatch_reading_timestamp_seconds"'
    return [
        source.current(_option(site.datasource)),
        _variable("job", f"label_values({{{ours}}}, job)").current(_option(site.job)),
        _variable("instance", f'label_values({{{ours}, job="$job"}}, instance)'),
    ]


def one_watch(kind: str) -> QueryVariable:
    """Any watch of a kind, its default one at first."""
    return _variable("watch", _values("watch", f'kind="{kind}"')).current(_option(kind))


def running_watches() -> QueryVariable:
    """The watches that the service has now. While it is down, those that it had, so that no row vanishes."""
    info = selector("watch_info")
    query = f"query_result({info} or on () last_over_time({info}[$__range]))"
    return _several(_variable("watch", query).regex('/watch="([^"]+)"/'))


def markets_and_watches() -> list[QueryVariable]:
    """With All chosen, they also match the service's own series."""
    markets = _variable("market", _values("market", 'market!=""'))
    watches = _variable("watch", _values("watch", 'market=~"$market"'))
    return [_several(one).all_value(".+") for one in (markets, watches)]


def _values(label: str, matchers: str) -> str:
    return f"label_values(corrwatch_watch_info{{{SCOPE}, {matchers}}}, {label})"


def _variable(name: str, query: str) -> QueryVariable:
    return (
        QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(query)
        .refresh(dashboard.VariableRefresh.ON_DASHBOARD_LOAD)
        .sort(dashboard.VariableSort.ALPHABETICAL_ASC)
    )


def _several(variable: QueryVariable) -> QueryVariable:
    return (
        variable.multi(True).include_all(True).current(dashboard.VariableOption(text="All", value="$__all"))
    )


def _option(value: str) -> dashboard.VariableOption:
    return dashboard.VariableOption(text=value, value=value)
