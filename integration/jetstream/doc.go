// Package jetstream tests package cenats against real NATS servers: the suite
// that every transport shares, and what is particular to JetStream.
package jetstream
