package lenient

import (
	"bytes"
	"cmp"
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
	case hasAttributePrefix(name):
		if len(h.fields) <= format.MaxFields {
			attribute := string(format.AppendLower(nil, name[len("ce-"):]))
			h.fields = append(h.fields, format.Field{Name: attribute, Value: ceattr.String(value)})
		}
	case len(name) == len("contentType") && strings.EqualFold(name, "contentType"):
		h.contentType = value
	case name == "spring_json_header_types":
		h.jsonValues = true
	}
}

// hasAttributePrefix reports whether name starts with ce- or ce_, in any case, and goes on after that.
func hasAttributePrefix(name string) bool {
	return len(name) > len("ce-") && (name[2] == '-' || name[2] == '_') && strings.EqualFold(name[:2], "ce")
}

// Complete returns the attributes and the content type of a message, given those
// that were in the binding's own headers. The binding's own headers always win.
func (h *Headers) Complete(fields []format.Field, contentType string) ([]format.Field, string) {
	fields = h.addMissing(fields)
	// Spring sets contentType even if the event has a datacontenttype that says otherwise.
	if contentType == "" && h.contentType != "" {
		contentType = fromMimeType(h.contentType)
		if eventFormat, _ := format.ByMediaType(UnquoteJSON(contentType)); eventFormat == nil {
			contentType = cmp.Or(format.Find(fields, format.V1.ContentTypeName), contentType)
		}
	}
	return fields, UnquoteJSON(contentType)
}

// addMissing adds to fields the attributes that came only with another prefix. If those headers
// have another id, they were copied from the message that caused this one, and none is added.
func (h *Headers) addMissing(fields []format.Field) []format.Field {
	if len(h.fields) == 0 {
		return fields
	}
	id, otherID := format.Find(fields, "id"), format.Find(h.fields, "id")
	if id != "" && otherID != "" && UnquoteJSON(id) != UnquoteJSON(otherID) {
		return fields
	}
	own := fields
	for _, field := range h.fields {
		if format.Find(own, field.Name) == "" {
			fields = append(fields, field)
		}
	}
	return fields
}

// fromMimeType returns the media type in a header that holds Spring's MimeType as a JSON
// object, such as {"type":"text","subtype":"plain"}. It returns any other header as it is.
func fromMimeType(header string) string {
	if !strings.HasPrefix(header, "{") {
		return header
	}
	var topLevel, subtype string
	err := format.JSON.Read([]byte(header), func(object *format.Document) error {
		topLevel, subtype = format.Find(object.Fields, "type"), format.Find(object.Fields, "subtype")
		return nil
	})
	if err != nil || topLevel == "" || subtype == "" {
		return header
	}
	return topLevel + "/" + subtype
}

// Unquote replaces each value that is a JSON string with its content, if the sender wrote its headers as JSON.
// Quotes around an id, a subject or an extension do not show that, as they may be part of the value.
func (h *Headers) Unquote(fields []format.Field) {
	if !h.jsonValues && !LookLikeJSON(fields) {
		return
	}
	for i, field := range fields {
		fields[i].Value = ceattr.String(UnquoteJSON(field.Value.String()))
	}
}

// LookLikeJSON reports whether the fields seem to be written as JSON: one starts
// with a quote although its attribute, such as source or time, never does.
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

// UnquoteJSON returns the content of text if all of it is one JSON string, and otherwise text itself.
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
	if breaks(ceattr.KindString) || (isURI && breaks(ceattr.KindURIRef)) {
		return received
	}
	return decoded
}

// IsJSONArray reports whether body starts as a JSON array does, which makes it a batch.
func IsJSONArray(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(body, "\uFEFF \t\r\n"), []byte("["))
}

// IsBarePayload reports whether body is a JSON object that has neither the version nor the
// payload member of an event. Some senders label such a body as structured mode,
// although they put the event's attributes in headers.
func IsBarePayload(body []byte) bool {
	var bare bool
	err := format.JSON.Read(body, func(d *format.Document) error {
		bare = SpecVersion(d.Fields) == "" && !d.HasPayload()
		return nil
	})
	return bare && err == nil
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
	// The path is a count, and then that many indexes. All are zigzag varints.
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
