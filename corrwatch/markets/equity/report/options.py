"""The options of the equity report."""

from corrwatch.markets.report_option import ReportOption

OPTIONS = (ReportOption("sectors", "a table of each symbol's sector."),)
