package lenient

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// Headers collects the headers that a protocol binding does not define, but that
// Spring Cloud Stream sends through brokers. The zero value is ready to use.
type Headers struct {
	// fields has the attributes that came with the prefix of another binding.
	fields      []format.Field
	contentType string
	// jsonValues is true if the sender said that it wrote header values as JSON.
	jsonValues bool
}

// Note records a header that the binding does not define.
func (h *Headers) Note(name, value string) {
	switch {
	case len(name) > 3 && (name[2] == '-' || name[2] == '_') && strings.EqualFold(name[:2], "ce"):
		if len(h.fields) <= format.MaxFields {
			h.fields = append(h.fields, format.Field{Name: string(format.AppendLower(nil, name[3:])), Value: ceattr.String(value)})
		}
	case len(name) == len("contentType") && strings.EqualFold(name, "contentType"):
		h.contentType = value
	case name == "spring_json_header_types":
		h.jsonValues = true
	}
}

// ContentType returns the content type of a message, given the one in the binding's own header.
func (h *Headers) ContentType(own string) string { return UnquoteJSON(cmp.Or(own, h.contentType)) }

// Complete adds the attributes that came with another prefix, unless fields is a whole event without them.
func (h *Headers) Complete(fields []format.Field) []format.Field {
	lacks := func(name string) bool { return format.Find(fields, name) == "" }
	if len(h.fields) == 0 || !slices.ContainsFunc([]string{"specversion", "id", "source", "type"}, lacks) {
		return fields
	}
	return append(fields, h.fields...)
}

// Unquote resolves the values that are JSON strings, if the sender wrote its headers as JSON.
// A quote alone does not show that, as an id, a subject or an extension may really have one.
func (h *Headers) Unquote(fields []format.Field) {
	if !h.jsonValues && !LookLikeJSON(fields) {
		return
	}
	for i, field := range fields {
		fields[i].Value = ceattr.String(UnquoteJSON(field.Value.String()))
	}
}

// LookLikeJSON reports whether an attribute is in quotes that has no use for them.
func LookLikeJSON(fields []format.Field) bool {
	for i := range fields {
		if !strings.HasPrefix(fields[i].Value.String(), `"`) {
			continue
		}
		switch fields[i].Name {
		case "specversion", "source", "type", "time", "dataschema", "datacontenttype":
			return true
		}
	}
	return false
}

// UnquoteJSON resolves text if the whole of it is one JSON string.
func UnquoteJSON(text string) string {
	if strings.HasPrefix(text, `"`) {
		if content, err := jsontext.AppendUnquote(nil, text); err == nil {
			return string(content)
		}
	}
	return text
}

// Decoded chooses between a header value as it was received and percent-decoded. Many
// senders do not encode, so if decoding makes a valid value invalid, it was never encoded.
func Decoded(v *format.Version, name, received, decoded string) string {
	if len(decoded) == len(received) {
		return decoded
	}
	isURI := name == "source" || name == v.SchemaName || name == "dataref"
	breaks := func(kind ceattr.Kind) bool { return kind.Check(decoded) != nil && kind.Check(received) == nil }
	if breaks(ceattr.KindString) || isURI && breaks(ceattr.KindURIRef) {
		return received
	}
	return decoded
}

// IsJSONArray reports whether body starts as a JSON array does, which makes it a batch.
func IsJSONArray(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(body, "\uFEFF \t\r\n"), []byte("["))
}

// WithoutRegistryFrame removes what Confluent's Schema Registry serializers write before a
// document: a zero byte, the schema's id and, for protobuf, the path to the message in its file.
// Neither JSON nor protobuf can start with a zero byte.
func WithoutRegistryFrame(body []byte, isProtobuf bool) []byte {
	const frameSize = 5
	if len(body) < frameSize || body[0] != 0 {
		return body
	}
	rest := body[frameSize:]
	if !isProtobuf {
		return rest
	}
	count, n := protowire.ConsumeVarint(rest)
	for indexes := protowire.DecodeZigZag(count); n >= 0 && indexes > 0; indexes-- {
		rest = rest[n:]
		_, n = protowire.ConsumeVarint(rest)
	}
	if n < 0 {
		return body
	}
	return rest[n:]
}
