"""Lengths of time, in the nanoseconds that all times are counted in."""

SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

BAR = 5 * MINUTE
"""An FX bar."""
