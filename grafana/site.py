"""Where the dashboards and rules will run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Site:
    job: str = "corrwatch"
    instance: str = ".+"
    datasource: str = "prometheus"
    page_url: str = "http://127.0.0.1:9464"
    grafana_url: str = "http://127.0.0.1:3000"
    simulated: bool = False

    @property
    def tag(self) -> str:
        return "corrwatch-demo" if self.simulated else "corrwatch"

    def uid(self, board: str) -> str:
        return f"{self.tag}-{board}"


# A simulated day lasts seconds, so the demo has dashboards of its own, which look back minutes.
DEMO = Site(job="corrwatch-demo", page_url="http://127.0.0.1:9465", simulated=True)
