package runtime

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// MarshalJSON validates e and writes it in the JSON event format of its own
// version. The few payloads that 0.2 cannot carry in JSON make it a 1.0 event.
func (e Event) MarshalJSON() ([]byte, error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	version, err := format.VersionNamed(e.SpecVersion)
	if err != nil {
		return nil, err
	}
	attributes := (*format.Attributes)(&e.Attributes)
	text, err := format.JSON.Append(nil, version, attributes, e.Data)
	if errors.Is(err, format.ErrPayloadUnfit) {
		return format.JSON.Append(nil, format.V1, attributes, e.Data)
	}
	return text, err
}

// UnmarshalJSON reads and validates an event of any version in the JSON event
// format. As is usual with encoding/json, null leaves e as it is.
func (e *Event) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	read, err := format.JSON.Read(text)
	if err != nil {
		return &InvalidEventError{ID: read.ID, Source: read.Source, Type: read.Type, Received: true, Err: err}
	}
	*e = Event{Attributes: Attributes(read.Attributes), Data: read.Data}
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
