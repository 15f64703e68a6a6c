# Alertmanager's routes for rules.yml. grafana/policies.yaml has the same for Grafana.
route:
  # An operational alert is repeated daily while it lasts, and its end is sent.
  receiver: corrwatch
  group_by: [alertname, instance]
  group_wait: 10s
  repeat_interval: 24h
  routes:
    # A notice is sent once, with those of its market and event time. Its receiver sends no "resolved", since the
    # notice ends long before its episode does.
    - receiver: corrwatch-notices
      matchers: ['notice=~".+"']
      group_by: [instance, market, notice]
      group_wait: 30s
      group_interval: 1m

# Put your own channels in both. deploy/alertmanager.sh does that from the environment.
receivers:
  - name: corrwatch
    webhook_configs: [{url: "http://webhook.invalid/", send_resolved: true}]
  - name: corrwatch-notices
    webhook_configs: [{url: "http://webhook.invalid/", send_resolved: false}]
