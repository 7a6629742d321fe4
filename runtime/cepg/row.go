package cepg

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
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

// storedAttributes is the JSON in the column attributes.
type storedAttributes struct {
	SpecVersion     string            `json:"specversion"`
	Time            time.Time         `json:"time,omitzero"`
	Subject         string            `json:"subject,omitempty"`
	DataContentType string            `json:"datacontenttype,omitempty"`
	DataSchema      string            `json:"dataschema,omitempty"`
	Extensions      map[string]string `json:"extensions,omitempty"`
	// Types names the type of each extension that is not a String.
	Types map[string]string `json:"types,omitempty"`
}

var kindsByName = func() map[string]ceattr.Kind {
	kinds := map[string]ceattr.Kind{}
	for kind := ceattr.KindString; kind <= ceattr.KindTimestamp; kind++ {
		kinds[kind.String()] = kind
	}
	return kinds
}()

// newRow checks that e can be sent. It stores e itself, and not the corrected
// copy that other senders pass on, so that a consumer gets exactly what was sent.
func newRow(e *runtime.Event) (row, error) {
	if _, err := runtime.Sendable(e); err != nil {
		return row{}, err
	}
	stored := storedAttributes{
		SpecVersion: quote(cmp.Or(e.SpecVersion, "1.0")), Time: e.Time, Subject: quote(e.Subject),
		DataContentType: quote(e.DataContentType), DataSchema: quote(e.DataSchema),
		Extensions: make(map[string]string, e.Extensions.Len()),
	}
	if _, offset := e.Time.Zone(); offset%60 != 0 {
		stored.Time = e.Time.UTC() // RFC 3339 cannot write the offsets of some historical zones.
	}
	for name, value := range e.Extensions.All() {
		name = quote(name)
		stored.Extensions[name] = quote(value.String())
		if value.Kind() != ceattr.KindString {
			if stored.Types == nil {
				stored.Types = map[string]string{}
			}
			stored.Types[name] = value.Kind().String()
		}
	}
	attributes, err := json.Marshal(&stored, json.Deterministic(true))
	if err != nil {
		return row{}, err
	}
	r := row{partitionOf(e.PartitionKey()), quote(e.Type), quote(e.Source), quote(e.ID), string(attributes), e.Data}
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

// scannedColumns is what scan reads.
const scannedColumns = `partition, type, source, id, attributes::text, data IS NOT NULL, data, binary_data`

// scan reads a result whose first columns are scannedColumns.
func (r *row) scan(result scanner, others ...any) error {
	var isText bool
	var text []byte
	columns := []any{&r.partition, &r.eventType, &r.source, &r.id, &r.attributes, &isText, &text, &r.payload}
	if err := result.Scan(append(columns, others...)...); err != nil {
		return err
	}
	if isText {
		if r.payload = text; text == nil {
			r.payload = []byte{} // Drivers differ in how they give an empty value.
		}
	}
	return nil
}

// event undoes newRow. It fails only for a row that something else has written.
func (r *row) event() (*runtime.Event, error) {
	e := &runtime.Event{Data: r.payload}
	e.Type, e.Source, e.ID = unquote(r.eventType), unquote(r.source), unquote(r.id)
	if err := r.readAttributes(&e.Attributes); err != nil {
		return nil, &runtime.InvalidEventError{ID: e.ID, Source: e.Source, Type: e.Type, Received: true, Err: err}
	}
	return e, nil
}

func (r *row) readAttributes(a *runtime.Attributes) error {
	var stored storedAttributes
	if err := json.Unmarshal([]byte(r.attributes), &stored); err != nil {
		return fmt.Errorf("the column attributes: %w", err)
	}
	a.SpecVersion, a.Time, a.Subject = unquote(stored.SpecVersion), stored.Time, unquote(stored.Subject)
	a.DataContentType, a.DataSchema = unquote(stored.DataContentType), unquote(stored.DataSchema)
	extensions := make([]ceattr.Extension, 0, len(stored.Extensions))
	for name, text := range stored.Extensions {
		value := ceattr.Of(kindsByName[stored.Types[name]], unquote(text))
		extensions = append(extensions, ceattr.Extension{Name: unquote(name), Value: value})
	}
	a.Extensions = ceattr.NewExtensions(extensions...)
	if a.Validate() == nil {
		return nil
	}
	return readLeniently(a)
}

// readLeniently takes attributes that depart from the specification through a
// receiver's reading, after which senders correct them and do not refuse them.
func readLeniently(a *runtime.Attributes) error {
	contentTypeName, schemaName := "datacontenttype", "dataschema"
	switch a.SpecVersion {
	case "0.3":
		schemaName = "schemaurl"
	case "0.2":
		contentTypeName, schemaName = "contenttype", "schemaurl"
	}
	var fields []runtime.Field
	for name, text := range map[string]string{
		"specversion": a.SpecVersion, "id": a.ID, "source": a.Source, "type": a.Type,
		"subject": a.Subject, contentTypeName: a.DataContentType, schemaName: a.DataSchema,
	} {
		if text != "" {
			fields = append(fields, runtime.Field{Name: name, Value: ceattr.String(text)})
		}
	}
	for name, value := range a.Extensions.All() {
		fields = append(fields, runtime.Field{Name: name, Value: value})
	}
	stored := *a
	err := runtime.ReadFields(a, fields)
	a.Time, a.Extensions = stored.Time, stored.Extensions
	return err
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

// quote returns s in a form that a text column can hold, on one line. Nearly always that is s.
func quote(s string) string {
	if strings.HasPrefix(s, `"`) || strings.ContainsFunc(s, unicode.IsControl) || !utf8.ValidString(s) {
		return strconv.Quote(s)
	}
	return s
}

// unquote undoes quote.
func unquote(s string) string {
	if strings.HasPrefix(s, `"`) {
		if original, err := strconv.Unquote(s); err == nil {
			return original
		}
	}
	return s
}
