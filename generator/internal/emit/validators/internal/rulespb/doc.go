// Package rulespb holds the payloads that the tests of generated validators use.
package rulespb

//go:generate go tool protoc-gen-cloudevents generate --opt paths=source_relative rules.proto

// StandardRules checks a payload without the attributes of its event.
var StandardRules = file_rules_proto_rulesStandard
