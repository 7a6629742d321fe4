package cebinding

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
)

// mustEncode is 1 for each byte that a header value can hold only if it is percent-encoded.
var mustEncode = func() (set [256]byte) {
	for c := range set {
		if c <= ' ' || c > '~' || c == '"' || c == '%' {
			set[c] = 1
		}
	}
	return set
}()

func needsEncoding(text string) bool {
	var found byte
	for _, c := range []byte(text) {
		found |= mustEncode[c]
	}
	return found != 0
}

// percentEncode encodes text for a header, but leaves the bytes in keep as they are.
func percentEncode(text, keep string) string {
	out := make([]byte, 0, len(text)+16)
	for _, c := range []byte(text) {
		if mustEncode[c] != 0 && strings.IndexByte(keep, c) < 0 {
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

// unquote returns the content of text if all of it is one quoted string of RFC 7230, and otherwise text itself.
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

// decodeValue returns the canonical string that a percent-encoded header value stands for.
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

// encodeJSONValue returns a header value of version 0.2, which is JSON. Core attributes
// go without quotes where they can, because sdk-go 1.x does not remove them.
func encodeJSONValue(v *format.Version, field format.Field) string {
	if text := field.Value.String(); !v.IsExtension(field.Name) && text[0] != '"' {
		return percentEncode(text, "")
	}
	return percentEncode(string(format.AppendJSONValue(nil, field.Value)), ` "`)
}
