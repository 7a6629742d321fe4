// Package decoding holds the settings that runtime.DecodeOption changes and
// generated code reads.
package decoding

// Options says how strictly a payload is decoded.
type Options struct {
	SkipRules           bool
	RefuseUnknownFields bool
}
