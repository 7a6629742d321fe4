package format

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// sizeHint is about how many bytes the fields take in either format.
func sizeHint(fields []Field) int {
	size := 64
	for _, field := range fields {
		size += len(field.Name) + len(field.Value.String()) + 8
	}
	return size
}

func writeJSON(v *Version, fields []Field, data []byte) (dst []byte, err error) {
	dst = make([]byte, 0, sizeHint(fields)+len(data))
	separator := "{"
	for _, field := range fields {
		dst = appendAll(dst, separator, `"`, field.Name, `":`) // A valid name needs no escaping.
		dst = AppendJSONValue(dst, field.Value)
		separator = ","
	}
	if dst, err = appendJSONPayload(dst, v, Find(fields, v.ContentTypeName), data); err != nil {
		return nil, err
	}
	return append(dst, '}'), nil
}

func appendAll(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(dst, text...)
	}
	return dst
}

// AppendJSONValue appends a valid attribute value as JSON.
func AppendJSONValue(dst []byte, value ceattr.Value) []byte {
	if kind := value.Kind(); kind == ceattr.KindBoolean || kind == ceattr.KindInteger {
		return append(dst, value.String()...)
	}
	dst, _ = jsontext.AppendQuote(dst, value.String()) // Only broken UTF-8 fails.
	return dst
}

func joinJSON(events [][]byte) []byte {
	batch := append(make([]byte, 0, totalLen(events)+len(events)+2), '[')
	for i, e := range events {
		if i > 0 {
			batch = append(batch, ',')
		}
		batch = append(batch, e...)
	}
	return append(batch, ']')
}

func totalLen(events [][]byte) (total int) {
	for _, e := range events {
		total += len(e)
	}
	return total
}
