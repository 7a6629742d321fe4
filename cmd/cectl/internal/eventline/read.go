package eventline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// maxValueBytes limits the JSON of one event or payload. It has room for the
// largest event of any transport, in base64.
const maxValueBytes = 128 << 20

var errTooLarge = fmt.Errorf("one JSON value takes more than %d MiB", maxValueBytes>>20)

// Entry is one event of a file, or the reason why what stands there is none.
type Entry struct {
	// Line is where the entry starts, counting from 1.
	Line  int
	Event *runtime.Event
	Err   error
}

// Read yields the events of a file. It may hold any number of events and arrays of
// events, laid out in any way. Text that is not JSON ends the sequence, as its last entry.
// The schema restores protobuf payloads, and may be nil.
func Read(file io.Reader, schema *generator.Schema) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		input := newInput(file)
		for {
			value, line, err := input.nextEvent()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Entry{Line: line, Err: err})
				return
			}
			e, err := parse(value, schema)
			if !yield(Entry{Line: line, Event: e, Err: err}) {
				return
			}
		}
	}
}

// ReadPayload returns the one JSON value in a file.
func ReadPayload(file io.Reader) ([]byte, error) {
	input := newInput(file)
	value, line, err := input.nextValue()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the payload is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	if _, line, err := input.nextValue(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("line %d: more follows the payload; -d takes one JSON value", line)
	}
	return value, nil
}

func parse(value jsontext.Value, schema *generator.Schema) (*runtime.Event, error) {
	if value.Kind() != '{' {
		return nil, fmt.Errorf("an event has to be a JSON object, but this is %.40s", value)
	}
	e := new(runtime.Event)
	if err := e.UnmarshalJSON(value); err != nil {
		return nil, err
	}
	if runtime.EncodingOf(e.DataContentType) != runtime.EncodingProtobuf || !isObject(e.Data) || !hasDataObject(value) {
		return e, nil
	}
	if schema == nil {
		return e, errors.New("the protobuf payload is shown as JSON; give --schema, so that it can be restored")
	}
	eventType, err := TypeOf(e, schema)
	if err != nil {
		return e, err
	}
	return e, SetPayload(e, eventType, e.Data)
}

// hasDataObject tells a payload that is shown as JSON from base64 that happens to hold JSON.
func hasDataObject(event jsontext.Value) bool {
	var members struct {
		Data jsontext.Value `json:"data,case:ignore"`
	}
	return json.Unmarshal(event, &members, tolerant...) == nil && isObject(members.Data)
}

// input reads JSON values from text in UTF-8 or UTF-16, and knows their lines.
type input struct {
	text    io.Reader
	decoder *jsontext.Decoder
	// bytes and newlines count what the decoder has been given.
	bytes    int64
	newlines int
	// err is the result of the last read, which the decoder would report as a mistake in the JSON.
	err error
}

func newInput(file io.Reader) *input {
	in := &input{text: transform.NewReader(file, unicode.BOMOverride(transform.Nop))}
	in.decoder = jsontext.NewDecoder(in, tolerant...)
	return in
}

// Read is for the decoder.
func (in *input) Read(buffer []byte) (n int, _ error) {
	if in.bytes-in.decoder.InputOffset() > maxValueBytes {
		in.err = errTooLarge
	} else {
		n, in.err = in.text.Read(buffer)
	}
	in.bytes += int64(n)
	in.newlines += countNewlines(buffer[:n])
	return n, in.err
}

// nextEvent is nextValue, but it steps into an array at the top level.
func (in *input) nextEvent() (value jsontext.Value, line int, err error) {
	for {
		kind, depth := in.decoder.PeekKind(), in.decoder.StackDepth()
		if isBracket := kind == '[' && depth == 0 || kind == ']' && depth == 1; !isBracket {
			return in.nextValue()
		}
		if _, err := in.decoder.ReadToken(); err != nil {
			return in.failure(err)
		}
	}
}

// nextValue returns a compact copy of the next value, and the line where it starts.
func (in *input) nextValue() (value jsontext.Value, line int, err error) {
	if value, err = in.decoder.ReadValue(); err != nil {
		return in.failure(err)
	}
	line = in.lineAt(in.decoder.InputOffset()) - countNewlines(value)
	value = value.Clone()
	err = value.Compact()
	return value, line, err
}

func (in *input) failure(err error) (_ jsontext.Value, line int, _ error) {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if in.err != nil && !errors.Is(in.err, io.EOF) {
		err, ok = in.err, false
	}
	if !ok {
		return nil, in.lineAt(in.decoder.InputOffset()), err
	}
	cause := syntax.Err
	if bytes.IndexByte(in.decoder.UnreadBuffer(), 0) >= 0 {
		cause = errors.New("it has NUL bytes, so it is binary, or UTF-16 without a byte order mark")
	}
	return nil, in.lineAt(syntax.ByteOffset), fmt.Errorf("not valid JSON: %s", cause.Error())
}

// lineAt returns the line of an offset that the decoder has not read past.
func (in *input) lineAt(offset int64) int {
	unread := in.decoder.UnreadBuffer()
	before := min(max(offset-in.decoder.InputOffset(), 0), int64(len(unread)))
	return 1 + in.newlines - countNewlines(unread[before:])
}

func countNewlines(text []byte) int { return bytes.Count(text, []byte("\n")) }
