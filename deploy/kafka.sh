#!/usr/bin/env bash
# One Apache Kafka broker (KRaft) from its Maven jars. Needs Java 17 or later, and Maven to fetch.
#
#   kafka.sh fetch                  download the jars, once
#   kafka.sh fetched                succeed if the jars are there
#   kafka.sh run   FOLDER [OPTION]  run in the foreground, with its data in FOLDER
#   kafka.sh start FOLDER [OPTION]  run in the background, and return when it is ready
#   kafka.sh stop  FOLDER
#
#   --port PORT             default 9092
#   --controller-port PORT  default: the port plus one
#   --bind ADDRESS          default 127.0.0.1; anyone who can reach it can read and write
#   --sasl-port PORT        a second, SASL/PLAIN listener for $KAFKA_SASL_USER and $KAFKA_SASL_PASSWORD
#   --cluster-id ID         for one of several brokers; default: a random one
#   --set KEY=VALUE         any broker property
#
# KAFKA_JARS is the folder of jars, and KAFKA_JAVA_OPTIONS replaces the options of the JVM.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=deploy/process.sh
source "$here/process.sh"

pom=$here/kafka/pom.xml
jars=${KAFKA_JARS:-${XDG_CACHE_HOME:-$HOME/.cache}/corrwatch/kafka-$(cksum <"$pom" | cut -d' ' -f1)}
read -ra java_options <<<"${KAFKA_JAVA_OPTIONS:--Xms64m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1}"

fetch() {
    [[ -d $jars ]] && return
    need mvn "install Maven"
    mkdir -p "$(dirname "$jars")"
    # The folder appears whole or not at all.
    local partial
    partial=$(mktemp -d "$jars.XXXXXX")
    mvn --batch-mode --quiet --file "$pom" dependency:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$partial"
    mv "$partial" "$jars"
}

# Prints the properties for the options given, and sets cluster_id if that is among them.
properties() {
    local port=9092 controller_port='' bind=127.0.0.1 sasl_port='' extra=()
    while (($#)); do
        (($# > 1)) || fail "$1 needs a value"
        case $1 in
            --port) port=$2 ;;
            --controller-port) controller_port=$2 ;;
            --bind) bind=$2 ;;
            --sasl-port) sasl_port=$2 ;;
            --cluster-id) cluster_id=$2 ;;
            --set) extra+=("$2") ;;
            *) fail "unknown option $1" ;;
        esac
        shift 2
    done
    local controller=127.0.0.1:${controller_port:-$((port + 1))}
    local listeners=PLAINTEXT://$bind:$port,CONTROLLER://$controller
    if [[ $sasl_port ]]; then
        listeners+=,SASL://$bind:$sasl_port
        extra+=(
            "sasl.enabled.mechanisms=PLAIN"
            "listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \
required user_${KAFKA_SASL_USER:?}=\"${KAFKA_SASL_PASSWORD:?}\";"
        )
    fi
    cat <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@$controller
controller.listener.names=CONTROLLER
listeners=$listeners
advertised.listeners=$listeners
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL:SASL_PLAINTEXT
log.dirs=$folder/kafka
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
PROPERTIES
    printf '%s\n' "${extra[@]}"
}

prepare() {
    need java "install Java 17 or later"
    fetch
    local config=$folder/kafka.properties
    java=(java "${java_options[@]}" -Dlog4j2.level=INFO -cp "$jars/*")
    broker=("${java[@]}" kafka.Kafka "$config")
    cluster_id=c$(od -An -N10 -tx1 /dev/urandom | tr -d ' ')A
    (umask 077 && : >"$config") # It may hold a password.
    properties "$@" >"$config"
    [[ -f $folder/kafka/meta.properties ]] ||
        "${java[@]}" -Dlog4j2.level=ERROR kafka.tools.StorageTool format --config "$config" \
            --cluster-id="$cluster_id" >/dev/null
}

action=${1:-}
case $action in
    fetch)
        fetch
        exit
        ;;
    fetched) [[ -d $jars ]] && exit || exit 1 ;;
    run | start | stop) (($# > 1)) || usage ;;
    *) usage ;;
esac
mkdir -p "$2"
folder=$(cd "$2" && pwd)
shift 2
case $action in
    run)
        prepare "$@"
        exec "${broker[@]}"
        ;;
    start)
        running "$folder/kafka" && exit
        prepare "$@"
        launch "$folder/kafka" "${broker[@]}"
        await "$folder/kafka" grep -q "Kafka Server started" "$folder/kafka.log"
        ;;
    stop) halt "$folder/kafka" ;;
esac
