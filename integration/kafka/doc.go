// Package kafka tests package cekafka against running brokers: the scenarios that
// every transport shares, and those that only Kafka has.
//
// The tests use kfake. With the build tag interop they also use Apache Kafka,
// which kafka.sh starts.
package kafka
