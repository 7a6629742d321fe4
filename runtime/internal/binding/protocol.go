// Package binding maps events to the headers and body of a message, and back,
// for every protocol.
package binding

import (
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// Protocol is how one protocol binding names and codes attributes.
type Protocol struct {
	// prefix starts the name of an attribute's header.
	prefix string
	// contentType is the header that selects the mode.
	contentType string
	// prefixedContentType is true if datacontenttype is a header like any other attribute.
	prefixedContentType bool
	// percentCoded is true if header values are.
	percentCoded bool
	// tombstones is true if a message can have no body, as opposed to an empty
	// one, and brokers take that for a deletion.
	tombstones bool
	// http is true for what only HTTP has: canonical header names, small limits
	// on headers, and the header rules of the versions before 1.0.
	http bool

	// usualHeaders has the header for each of usualNames.
	usualHeaders []string
}

// The protocol bindings.
var (
	HTTP  = newProtocol(Protocol{prefix: "Ce-", contentType: "Content-Type", percentCoded: true, http: true})
	NATS  = newProtocol(Protocol{prefix: "ce-", contentType: "Content-Type", percentCoded: true, prefixedContentType: true})
	Kafka = newProtocol(Protocol{prefix: "ce_", contentType: "content-type", tombstones: true})
)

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
		return p.prefix + capitals[letter:letter+1] + name[1:]
	}
	return p.prefix + name
}

// IsAttributeHeader reports whether a header is one that the binding gives to attributes.
func (p *Protocol) IsAttributeHeader(header string) bool { return hasPrefixFold(header, p.prefix) }

// attributeName returns the attribute that a header with the prefix stands for.
func (p *Protocol) attributeName(header string) string {
	if i := slices.Index(p.usualHeaders, header); i >= 0 {
		return usualNames[i]
	}
	return string(format.AppendLower(make([]byte, 0, 32), header[len(p.prefix):]))
}

// isEnvelope reports whether a content type selects structured or batch mode.
func isEnvelope(contentType string) bool {
	return contentType != mediatype.JSON && contentType != mediatype.Protobuf &&
		hasPrefixFold(strings.TrimSpace(contentType), "application/cloudevents")
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && (s[:len(prefix)] == prefix || strings.EqualFold(s[:len(prefix)], prefix))
}
