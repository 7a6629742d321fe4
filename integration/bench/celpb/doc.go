// Package celpb holds the benchmarks' payloads whose rules are all CEL.
package celpb

//go:generate go run github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/protoc-gen-cloudevents generate --opt paths=source_relative cel.proto

// The generated validators, so that they can be timed without the envelope.
var (
	InvoiceValidator = file_cel_proto_rulesInvoice
	IndexValidator   = file_cel_proto_rulesIndex
)
