"""A metric family from rows of label values and a number."""

from collections.abc import Iterable

from prometheus_client import Metric

Row = tuple[*tuple[str, ...], float | None]


class Family(Metric):
    """It knows the names of its labels even while it has no sample, for the reference page."""

    def __init__(self, name: str, help: str, labels: str) -> None:
        super().__init__(name.removesuffix("_total"), help, "counter" if name.endswith("_total") else "gauge")
        self.label_names = labels.split()


def family(name: str, help: str, labels: str, rows: Iterable[Row]) -> Metric:
    """`corrwatch_<name>`, a counter if it ends in `_total`. A row whose number is None gives no sample."""
    metric = Family(name := f"corrwatch_{name}", help, labels)
    for *label_values, value in rows:
        if value is not None:
            metric.add_sample(
                name, dict(zip(metric.label_names, map(str, label_values), strict=False)), value
            )
    return metric
