# Grafana's notification policies, which start.sh provisions. deploy/prometheus/alertmanager.yml has the same.
policies:
  # An operational alert is repeated daily while it lasts, and its end is sent.
  - receiver: corrwatch
    group_by: [alertname, instance]
    group_wait: 10s
    repeat_interval: 24h
    routes:
      # A notice is sent once, with those of its market and event time. Its contact point has disableResolveMessage,
      # since the notice ends long before its episode does.
      - receiver: corrwatch-notices
        object_matchers: [[notice, "=~", ".+"]]
        group_by: [instance, market, notice]
        group_wait: 30s
        group_interval: 1m
