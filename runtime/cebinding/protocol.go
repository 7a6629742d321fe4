// Package cebinding maps events to the headers and body of a message, and back.
// It is for people who write a transport, and its API may still change.
//
// A transport describes its protocol binding once, with [NewProtocol], and then
// calls [Protocol.Write] and [Protocol.Read] for each message.
package cebinding

import (
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// Settings say how a protocol binding names and encodes attributes.
type Settings struct {
	// Prefix starts the name of each attribute's header, such as "ce-".
	Prefix string
	// ContentTypeHeader names the header that holds the content type of the body.
	ContentTypeHeader string
	// PrefixedContentType is true if binary mode sends datacontenttype like any
	// other attribute, and not in ContentTypeHeader.
	PrefixedContentType bool
	// PercentCoded is true if header values are percent-encoded.
	PercentCoded bool
	// Tombstones is true if a nil body differs from an empty one, and tells the
	// broker to delete the message's key, as in Kafka.
	Tombstones bool
}

// Protocol reads and writes the messages of one protocol binding. It is safe for concurrent use.
type Protocol struct {
	settings Settings
	// http turns on what only HTTP has: canonical header names, small limits on
	// headers, and the header rules of the versions before 1.0.
	http bool
	// literalValues is true if received header values are not percent-decoded.
	literalValues bool
	names         *headerNames
}

// HTTP is the HTTP protocol binding.
var HTTP = newProtocol(Settings{Prefix: "Ce-", ContentTypeHeader: "Content-Type", PercentCoded: true}, true)

// NewProtocol returns the protocol binding that settings describe.
func NewProtocol(settings Settings) *Protocol { return newProtocol(settings, false) }

func newProtocol(settings Settings, http bool) *Protocol {
	return &Protocol{settings: settings, http: http, names: newHeaderNames(settings.Prefix, http)}
}

// WithoutPercentDecoding returns a protocol that reads a percent sign in a header
// as a percent sign, for senders that do not encode. It writes as p does.
func (p *Protocol) WithoutPercentDecoding() *Protocol {
	literal := *p
	literal.literalValues = true
	return &literal
}

// tracingHeaders are the extensions that older versions send without a prefix.
var tracingHeaders = [...]struct{ name, header string }{{"traceparent", "Traceparent"}, {"tracestate", "Tracestate"}}

// IsAttributeHeader reports whether a header is one that the binding gives to attributes.
func (p *Protocol) IsAttributeHeader(header string) bool {
	return hasPrefixFold(header, p.settings.Prefix)
}

// isEnvelope reports whether a content type selects structured or batch mode.
func isEnvelope(contentType string) bool {
	return contentType != mediatype.JSON && contentType != mediatype.Protobuf &&
		hasPrefixFold(strings.TrimSpace(contentType), "application/cloudevents")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && (s[:len(prefix)] == prefix || strings.EqualFold(s[:len(prefix)], prefix))
}
