// Package runtime holds what generated code and every transport share: the
// [Event], the [Sender] and [Handler] interfaces, the [Mux] that routes events
// by type, and the errors that decide whether an event is delivered again.
//
// Transports are in the packages below it: cehttp, cemem, cenats and cekafka.
package runtime

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// Value is the typed value of an extension attribute.
type Value = ceattr.Value

// Extensions is the set of an event's extension attributes.
type Extensions = ceattr.Extensions

// Attributes is the context of an event: everything but its payload. An empty
// optional attribute is unset.
//
// SpecVersion says which version the sender used, and counts as 1.0 when empty.
// The other fields always have their 1.0 meaning.
type Attributes struct {
	ID, Source, Type, SpecVersion, Subject, DataContentType, DataSchema string

	Time       time.Time
	Extensions Extensions
}

// Event is a CloudEvent with its payload still encoded. Nil Data means that
// there is no payload.
type Event struct {
	Attributes
	Data []byte
}

const partitionKeyName = "partitionkey"

// PartitionKey returns the partitionkey extension, or "". Consumers handle
// events that share a key one at a time, in order.
func (a Attributes) PartitionKey() string {
	key, _ := a.Extensions.Get(partitionKeyName)
	return key.String()
}

// Validate checks the attributes against the CloudEvents specification. Its
// error is an [*InvalidEventError] that names the attribute at fault.
func (a Attributes) Validate() error {
	if err := a.check(); err != nil {
		return &InvalidEventError{ID: a.ID, Source: a.Source, Type: a.Type, Err: err}
	}
	return nil
}

func (a *Attributes) check() error {
	schemaKind := ceattr.KindURI
	switch a.SpecVersion {
	case "", "1.0":
		if isTypeURL(a.DataSchema) {
			schemaKind = ceattr.KindURIRef
		}
	case "0.3", "0.2":
		schemaKind = ceattr.KindURIRef
	default:
		return fmt.Errorf("specversion: %.80q is not 1.0, 0.3 or 0.2", a.SpecVersion)
	}
	for _, attribute := range [...]struct {
		name, text string
		kind       ceattr.Kind
		required   bool
	}{
		{"id", a.ID, ceattr.KindString, true},
		{"source", a.Source, ceattr.KindURIRef, true},
		{"type", a.Type, ceattr.KindString, true},
		{"subject", a.Subject, ceattr.KindString, false},
		{"dataschema", a.DataSchema, schemaKind, false},
		{"datacontenttype", a.DataContentType, ceattr.KindString, false},
	} {
		if attribute.text == "" {
			if attribute.required {
				return fmt.Errorf("%s: the attribute is required, but missing or empty", attribute.name)
			}
		} else if err := attribute.kind.Check(attribute.text); err != nil {
			return fmt.Errorf("%s: %w", attribute.name, err)
		}
	}
	if a.DataContentType != "" {
		if err := mediatype.Check(a.DataContentType); err != nil {
			return fmt.Errorf("datacontenttype: %w", err)
		}
	}
	if year := a.Time.UTC().Year(); year < 0 || year > 9999 {
		return errors.New("time: RFC 3339 has only the years 0000 to 9999")
	}
	return a.Extensions.Validate()
}

// isTypeURL recognises host/full.Name, which is no URI but which the protobuf
// event format tells senders to use as dataschema.
func isTypeURL(dataSchema string) bool {
	host, name, _ := strings.Cut(dataSchema, "/")
	return strings.Index(host, ".") > 0 && protoreflect.FullName(name).IsValid()
}
