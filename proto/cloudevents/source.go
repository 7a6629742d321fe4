// Package cloudevents holds the annotations of cloudevents/options.proto.
package cloudevents

import _ "embed" // For Source.

// Source is the text of cloudevents/options.proto, with its comments.
//
//go:embed options.proto
var Source string

//go:generate go tool protoc-gen-cloudevents generate -I .. --out .. --opt paths=source_relative options.proto
