"""An option of `corrwatch report` that belongs to one kind of market."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class ReportOption(NamedTuple):
    name: str
    help: str
    value_type: type[Path] | type[StrEnum] = Path
