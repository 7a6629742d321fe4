#!/bin/sh
# Runs a single-node Apache Kafka (KRaft) on loopback, in the foreground.
# Usage: kafka.sh DATA_DIR [PORT [CONTROLLER_PORT]]
# Started again on the same DATA_DIR, it has all that it had stored.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${1:?usage: kafka.sh DATA_DIR [PORT [CONTROLLER_PORT]]}
port=${2:-9092}
controller=${3:-9093}

"$here/setup.sh"
mkdir -p "$data"
cat >"$data/server.properties" <<END
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller
advertised.listeners=PLAINTEXT://127.0.0.1:$port
log.dirs=$data/log
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
END

set -- java -Xmx512m -XX:+UseSerialGC -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$here/../../.tools/kafka/lib/*"
if [ ! -d "$data/log" ]; then
	"$@" kafka.tools.StorageTool format --cluster-id Y2xvdWRldmVudHMtdGVzdA --config "$data/server.properties"
fi
exec "$@" kafka.Kafka "$data/server.properties"
