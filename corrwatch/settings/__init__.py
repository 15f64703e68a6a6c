"""The settings: the service's own, and those of its markets and watches."""
