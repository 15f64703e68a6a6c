#!/bin/sh
# links.sh <FILE: a generated dashboard or file of rules, with its links pointed to PAGE_URL, DEMO_URL and
# GRAFANA_URL where those are set.
set -eu

# A URL as the right side of a substitution.
escaped() {
    printf '%s\n' "${1%/}" | sed 's/[&|\\]/\\&/g'
}

page=http://127.0.0.1:9464 demo=http://127.0.0.1:9465 grafana=http://127.0.0.1:3000
# In two steps, since one's new address may be another's old one.
sed -e "s|$page|@page@|g; s|$demo|@demo@|g; s|$grafana|@grafana@|g" \
    -e "s|@page@|$(escaped "${PAGE_URL:-$page}")|g" \
    -e "s|@demo@|$(escaped "${DEMO_URL:-$demo}")|g" \
    -e "s|@grafana@|$(escaped "${GRAFANA_URL:-$grafana}")|g"
