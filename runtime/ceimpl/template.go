package ceimpl

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Part is a piece of a template. If a part has no text, the template stays unresolved and the event is invalid.
type Part struct{ field, text string }

// Scalar is the Go type of a field that a placeholder can name. Enums come as their names.
type Scalar interface {
	string | []byte | bool | int32 | int64 | uint32 | uint64 | float32 | float64
}

// Text is the literal text of a template.
func Text(text string) Part { return Part{text: text} }

// Field is the placeholder for the field at path, which holds value.
func Field[T Scalar](path string, value T) Part {
	switch value := any(value).(type) {
	case string:
		return Part{path, value}
	case []byte:
		return Part{path, base64.StdEncoding.EncodeToString(value)}
	case int32:
		return Part{path, strconv.FormatInt(int64(value), 10)}
	case int64:
		return Part{path, strconv.FormatInt(value, 10)}
	case uint32:
		return Part{path, strconv.FormatUint(uint64(value), 10)}
	case uint64:
		return Part{path, strconv.FormatUint(value, 10)}
	}
	return Part{path, fmt.Sprint(value)}
}

// If returns p if its field is present. Otherwise it returns p without text, which leaves the template unresolved.
func (p Part) If(present bool) Part {
	if !present {
		p.text = ""
	}
	return p
}

// Escaped makes the value safe in any component of a URI.
func (p Part) Escaped() Part {
	// PathEscape would let through the : @ & and = that structure a URI.
	p.text = strings.ReplaceAll(url.QueryEscape(p.text), "+", "%20")
	return p
}

// Has reports whether m, which may be nil, has the field. Generated code calls it
// because messages have Has methods only in protobuf's hybrid and opaque APIs.
func Has(m proto.Message, number protoreflect.FieldNumber) bool {
	message := m.ProtoReflect()
	return message.Has(message.Descriptor().Fields().ByNumber(number))
}

func render(template []Part) string {
	if len(template) == 1 {
		return template[0].text
	}
	text := make([]byte, 0, 128)
	for _, part := range template {
		text = append(text, part.text...)
	}
	return string(text)
}
