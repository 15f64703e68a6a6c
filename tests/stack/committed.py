"""The committed dashboards and rules, read as the servers read them."""

import json
import re
import time

import httpx
import yaml

from tests.support.servers import ROOT

PROMETHEUS_RULES = ROOT / "deploy/prometheus/rules.yml"
ALERTMANAGER = ROOT / "deploy/prometheus/alertmanager.yml"
GRAFANA_RULES = ROOT / "grafana/provisioning/alerting/rules.yaml"


def dashboards(folder="dashboards"):
    return {path.stem: json.loads(path.read_text()) for path in sorted(ROOT.glob(f"grafana/{folder}/*.json"))}


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


def titled(dashboard, title):
    (found,) = (one for one in panels(dashboards()[dashboard]) if one["title"] == title)
    return found


def rules(path):
    (group,) = yaml.safe_load(path.read_text())["groups"]
    return group["rules"]


def queries_of(grafana_rule):
    return {step["refId"]: step["model"]["expr"] for step in grafana_rule["data"] if "expr" in step["model"]}


def filled(expression, instance, step=15, scrape=15, watch=".+", market=".+"):
    """A panel's query, with the variables that Grafana would put in. Times are in seconds."""
    values = {"job": "corrwatch", "instance": instance, "watch": watch, "market": market, "__range": "90d"}
    values |= {"__interval": f"{step}s", "__rate_interval": f"{max(step + scrape, 4 * scrape)}s"}
    return re.sub(r"\$(?:{(\w+)}|([a-z_]+))", lambda found: values[found[1] or found[2]], expression)


def word(server, instance, dashboard, title, watch=".+", at=None):
    """The word that a tile shows."""
    tile = titled(dashboard, title)
    defaults = tile["fieldConfig"]["defaults"]
    series = server.query(filled(tile["targets"][0]["expr"], instance, watch=watch), time=at or time.time())
    if not series:
        return defaults["noValue"]
    (only,) = series
    return defaults["mappings"][0]["options"][only["value"][1]]["text"]


def choices(server, instance, dashboard, name, at=None):
    """What a variable offers."""
    (variable,) = (one for one in dashboards()[dashboard]["templating"]["list"] if one["name"] == name)
    query = filled(variable["query"], instance)
    if found := re.fullmatch(r"label_values\((.+), (\w+)\)", query):
        reply = httpx.get(f"{server.url}/api/v1/label/{found[2]}/values", params={"match[]": found[1]})
        return set(reply.json()["data"])
    series = server.query(re.fullmatch(r"query_result\((.+)\)", query)[1], time=at or time.time())
    # Grafana applies the pattern to each series as text.
    texts = [",".join(f'{label}="{value}"' for label, value in one["metric"].items()) for one in series]
    return {re.search(variable["regex"].strip("/"), text)[1] for text in texts}
