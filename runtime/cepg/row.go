package cepg

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// MaxEventBytes is the most that one event may take, payload and attributes together.
const MaxEventBytes = 64 << 20

// ErrTooLarge is the cause when an event is above [MaxEventBytes].
var ErrTooLarge = errors.New("the event is too large")

// partitionCount and the hash in partitionOf are part of the stored format.
const partitionCount = 16

func partitionOf(key string) int {
	if key == "" {
		return rand.IntN(partitionCount)
	}
	return int(crc32.ChecksumIEEE([]byte(key)) % partitionCount)
}

// row is an event as the tables hold it. None of its strings has a line break.
type row struct {
	partition                         int
	eventType, source, id, attributes string
	payload                           []byte
}

// newRow checks that e can be sent. It stores e itself, and not the corrected
// copy that other senders pass on, so that a consumer gets exactly what was sent.
func newRow(e *runtime.Event) (row, error) {
	if _, err := runtime.Sendable(e); err != nil {
		return row{}, err
	}
	r := row{partitionOf(e.PartitionKey()), quote(e.Type), quote(e.Source), quote(e.ID), writeAttributes(&e.Attributes), e.Data}
	if r.size() > MaxEventBytes {
		return row{}, fmt.Errorf("%w: it takes %d bytes, and the limit is %d", ErrTooLarge, r.size(), MaxEventBytes)
	}
	return r, nil
}

func (r *row) size() int {
	return len(r.eventType) + len(r.source) + len(r.id) + len(r.attributes) + len(r.payload)
}

// eventColumns are the columns that all tables of events have.
const eventColumns = `size, partition, type, source, id, attributes, data, binary_data`

// scannedColumns is what a rowScanner reads.
const scannedColumns = `partition, type, source, id, attributes::text, data IS NOT NULL, data, binary_data`

// rowScanner reads the rows of a result whose first columns are scannedColumns.
type rowScanner struct {
	row     row
	isText  bool
	text    []byte
	columns []any
}

// newRowScanner takes the destinations of the result's other columns.
func newRowScanner(others ...any) *rowScanner {
	s := &rowScanner{}
	r := &s.row
	s.columns = append([]any{&r.partition, &r.eventType, &r.source, &r.id, &r.attributes, &s.isText, &s.text, &r.payload}, others...)
	return s
}

func (s *rowScanner) scan(result scanner) (row, error) {
	s.text, s.row.payload = nil, nil
	err := result.Scan(s.columns...)
	if s.isText {
		if s.row.payload = s.text; s.text == nil {
			s.row.payload = []byte{} // Drivers differ in how they give an empty value.
		}
	}
	return s.row, err
}

// event undoes newRow. It fails only for a row that something else has written.
func (r *row) event() (*runtime.Event, error) {
	e := &runtime.Event{Data: r.payload}
	e.Type, e.Source, e.ID = unquote(r.eventType), unquote(r.source), unquote(r.id)
	if err := readAttributes(&e.Attributes, r.attributes); err != nil {
		return nil, &runtime.InvalidEventError{ID: e.ID, Source: e.Source, Type: e.Type, Received: true, Err: err}
	}
	return e, nil
}

// headers returns the row's attribute columns, for a dead letter or a record.
func (r *row) headers() []cedelivery.Header {
	return []cedelivery.Header{
		{Name: "type", Value: r.eventType}, {Name: "source", Value: r.source},
		{Name: "id", Value: r.id}, {Name: "attributes", Value: r.attributes},
	}
}

// origin names a row of the log.
func origin(topic string, partition int, position int64) string {
	return fmt.Sprintf("%s/%d@%d", topic, partition, position)
}
