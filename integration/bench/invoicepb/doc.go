// Package invoicepb has a benchmark schema that imports messages from another Go package.
package invoicepb

//go:generate go run github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/protoc-gen-cloudevents generate -I . --opt paths=source_relative .
