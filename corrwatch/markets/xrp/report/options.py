"""The options of the XRP report."""

from enum import StrEnum

from corrwatch.markets.report_option import ReportOption


class PanelChoice(StrEnum):
    MONITOR = "monitor"
    PAPER = "paper"


OPTIONS = (
    ReportOption("prices", "a table of daily prices."),
    ReportOption("wallets", "a list of the wallets to follow."),
    ReportOption("panel", "how wallets are chosen. [default: monitor]", PanelChoice),
)
