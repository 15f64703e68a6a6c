"""The operators of the second stage: due periods, the sliding window, and storing records."""
