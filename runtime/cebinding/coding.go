package cebinding

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
)

// coded is 1 for the bytes that a header value cannot hold as they are.
var coded = func() (set [256]byte) {
	for c := range set {
		if c <= ' ' || c > '~' || c == '"' || c == '%' {
			set[c] = 1
		}
	}
	return set
}()

func needsCoding(text string) bool {
	var found byte
	for _, c := range []byte(text) {
		found |= coded[c]
	}
	return found != 0
}

// percentEncode codes text, except for the bytes in keep.
func percentEncode(text, keep string) string {
	out := make([]byte, 0, len(text)+16)
	for _, c := range []byte(text) {
		if coded[c] != 0 && strings.IndexByte(keep, c) < 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// percentDecode differs from url.PathUnescape in keeping a % that starts no
// escape, which can only come from a sender that does not encode.
func percentDecode(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if decoded, err := hex.AppendDecode(out, []byte(text[i+1:i+3])); err == nil {
				out, i = decoded, i+2
				continue
			}
		}
		out = append(out, text[i])
	}
	return string(out)
}

// unquote resolves text if the whole of it is one quoted string of RFC 7230.
func unquote(text string) string {
	if !strings.HasPrefix(text, `"`) {
		return text
	}
	var out []byte
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '"' && i == len(text)-1:
			return string(out)
		case text[i] == '"':
			return text
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
		out = append(out, text[i])
	}
	return text
}

// decodeValue returns the canonical string that a percent-coded header value stands for.
func (p *Protocol) decodeValue(v *format.Version, name, text string) string {
	isJSON := p.http && v.JSONHeaders
	switch {
	case isJSON && p.literalValues:
		return lenient.UnquoteJSON(text)
	case isJSON:
		return lenient.Decoded(v, name, lenient.UnquoteJSON(text), lenient.UnquoteJSON(percentDecode(text)))
	case p.literalValues:
		return text
	default:
		text = unquote(text)
		return lenient.Decoded(v, name, text, percentDecode(text))
	}
}

func (p *Protocol) decodeFields(v *format.Version, fields []format.Field) {
	for i, field := range fields {
		if text := field.Value.String(); strings.HasPrefix(text, `"`) || strings.IndexByte(text, '%') >= 0 {
			fields[i].Value = ceattr.String(p.decodeValue(v, field.Name, text))
		}
	}
}

// encodeJSONValue returns a header value of version 0.2. Core attributes stay
// bare where they can, as the Go SDK of that time requires.
func encodeJSONValue(v *format.Version, field format.Field) string {
	if text := field.Value.String(); !v.IsExtension(field.Name) && text[0] != '"' {
		return percentEncode(text, "")
	}
	return percentEncode(string(format.AppendJSONValue(nil, field.Value)), ` "`)
}
