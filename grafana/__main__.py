"""`python -m grafana`."""

from pathlib import Path
from typing import Annotated

import typer

from grafana.files import generated
from grafana.site import Site


def main(
    out: Annotated[Path, typer.Option(help="The folder to write under.")] = Path(),
    job: Annotated[str, typer.Option(help="The Prometheus job that scrapes corrwatch.")] = Site.job,
    instance: Annotated[
        str, typer.Option(help="A pattern for the instances that may alert.")
    ] = Site.instance,
    datasource: Annotated[str, typer.Option(help="The uid of Prometheus in Grafana.")] = Site.datasource,
    page_url: Annotated[str, typer.Option(help="The service's page, for links.")] = Site.page_url,
    grafana_url: Annotated[str, typer.Option(help="Grafana, for links.")] = Site.grafana_url,
) -> None:
    """Write the dashboards, and the alert rules for Grafana and for Prometheus."""
    site = Site(job, instance, datasource, page_url.rstrip("/"), grafana_url.rstrip("/"))
    for name, text in generated(site).items():
        path = out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(path)


if __name__ == "__main__":
    typer.run(main)
