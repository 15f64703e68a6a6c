"""Every generated file, by its path from the repository's root."""

import json
from typing import Any

import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.board import render
from grafana.boards import BOARDS
from grafana.rules import grafana_rules, prometheus_rules
from grafana.site import DEMO, Site


def generated(site: Site) -> dict[str, str]:
    files = {
        "grafana/provisioning/alerting/rules.yaml": _yaml(grafana_rules(site)),
        "deploy/prometheus/rules.yml": _yaml(prometheus_rules(site)),
    }
    for name, board in BOARDS.items():
        files[f"grafana/dashboards/{name}.json"] = _json(render(board, site, BOARDS.values()), indent=1)
        # The demo's have the same panels, so one readable copy is enough.
        files[f"grafana/demo-dashboards/{name}.json"] = _json(
            render(board, DEMO, BOARDS.values()), indent=None
        )
    return files


def _json(dashboard: object, indent: int | None) -> str:
    return json.dumps(dashboard, cls=JSONEncoder, indent=indent, ensure_ascii=False) + "\n"


def _yaml(rules: dict[str, Any]) -> str:
    text = yaml.safe_dump(rules, sort_keys=False, allow_unicode=True, width=2000)
    return f"# Written by `make dashboards` from the catalogues of alerts. Do not edit.\n{text}"
