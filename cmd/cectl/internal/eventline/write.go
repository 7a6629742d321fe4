// Package eventline writes events as the lines that tail prints, and reads them back.
//
// A line is the JSON event format, with one addition: under a protobuf content
// type, a "data" member that is an object is the payload as protobuf JSON. A payload
// is only written that way if the schema can restore all of it.
package eventline

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/transcode"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// tolerant leaves it to the runtime to judge what producers really send.
var tolerant = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Line is an event as compact JSON.
type Line struct {
	JSON []byte
	// NotDecoded says why a protobuf payload of the schema was left in base64, if it was.
	NotDecoded error
}

// Writer writes lines. It keeps them in one buffer, so that a long run makes little garbage.
type Writer struct {
	// Schema decodes protobuf payloads. It may be nil.
	Schema *generator.Schema

	lines, payload []byte
}

// Reset lets the writer reuse the memory of the lines that it has returned.
func (w *Writer) Reset() { w.lines = w.lines[:0] }

// Write returns the line for an event.
func (w *Writer) Write(e *runtime.Event) (Line, error) {
	var line Line
	var data []byte
	switch {
	case e.DataContentType == "" && isObject(e.Data) && jsontext.Value(e.Data).IsValid():
		data = e.Data // In the JSON event format, JSON needs no content type.
	case w.Schema != nil && e.Data != nil && runtime.EncodingOf(e.DataContentType) == runtime.EncodingProtobuf:
		data, line.NotDecoded = w.restorableJSON(e)
	}

	envelope := *e
	if data != nil {
		envelope.Data = nil
	}
	text, err := envelope.MarshalJSON()
	if err != nil {
		return Line{}, err
	}
	if data != nil {
		start := len(w.lines)
		w.lines = append(w.lines, text[:len(text)-len("}")]...)
		w.lines = append(append(append(w.lines, `,"data":`...), data...), '}')
		text = slices.Clip(w.lines[start:])
	}
	if bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		err = (*jsontext.Value)(&text).Compact()
	}
	line.JSON = text
	return line, err
}

// restorableJSON returns a protobuf payload as JSON, unless that would lose some of it.
func (w *Writer) restorableJSON(e *runtime.Event) ([]byte, error) {
	if eventType := w.Schema.Match(e); eventType != nil {
		if text, ok := transcode.AppendJSON(w.payload[:0], eventType.Payload, e.Data); ok {
			w.payload = text
			return text, nil
		}
	}
	text, ignored, err := PayloadJSON(e, w.Schema)
	switch {
	case err != nil:
		return nil, err
	case len(ignored) > 0:
		return nil, fmt.Errorf("it has fields that the schema lacks: %s", strings.Join(ignored, ", "))
	case len(e.Data) > 0 && e.Data[0] == 0: // Protobuf itself cannot start with a zero byte.
		return nil, errors.New("it has a Schema Registry frame, which JSON cannot keep")
	case !isObject(text):
		return nil, errors.New("its JSON form is not an object")
	}
	return text, nil
}

// PayloadJSON decodes an event's payload to JSON, and lists the fields that the schema lacks.
func PayloadJSON(e *runtime.Event, schema *generator.Schema) (text []byte, ignored []string, err error) {
	eventType, err := TypeOf(e, schema)
	if err != nil {
		return nil, nil, err
	}
	payload, ignored, err := eventType.ReadPayload(e)
	if err != nil {
		return nil, nil, err
	}
	text, err = eventType.PayloadJSON(payload)
	if len(ignored) == 0 && bytes.Contains(text, []byte(`"@type"`)) {
		ignored = unknownInAny(payload)
	}
	return text, ignored, err
}

// unknownInAny finds unknown fields in the content of an Any. Decoding leaves that as
// bytes, so it does not report them, and JSON would drop them.
func unknownInAny(payload proto.Message) (paths []string) {
	_ = protorange.Range(payload.ProtoReflect(), func(values protopath.Values) error {
		if values.Index(-1).Step.Kind() == protopath.UnknownAccessStep {
			paths = append(paths, strings.TrimPrefix(values.Path[1:].String(), "."))
		}
		return nil
	})
	return paths
}

func isObject(text []byte) bool { return jsontext.Value(text).Kind() == '{' }
