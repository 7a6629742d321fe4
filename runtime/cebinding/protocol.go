// Package cebinding maps events to the headers and body of a message, and back.
// It is for people who write a transport, and its API may still change.
//
// A transport describes its protocol binding once, with [NewProtocol], and then
// calls [Protocol.Write] and [Protocol.Read] for each message.
package cebinding

import (
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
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
	// Tombstones is true if a message can have no body, as opposed to an empty
	// one, and the broker takes such a message for a deletion.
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
	// usualHeaders has the header for each of usualNames.
	usualHeaders []string
}

// HTTP is the HTTP protocol binding.
var HTTP = newProtocol(Protocol{http: true, settings: Settings{Prefix: "Ce-", ContentTypeHeader: "Content-Type", PercentCoded: true}})

// NewProtocol returns the protocol binding that settings describe.
func NewProtocol(settings Settings) *Protocol { return newProtocol(Protocol{settings: settings}) }

// WithoutPercentDecoding returns a protocol that reads a percent sign in a header
// as a percent sign, for senders that do not encode. It writes as p does.
func (p *Protocol) WithoutPercentDecoding() *Protocol {
	literal := *p
	literal.literalValues = true
	return &literal
}

// usualNames are the attributes whose headers are made ahead of time, so that
// reading and writing them allocates nothing.
var usualNames = []string{
	"specversion", "id", "source", "type", "subject", "time", "partitionkey",
	"traceparent", "dataschema", "datacontenttype", "tracestate", "correlationid", "causationid",
}

// tracingHeaders are the extensions that older versions send without a prefix.
var tracingHeaders = [...]struct{ name, header string }{{"traceparent", "Traceparent"}, {"tracestate", "Tracestate"}}

func newProtocol(p Protocol) *Protocol {
	for _, name := range usualNames {
		p.usualHeaders = append(p.usualHeaders, p.spellHeader(name))
	}
	return &p
}

// headerName returns the header for an attribute, whose name is valid.
func (p *Protocol) headerName(name string) string {
	if i := slices.Index(usualNames, name); i >= 0 {
		return p.usualHeaders[i]
	}
	return p.spellHeader(name)
}

func (p *Protocol) spellHeader(name string) string {
	const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if letter := int(name[0]) - 'a'; p.http && letter >= 0 {
		return p.settings.Prefix + capitals[letter:letter+1] + name[1:]
	}
	return p.settings.Prefix + name
}

// IsAttributeHeader reports whether a header is one that the binding gives to attributes.
func (p *Protocol) IsAttributeHeader(header string) bool {
	return hasPrefixFold(header, p.settings.Prefix)
}

// attributeName returns the attribute that a header with the prefix stands for.
func (p *Protocol) attributeName(header string) string {
	if i := slices.Index(p.usualHeaders, header); i >= 0 {
		return usualNames[i]
	}
	name := header[len(p.settings.Prefix):]
	if lower := format.AppendLower(make([]byte, 0, 32), name); string(lower) != name {
		return string(lower)
	}
	return name
}

// isEnvelope reports whether a content type selects structured or batch mode.
func isEnvelope(contentType string) bool {
	return contentType != mediatype.JSON && contentType != mediatype.Protobuf &&
		hasPrefixFold(strings.TrimSpace(contentType), "application/cloudevents")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && (s[:len(prefix)] == prefix || strings.EqualFold(s[:len(prefix)], prefix))
}
