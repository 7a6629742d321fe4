// Package orders is an order service and a billing service that share one schema.
package orders

//go:generate go tool protoc-gen-cloudevents generate -I proto --out gen --opt paths=source_relative proto
