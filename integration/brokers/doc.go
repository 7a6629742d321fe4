// Package brokers tests the transports against servers: one behavioural suite
// for all of them, fault scenarios and benchmarks.
//
// The tests use an embedded nats-server and kfake. With the build tag interop
// they also use Apache Kafka, which kafka.sh starts. The flag -events sets the
// size of the fault scenarios.
package brokers
