#!/bin/sh
# Fetches Apache Kafka from Maven Central into .tools/kafka, for kafka.sh.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
kafka=$here/../../.tools/kafka

cmp -s "$here/pom.xml" "$kafka/pom.xml" && exit 0
rm -rf "$kafka"
mvn --quiet --batch-mode --file "$here/pom.xml" \
	org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory="$kafka/lib"
cp "$here/pom.xml" "$kafka/pom.xml"
