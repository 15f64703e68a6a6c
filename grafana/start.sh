#!/bin/sh
# start.sh COMMAND...: sets Grafana up from the environment, then runs the command that starts it.
#
# Grafana refuses to start on a contact point with an empty address, and its files have no conditions.
# So they are copied to the data folder, beside a file that holds only the channels that are switched on.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
export GF_PATHS_CONFIG="$here/grafana.ini"
export GF_PATHS_PROVISIONING="${GF_PATHS_DATA:?}/provisioning"

# An empty password would leave Grafana's own, admin/admin.
[ -n "${GF_SECURITY_ADMIN_PASSWORD:-}" ] || export GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION=true
[ -z "${ALERT_EMAIL:-}" ] || export GF_SMTP_ENABLED=true
[ -z "${GRAFANA_URL:-}" ] || export GF_SERVER_ROOT_URL="$GRAFANA_URL"

alerts='' notices='' off=''
# channel TYPE SETTING VARIABLE. Grafana expands the variable itself, so no secret is written to the file.
channel() {
    if [ -n "$(printenv "$3")" ]; then
        receiver="type: $1, settings: {$2: \$$3}"
        alerts="$alerts{uid: corrwatch-$1, $receiver}, "
        notices="$notices{uid: corrwatch-notices-$1, $receiver, disableResolveMessage: true}, "
    else
        off="$off{orgId: 1, uid: corrwatch-$1}, {orgId: 1, uid: corrwatch-notices-$1}, "
    fi
}
channel webhook url ALERT_WEBHOOK_URL
channel slack url ALERT_SLACK_URL
channel email addresses ALERT_EMAIL

rm -rf "$GF_PATHS_PROVISIONING"
cp -R "$here/provisioning" "$GF_PATHS_PROVISIONING"
sh "$here/links.sh" <"$here/provisioning/alerting/rules.yaml" >"$GF_PATHS_PROVISIONING/alerting/rules.yaml"
export BOARDS_FOLDER="$GF_PATHS_PROVISIONING/boards"
for folder in dashboards demo-dashboards; do
    mkdir -p "$BOARDS_FOLDER/$folder"
    for file in "$here/$folder"/*.json; do
        sh "$here/links.sh" <"$file" >"$BOARDS_FOLDER/$folder/${file##*/}"
    done
done

home=demo-dashboards
if [ "${DEMO:-1}" = 0 ]; then
    home=dashboards
    rm "$GF_PATHS_PROVISIONING/dashboards/demo.yaml"
fi
export GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH="$BOARDS_FOLDER/$home/overview.json"

{
    echo "apiVersion: 1"
    # What is merely left out stays as an earlier start made it.
    echo "deleteContactPoints: [${off%, }]"
    if [ -n "$alerts" ]; then
        echo "contactPoints:"
        echo "  - {name: corrwatch, receivers: [${alerts%, }]}"
        echo "  - {name: corrwatch-notices, receivers: [${notices%, }]}"
        cat "$here/policies.yaml"
    else
        echo "resetPolicies: [1]"
    fi
} >"$GF_PATHS_PROVISIONING/alerting/channels.yaml"

exec "$@"
