// Package testpb has the schemas that the payload codec is tested with.
package testpb

//go:generate go tool protoc-gen-cloudevents generate -I .. --out .. --opt paths=source_relative .
