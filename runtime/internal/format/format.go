// Package format reads and writes the JSON and protobuf event formats, and
// knows how the versions of the specification differ.
package format

import (
	"errors"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// ErrBatchTooLong is the cause when a batch has more events than its reader allows.
var ErrBatchTooLong = errors.New("the batch has too many events")

// Event is runtime.Event, which this package cannot import.
type Event struct {
	Attributes
	Data []byte
}

// Format is a way to write a whole event, or a batch of them, as one document.
type Format struct {
	MediaType, BatchMediaType string

	// Append writes an event, whose attributes have passed Check, as version v.
	Append func(dst []byte, v *Version, a *Attributes, data []byte) ([]byte, error)
	// Join makes a batch of events that Append wrote.
	Join func(events [][]byte) []byte
	// Read reads and checks one event, which shares no memory with body. With
	// an error come the attributes that could be read.
	Read func(body []byte) (Event, error)

	// readEach passes on the result of reading each event of a batch, until use
	// returns an error.
	readEach func(body []byte, use func(Event, error) error) error
}

// The event formats.
var (
	JSON = &Format{
		MediaType: "application/cloudevents+json", BatchMediaType: "application/cloudevents-batch+json",
		Append: appendJSON, Join: joinJSON, Read: readJSON, readEach: readEachJSON,
	}
	Protobuf = &Format{
		MediaType: "application/cloudevents+protobuf", BatchMediaType: "application/cloudevents-batch+protobuf",
		Append: appendProtobuf, Join: joinProtobuf, Read: readProtobuf, readEach: readEachProtobuf,
	}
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

// ReadBatch reads and checks a batch of at most limit events, and passes each
// to add. One bad event fails the batch.
func (f *Format) ReadBatch(body []byte, limit int, add func(Event)) error {
	count, version := 0, ""
	return f.readEach(body, func(e Event, err error) error {
		if count == limit {
			return fmt.Errorf("%w: the limit is %d", ErrBatchTooLong, limit)
		}
		if err == nil && count > 0 && e.SpecVersion != version {
			err = fmt.Errorf("specversion: %s differs from the %s of the events before it", e.SpecVersion, version)
		}
		if err != nil {
			return fmt.Errorf("batch index %d: %w", count, err)
		}
		count, version = count+1, e.SpecVersion
		add(e)
		return nil
	})
}
