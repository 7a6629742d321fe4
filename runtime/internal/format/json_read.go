package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// jsonReader reads events from one JSON document.
type jsonReader struct {
	decoder jsontext.Decoder
	input   bytes.Buffer // The decoder reads a bytes.Buffer in place.
	builder
	name, text []byte
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

// The decoder accepts repeated names and invalid UTF-8. In attributes, package
// lenient deals with them. In a payload, that is left to the payload's own decoder.
var tolerant = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func newJSONReader(body []byte) *jsonReader {
	r := jsonReaders.Get().(*jsonReader)
	r.input = *bytes.NewBuffer(bytes.TrimPrefix(body, []byte("\uFEFF")))
	r.decoder.Reset(&r.input, tolerant...)
	return r
}

func (r *jsonReader) release() {
	r.input = bytes.Buffer{}
	r.decoder.Reset(&r.input)
	r.reset()
	if cap(r.name)+cap(r.text) <= maxPooledText {
		jsonReaders.Put(r)
	}
}

func readJSON(body []byte, use func(*Document) error) error {
	r := newJSONReader(body)
	defer r.release()
	if err := r.event(use); err != nil {
		return err
	}
	return r.end()
}

func readEachJSON(body []byte, each func(eventReader) error) error {
	r := newJSONReader(body)
	defer r.release()
	if err := r.expect('[', "a batch has to be a JSON array"); err != nil {
		return err
	}
	next := r.event
	for r.decoder.PeekKind() != ']' {
		if err := each(next); err != nil {
			return err
		}
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return badJSON(err)
	}
	return r.end()
}

func badJSON(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("not valid JSON: the document is empty")
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

// expect reads the next token, and returns an error with the given message unless it is of that kind.
func (r *jsonReader) expect(kind jsontext.Kind, message string) error {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return badJSON(err)
	}
	if token.Kind() != kind {
		return errors.New(message)
	}
	return nil
}

func (r *jsonReader) end() error {
	if len(bytes.TrimLeft(r.decoder.UnreadBuffer(), " \t\r\n")) > 0 {
		return fmt.Errorf("not valid JSON: more follows the document, which ends at offset %d", r.decoder.InputOffset())
	}
	return nil
}

func (r *jsonReader) event(use func(*Document) error) (err error) {
	r.reset()
	if r.document.json, err = r.members(); err != nil {
		return err
	}
	return use(r.finish())
}

// members reads the members of an event. It adds the attributes to the builder, and returns the payload
// undecoded, as its meaning depends on members that may come after it.
func (r *jsonReader) members() (payload jsonPayload, err error) {
	if err := r.expect('{', "an event has to be a JSON object"); err != nil {
		return payload, err
	}
	for r.decoder.PeekKind() != '}' {
		value, err := r.decoder.ReadValue()
		if err != nil {
			return payload, badJSON(err)
		}
		r.name = AppendLower(r.name[:0], r.unquote(value))
		if value, err = r.decoder.ReadValue(); err != nil {
			return payload, badJSON(err)
		}
		switch string(r.name) {
		case "data":
			err = setOnce(&payload.data, value)
		case "data_base64":
			err = setOnce(&payload.base64, value)
		default:
			err = r.attribute(value)
		}
		if err != nil {
			return payload, fmt.Errorf("member %.80q: %w", r.name, err)
		}
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return payload, badJSON(err)
	}
	return payload, nil
}

func setOnce(member *jsontext.Value, value jsontext.Value) error {
	if *member != nil && !bytes.Equal(*member, value) {
		return errors.New("it occurs twice, with different values")
	}
	*member = value
	return nil
}

func (r *jsonReader) attribute(value jsontext.Value) error {
	switch value.Kind() {
	case '"':
		return r.add(r.name, r.unquote(value), ceattr.KindString)
	case 'n':
		return nil
	case 't', 'f':
		return r.add(r.name, value, ceattr.KindBoolean)
	case '0':
		return r.add(r.name, value, ceattr.KindInteger)
	default:
		compact := value.Clone()
		if err := compact.Compact(); err != nil {
			return badJSON(err)
		}
		return r.add(r.name, compact, KindJSON)
	}
}

// unquote returns the content of a string, which is valid until the next call.
// Text that is not Unicode, such as half a surrogate pair, is returned as it was written.
func (r *jsonReader) unquote(quoted jsontext.Value) []byte {
	if bytes.IndexByte(quoted, '\\') >= 0 {
		var err error
		if r.text, err = jsontext.AppendUnquote(r.text[:0], quoted); err == nil {
			return r.text
		}
	}
	return quoted[1 : len(quoted)-1]
}
