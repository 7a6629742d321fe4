// Package format has the syntax of the JSON and protobuf event formats, and
// knows how the versions of the specification differ. It deals in lists of
// fields, which package runtime converts to and from an event's attributes.
package format

import (
	"errors"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// ErrBatchTooLong is the cause when a batch has more events than its reader allows.
var ErrBatchTooLong = errors.New("the batch has too many events")

// Format is a way to write a whole event, or a batch of them, as one document.
type Format struct{ MediaType, BatchMediaType string }

// The event formats.
var (
	JSON     = &Format{"application/cloudevents+json", "application/cloudevents-batch+json"}
	Protobuf = &Format{"application/cloudevents+protobuf", "application/cloudevents-batch+protobuf"}
)

// ByMediaType returns the format that contentType names, or nil, and whether it names a batch.
func ByMediaType(contentType string) (f *Format, batch bool) {
	essence := mediatype.Essence(contentType)
	for _, f := range [...]*Format{JSON, Protobuf} {
		if essence == f.MediaType || essence == f.BatchMediaType {
			return f, essence == f.BatchMediaType
		}
	}
	return nil, false
}

// Write returns the document for an event whose fields are valid in version v.
// The protobuf format uses dataSchema as the payload's type URL, if it is one.
func (f *Format) Write(v *Version, fields []Field, dataSchema string, data []byte) ([]byte, error) {
	if f == Protobuf {
		return writeProtobuf(fields, dataSchema, data), nil
	}
	return writeJSON(v, fields, data)
}

// Join makes a batch of the documents that Write returned.
func (f *Format) Join(events [][]byte) []byte {
	if f == Protobuf {
		return joinProtobuf(events)
	}
	return joinJSON(events)
}

// Document is one event as it was written, before its attributes are interpreted.
type Document struct {
	// Fields has the attributes, with their names in lower case. The slice is
	// reused for the next document, but the strings in it may be kept.
	Fields []Field

	json     jsonPayload
	protobuf protobufPayload
}

// HasPayload reports whether the document has a member for the payload.
func (d *Document) HasPayload() bool {
	return d.json.data != nil || d.json.base64 != nil || d.protobuf.field != 0
}

// Payload returns a copy of the payload of an event with the given version and
// content type. If that type is empty, the result has the one that the format implies.
func (d *Document) Payload(v *Version, contentType string) (data []byte, dataContentType string, err error) {
	if d.protobuf.field != 0 {
		return d.protobuf.decode(contentType)
	}
	return d.json.decode(v, contentType, d.Fields)
}

// Read parses one event and passes it to use, which must not keep the document.
func (f *Format) Read(body []byte, use func(*Document) error) error {
	if f == Protobuf {
		return readProtobuf(body, use)
	}
	return readJSON(body, use)
}

// ReadBatch parses a batch of at most limit events, and passes each to use. It
// stops at the first error, and adds the event's index to it.
func (f *Format) ReadBatch(body []byte, limit int, use func(*Document) error) error {
	index := 0
	each := func(read eventReader) error {
		if index == limit {
			return fmt.Errorf("%w: the limit is %d", ErrBatchTooLong, limit)
		}
		if err := read(use); err != nil {
			return fmt.Errorf("batch index %d: %w", index, err)
		}
		index++
		return nil
	}
	if f == Protobuf {
		return readEachProtobuf(body, each)
	}
	return readEachJSON(body, each)
}

// eventReader parses the next event of a batch and passes it to use.
type eventReader = func(use func(*Document) error) error
