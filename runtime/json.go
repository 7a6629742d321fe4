package runtime

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/lenient"
)

// MarshalJSON writes e in the JSON event format of its own version. It refuses and corrects
// events as [Sendable] does. If version 0.2 cannot carry the payload in JSON, it writes 1.0.
func (e Event) MarshalJSON() ([]byte, error) {
	valid, err := Sendable(&e)
	if err != nil {
		return nil, err
	}
	text, err := valid.writeJSON(valid.SpecVersion)
	if errors.Is(err, format.ErrPayloadUnsupported) {
		return valid.writeJSON(format.V1.Name)
	}
	return text, err
}

func (e *Event) writeJSON(specVersion string) ([]byte, error) {
	v, err := format.VersionNamed(specVersion)
	if err != nil {
		return nil, err
	}
	fields, err := AppendFields(make([]Field, 0, format.UsualFields), &e.Attributes, v.Name)
	if err != nil {
		return nil, err
	}
	return format.JSON.Write(v, fields, e.DataSchema, e.Data)
}

// UnmarshalJSON reads an event of any version in the JSON event format, as a
// receiver would. As is usual with encoding/json, null leaves e as it is.
func (e *Event) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	var read Event
	err := format.JSON.Read(text, func(d *format.Document) error {
		err := ReadFields(&read.Attributes, d.Fields)
		if err == nil {
			read.Data, read.DataContentType, err = lenient.Payload(d, read.DataContentType)
		}
		return err
	})
	if err != nil {
		return read.invalid(err, true)
	}
	*e = read
	return nil
}

// String describes e on one line, for people to read. It shows the start of the
// payload, and works for invalid events too.
func (e Event) String() string {
	const shownBytes = 256
	var line strings.Builder
	fmt.Fprintf(&line, "Event{type=%q source=%q id=%q", e.Type, e.Source, e.ID)
	for _, attribute := range [...][2]string{
		{"specversion", e.SpecVersion}, {"subject", e.Subject},
		{"datacontenttype", e.DataContentType}, {"dataschema", e.DataSchema},
	} {
		if attribute[1] != "" {
			fmt.Fprintf(&line, " %s=%q", attribute[0], attribute[1])
		}
	}
	if !e.Time.IsZero() {
		fmt.Fprintf(&line, " time=%s", e.Time.Format(time.RFC3339Nano))
	}
	if e.Extensions.Len() > 0 {
		fmt.Fprintf(&line, " extensions=%v", e.Extensions)
	}
	if e.Data != nil {
		fmt.Fprintf(&line, " data=%#q", e.Data[:min(len(e.Data), shownBytes)])
	}
	if len(e.Data) > shownBytes {
		fmt.Fprintf(&line, "... (%d bytes)", len(e.Data))
	}
	return line.String() + "}"
}
