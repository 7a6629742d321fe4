// Package sdks exchanges events over loopback with the official CloudEvents
// SDKs. The tests of sdk-go always run; those of the SDKs for Java, JavaScript
// and Python have the build tag interop, and need setup.sh.
//
// A peer in another language prints its port and then serves two paths. An event
// posted to /read is parsed by the SDK, and printed as a description, one a line.
// An order posted to /send has the SDK build the events described and send them.
package sdks

//go:generate go run github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/protoc-gen-cloudevents generate -I parcelpb --out parcelpb --opt paths=source_relative parcelpb
