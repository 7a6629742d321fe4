// Package brokers compares the JetStream and Kafka transports with sdk-go: it
// exchanges events with it, and benchmarks both beside the brokers' bare clients.
//
// It uses an embedded nats-server and kfake. With the build tag interop it uses
// Apache Kafka too, and the benchmarks use that in place of kfake.
package brokers
