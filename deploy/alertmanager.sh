#!/usr/bin/env bash
# Prints prometheus/alertmanager.yml with the channels that the environment names, secrets included.
# The variables are those of Grafana's channels: see docs/deploy.md.
set -euo pipefail

# Slack shows no annotation unless told to, and reads "<" as markup.
slack_text='{{ range .Alerts }}{{ .Annotations.summary | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" }}'
slack_text+=' {{ .Annotations.page_url }}{{ "\n" }}{{ end }}'

# Any text as a YAML string.
quoted() {
    local quote="'"
    echo "'${1//$quote/$quote$quote}'"
}

# receiver NAME SEND_RESOLVED
receiver() {
    echo "  - name: $1"
    [[ -z ${ALERT_WEBHOOK_URL:-} ]] || cat <<YAML
    webhook_configs:
      - send_resolved: $2
        url: $(quoted "$ALERT_WEBHOOK_URL")
YAML
    [[ -z ${ALERT_SLACK_URL:-} ]] || cat <<YAML
    slack_configs:
      - send_resolved: $2
        api_url: $(quoted "$ALERT_SLACK_URL")
        title: 'corrwatch: {{ .Status }}'
        title_link: '{{ (index .Alerts 0).Annotations.page_url }}'
        text: $(quoted "$slack_text")
YAML
    [[ -n ${ALERT_EMAIL:-} ]] || return 0
    : "${GF_SMTP_HOST:?ALERT_EMAIL needs it}" "${GF_SMTP_FROM_ADDRESS:?ALERT_EMAIL needs it}"
    # Only a mail server on this machine may do without STARTTLS. Port 465 has TLS from the start.
    local starttls=true
    [[ ! $GF_SMTP_HOST =~ ^(localhost|127\.0\.0\.1):|:465$ ]] || starttls=false
    cat <<YAML
    email_configs:
      - send_resolved: $2
        to: $(quoted "${ALERT_EMAIL//;/,}")
        from: $(quoted "$GF_SMTP_FROM_ADDRESS")
        smarthost: $(quoted "$GF_SMTP_HOST")
        auth_username: $(quoted "${GF_SMTP_USER:-}")
        auth_password: $(quoted "${GF_SMTP_PASSWORD:-}")
        require_tls: $starttls
YAML
}

sed '/^receivers:/q' "$(dirname "$0")/prometheus/alertmanager.yml"
receiver corrwatch true
receiver corrwatch-notices false
