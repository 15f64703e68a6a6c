"""The running service: start-up, supervision, the watchdog, the pool, the cluster and the demo."""
