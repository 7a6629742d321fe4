package format

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// ErrPayloadUnsupported says that version 0.2 has no way to put a payload in a JSON event.
var ErrPayloadUnsupported = errors.New(
	"data: the payload does not match its content type, and a JSON event of version 0.2 cannot carry such a payload")

// jsonPayload is the members of a JSON event that make up its payload.
type jsonPayload struct {
	data, base64 jsontext.Value
}

// decode implements [Document.Payload].
func (p jsonPayload) decode(v *Version, contentType string, fields []Field) (data []byte, dataContentType string, err error) {
	hasData := p.data != nil && p.data.Kind() != 'n'
	hasBase64 := p.base64 != nil && p.base64.Kind() != 'n'
	isString := p.data.Kind() == '"'
	var encoding string
	if v.encodingName != "" {
		encoding = Find(fields, v.encodingName)
	}
	switch {
	case hasBase64 && hasData:
		err = errors.New("data and data_base64 cannot both be given")
	case hasBase64:
		data, err = decodeBase64("data_base64", p.base64)
	case p.data == nil: // There is no payload.
	case isString && strings.EqualFold(encoding, "base64"):
		data, err = decodeBase64("data", p.data)
	case isString && encoding != "":
		err = fmt.Errorf("%s: %.80q is not base64, the only encoding supported", v.encodingName, encoding)
	case contentType == "" || mediatype.IsJSON(contentType) || (hasData && !isString):
		if !utf8.Valid(p.data) {
			return nil, contentType, errors.New("data: not valid JSON: it is not UTF-8")
		}
		data, contentType = bytes.Clone(p.data), cmp.Or(contentType, mediatype.JSON)
	case !hasData: // Under a type other than JSON, null means that there is no payload.
	case v.impliesBase64(contentType):
		data, err = decodeBase64("data", p.data)
	default:
		if data, err = jsontext.AppendUnquote(make([]byte, 0, len(p.data)), p.data); err != nil {
			err = fmt.Errorf("data: %w", badJSON(err))
		}
	}
	return data, contentType, err
}

// impliesBase64 reports whether a string in data is base64 although nothing marks it as such.
// That is so in version 0.2, for a content type that is neither JSON nor text.
func (v *Version) impliesBase64(contentType string) bool {
	return v.base64Member == "" && v.encodingName == "" && !mediatype.IsText(contentType)
}

func decodeBase64(member string, quoted jsontext.Value) (data []byte, err error) {
	if quoted.Kind() != '"' {
		return nil, fmt.Errorf("%s: it has to be a string", member)
	}
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') >= 0 {
		text, err = jsontext.AppendUnquote(nil, quoted)
	}
	if err == nil {
		data, err = base64.StdEncoding.AppendDecode([]byte{}, text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: not padded standard base64: %w", member, err)
	}
	return data, nil
}

// appendJSONPayload appends the members that carry data, each after a comma.
func appendJSONPayload(dst []byte, v *Version, contentType string, data []byte) ([]byte, error) {
	const member = `,"data":`
	isJSON := mediatype.IsJSON(contentType)
	canMarkBase64 := v.base64Member != "" || v.encodingName != ""
	// A version that cannot mark base64 takes a payload without a content type for JSON.
	readAsJSON := isJSON || (contentType == "" && !canMarkBase64)
	switch {
	case data == nil:
		return dst, nil
	case readAsJSON && jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)):
		return append(append(dst, member...), data...), nil
	case !isJSON && mediatype.IsText(contentType) && utf8.Valid(data):
		return jsontext.AppendQuote(append(dst, member...), data)
	case v.base64Member != "":
		dst = appendAll(dst, `,"`, v.base64Member, `":`)
	case v.encodingName != "":
		dst = appendAll(dst, `,"`, v.encodingName, `":"base64"`, member)
	case !isJSON && contentType != "" && v.impliesBase64(contentType):
		dst = append(dst, member...)
	default:
		return nil, ErrPayloadUnsupported
	}
	dst = slices.Grow(dst, base64.StdEncoding.EncodedLen(len(data))+len(`""}`))
	dst = append(dst, '"')
	dst = base64.StdEncoding.AppendEncode(dst, data)
	return append(dst, '"'), nil
}
