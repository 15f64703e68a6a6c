"""The options of the FX report."""

from corrwatch.markets.report_option import ReportOption

OPTIONS = (ReportOption("events", "a table of scheduled news."),)
