#!/usr/bin/env bash
# The stack of docker-compose.yml without Docker, on loopback. Needs Java, Maven and Prometheus.
# Notifications go through Grafana if it is on PATH, and otherwise through Alertmanager.
#
#   stack.sh start [OPTION]   start what is not running
#       --live                add the keyless feeds
#       --replay              judge alerts by event time, to rehearse with past rows
#   stack.sh stop [PART...]   stop everything, or the parts named
#   stack.sh status
#
# The service reads corrwatch.toml and keeps its archive where `corrwatch` run from this folder would.
# The other parts keep their data, and all their logs, in $STACK_DIR (./corrwatch-stack).
# Ports: PAGE_PORT (9464), DEMO_PORT (9465), KAFKA_PORT (9092), KAFKA_CONTROLLER_PORT (9095),
# PROMETHEUS_PORT (9090), ALERTMANAGER_PORT (9096), GRAFANA_PORT (3000). DEMO=0 leaves the demo out.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=deploy/process.sh
source "$here/process.sh"
PATH=$PATH:$here/../.venv/bin

state=${STACK_DIR:-$PWD/corrwatch-stack}
page=127.0.0.1:${PAGE_PORT:-9464}
demo=127.0.0.1:${DEMO_PORT:-9465}
prometheus=127.0.0.1:${PROMETHEUS_PORT:-9090}
alertmanager=127.0.0.1:${ALERTMANAGER_PORT:-9096}
kafka_port=${KAFKA_PORT:-9092}
grafana_port=${GRAFANA_PORT:-3000}
export CORRWATCH_NOTIFY__PAGE_URL=${CORRWATCH_NOTIFY__PAGE_URL:-${PAGE_URL:-}}
export PAGE_URL=${PAGE_URL:-http://$page} DEMO_URL=http://$demo
export GRAFANA_URL=${GRAFANA_URL:-http://127.0.0.1:$grafana_port}
# In the order in which they stop.
parts=(feed-xrpl feed-dukascopy feed-yahoo grafana history prometheus alertmanager demo corrwatch kafka)

# serve PART URL COMMAND...: starts a part and waits until it answers.
serve() {
    local name=$state/$1 probe=(curl --fail --max-time 5 "$2")
    running "$name" && return
    ! "${probe[@]}" >/dev/null 2>&1 || fail "another program already answers at $2: choose another port"
    launch "$name" "${@:3}"
    await "$name" "${probe[@]}"
}

# configure FILE COMMAND...: makes the command's output the file, unless the user has edited that.
configure() {
    local file=$state/$1 written=$state/.written/$1 text
    text=$("${@:2}")
    mkdir -p "$state/.written"
    [[ ! -f $file || -f $written ]] || mv "$file" "$file.old"
    (
        umask 077 # It may hold a password.
        if [[ ! -f $file ]] || cmp -s "$file" "$written"; then
            echo "$text" | tee "$written" >"$file"
        elif [[ $text != "$(<"$written")" ]]; then
            echo "$text" | tee "$written" >"$file.new"
        fi
    )
    [[ ! -f $file.new ]] || echo "$file keeps your edits, but is out of date. Merge $1.new into it, and delete that."
}

# The addresses stand in files of their own, so that an edited prometheus.yml still follows the ports.
prometheus_config() {
    sed -E 's|static_configs: .*"([a-z]+):9464".*|file_sd_configs: [{files: [targets/\1.yml]}]|' \
        "$here/prometheus/prometheus.yml"
    grep -q '^alerting:' "$here/prometheus/prometheus.yml" ||
        printf '\nalerting:\n  alertmanagers: [{file_sd_configs: [{files: [targets/alertmanager.yml]}]}]\n'
}

prometheus_rules() {
    local dead_links=''
    command -v grafana >/dev/null || dead_links='/^ *panel_url:/d'
    sh "$here/../grafana/links.sh" <"$here/prometheus/rules.yml" | sed "$dead_links"
}

# target NAME [ADDRESS]
target() {
    mkdir -p "$state/targets"
    echo "[{targets: [${2:+\"$2\"}]}]" >"$state/targets/$1.yml"
}

start_prometheus() {
    running "$state/prometheus" && return
    target corrwatch "$page"
    target demo "$demo"
    configure prometheus.yml prometheus_config
    configure rules.yml prometheus_rules
    serve prometheus "http://$prometheus/-/ready" prometheus --config.file="$state/prometheus.yml" \
        --web.listen-address="$prometheus" --web.enable-admin-api \
        --storage.tsdb.path="$state/prometheus" --storage.tsdb.retention.time=100y
}

# Only one of the two runs, or each alert would come twice.
start_notifier() {
    local program
    if command -v grafana >/dev/null; then
        halt "$state/alertmanager"
        target alertmanager
        start_grafana
    elif program=$(command -v alertmanager || command -v prometheus-alertmanager); then
        start_alertmanager "$program"
    else
        target alertmanager
        echo "Neither Grafana nor Alertmanager is on PATH, so only the receivers in notify.urls are"
        echo "notified, and nobody is told if the service stops."
        return
    fi
    [[ ${ALERT_WEBHOOK_URL:-}${ALERT_SLACK_URL:-}${ALERT_EMAIL:-} ]] ||
        echo "The environment names no channel. For one, set ALERT_WEBHOOK_URL, ALERT_SLACK_URL or ALERT_EMAIL."
}

start_alertmanager() {
    if ! running "$state/alertmanager"; then
        configure alertmanager.yml "$here/alertmanager.sh"
        serve alertmanager "http://$alertmanager/-/ready" "$1" --config.file="$state/alertmanager.yml" \
            --web.listen-address="$alertmanager" --web.external-url="http://$alertmanager" \
            --cluster.listen-address= --storage.path="$state/alertmanager"
        target alertmanager "$alertmanager"
    fi
    echo "Alerts:   Alertmanager at http://$alertmanager. Grafana is not on PATH, so there are no dashboards."
}

start_grafana() {
    local home=${GF_PATHS_HOME:-/usr/share/grafana}
    # Since 13.2 the data source for Prometheus is a bundled plugin, which the .deb and .rpm move here.
    compgen -G "$home/data/plugins-bundled/*prometheus*" >/dev/null ||
        export GF_PATHS_BUNDLED_PLUGINS=${GF_PATHS_BUNDLED_PLUGINS:-/var/lib/grafana/plugins-bundled}
    mkdir -p "$state/grafana"
    serve grafana "http://127.0.0.1:$grafana_port/api/health" \
        env PROMETHEUS_URL="http://$prometheus" GF_PATHS_DATA="$state/grafana" GF_LOG_MODE=console \
        GF_SERVER_HTTP_ADDR=127.0.0.1 GF_SERVER_HTTP_PORT="$grafana_port" \
        sh "$here/../grafana/start.sh" grafana server --homepath="$home" --config="$here/../grafana/grafana.ini"
    echo "Grafana:  http://127.0.0.1:$grafana_port"
}

# Exports the settings in live.env that the caller has not set.
allow_for_feed_delays() {
    local name value
    while IFS='=' read -r name value; do
        export "$name=${!name:-$value}"
    done < <(grep -v '^#' "$here/live.env")
}

# A service that was running already keeps its mode, and a replay must not pass for the real thing.
check_mode() {
    local wanted=false
    [[ -z $1 ]] || wanted=true
    [[ $(curl --fail --silent "http://$page/metrics") == *"replay=\"$wanted\""* ]] ||
        fail "the service is running in the other mode: run stack.sh stop corrwatch first"
}

start() {
    local feeds=() feed run=(run)
    case $* in
        --live) feeds=(xrpl dukascopy yahoo) && allow_for_feed_delays ;;
        --replay) run+=(--replay) ;;
        ?*) usage ;;
    esac
    need corrwatch "run make install"
    need curl "install curl"
    need prometheus "install Prometheus"
    mkdir -p "$state"
    state=$(cd "$state" && pwd)

    "$here/kafka.sh" start "$state" --port "$kafka_port" --controller-port "${KAFKA_CONTROLLER_PORT:-9095}" \
        --set auto.create.topics.enable=true
    export CORRWATCH_KAFKA__BROKERS=127.0.0.1:$kafka_port CORRWATCH_LISTEN=$page
    serve corrwatch "http://$page/metrics" corrwatch "${run[@]}"
    check_mode "${run[1]:-}"
    echo "Service:  http://$page, reading Kafka at $CORRWATCH_KAFKA__BROKERS"
    if [[ ${DEMO:-1} != 0 ]]; then
        serve demo "http://$demo/metrics" env CORRWATCH_LISTEN="$demo" corrwatch demo --day-seconds=11
        echo "Demo:     http://$demo"
    fi
    start_notifier
    start_prometheus
    launch "$state/history" corrwatch history "$state/prometheus" --watch --url="http://$prometheus"
    for feed in "${feeds[@]}"; do
        launch "$state/feed-$feed" corrwatch feed "$feed" --idle-if-off
    done
    echo "Logs:     $state"
}

stop() {
    (($#)) || set -- "${parts[@]}"
    for part; do
        [[ " ${parts[*]} " == *" $part "* ]] || fail "$part is not one of: ${parts[*]}"
        halt "$state/$part"
    done
}

status() {
    for part in "${parts[@]}"; do
        if running "$state/$part"; then
            echo "$part: running"
        elif [[ -f $state/$part.pid ]]; then
            echo "$part: ended by itself, see $state/$part.log"
        else
            echo "$part: stopped"
        fi
    done
}

case ${1:-} in
    start) start "${@:2}" ;;
    stop) stop "${@:2}" ;;
    status) status ;;
    *) usage ;;
esac
