"""Loads and edits of a market's facts: what they would do, making them, and handing them to the service."""
