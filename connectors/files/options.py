"""What the user and the market tell the reader about a set of files."""

from collections.abc import Sequence
from dataclasses import dataclass

from connectors.decoding.mapping import Mapping
from connectors.decoding.messages import MessageReader
from connectors.files.layouts import FileFormat


@dataclass(frozen=True)
class FileOptions:
    market: str
    format: FileFormat
    columns: Sequence[str]
    """The market's own column names."""
    messages: MessageReader
    """Reads JSON, through the mapping if there is one."""
    mapping: Mapping | None = None
    native_messages: MessageReader | None = None
    """Reads JSON in which the mapping finds nothing."""
    symbol: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    """These three are the command's options. Each says what a file does not, and must find such a file."""
    topic_timezone: str | None = None
    """The zone that the settings state, if they do. It serves for files in no vendor's layout."""
    exchange: str | None = None
    """Whose sessions decide which close is the previous one; None for a kind without an exchange."""
