// Package cesdk connects this runtime with github.com/cloudevents/sdk-go/v2.
//
// With it a program moves over one handler at a time, runs typed handlers where
// a platform calls for sdk-go's types, as Cloud Functions does, and reaches the
// transports that only sdk-go has, such as MQTT, AMQP and Pub/Sub.
package cesdk

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// ToSDK converts e to an sdk-go event of version 1.0, which shares its payload.
// It refuses and corrects events as [runtime.Sendable] does.
func ToSDK(e *runtime.Event) (event.Event, error) {
	if e == nil {
		return event.Event{}, runtime.ErrNilEvent
	}
	e, err := runtime.Sendable(e)
	if err != nil {
		return event.Event{}, err
	}
	// The fields are set directly, as sdk-go's setters trim spaces and rewrite URIs,
	// which would change the identity of the event.
	attributes := &event.EventContextV1{ID: e.ID, Source: exactRef(e.Source), Type: e.Type}
	if strings.TrimSpace(e.Subject) != "" { // sdk-go refuses a blank one.
		attributes.Subject = new(e.Subject)
	}
	out := event.Event{Context: attributes}
	out.SetTime(e.Time)
	out.SetDataContentType(e.DataContentType)
	fields, err := runtime.AppendFields(nil, &e.Attributes, format.V1.Name)
	if err != nil {
		return event.Event{}, err
	}
	for _, field := range fields {
		if field.Name == format.V1.SchemaName {
			out.SetDataSchema(field.Value.String())
		} else if format.V1.IsExtension(field.Name) {
			out.SetExtension(field.Name, nativeValue(field.Value))
		}
	}
	out.DataEncoded = e.Data
	out.DataBase64 = e.Data != nil && !survivesAsText(&out, e.Data)
	if err := out.Validate(); err != nil {
		err = fmt.Errorf("sdk-go refuses it: %w", err)
		return event.Event{}, &runtime.InvalidEventError{ID: e.ID, Source: e.Source, Type: e.Type, Err: err}
	}
	return out, nil
}

// exactRef returns a reference whose String method gives exactly text. If net/url
// would rewrite text, the reference holds it unparsed.
func exactRef(text string) types.URIRef {
	if ref := parseExact(text); ref != nil {
		return *ref
	}
	return types.URIRef{URL: url.URL{Opaque: text}}
}

// parseExact returns nil if net/url would refuse or rewrite text.
func parseExact(text string) *types.URIRef {
	if ref := types.ParseURIRef(text); ref != nil && ref.String() == text {
		return ref
	}
	return nil
}

// survivesAsText reports whether sdk-go can write data in a JSON event without base64. It
// cannot for a type such as application/vnd.x+json, whose JSON it would put in a string.
func survivesAsText(e *event.Event, data []byte) bool {
	if mediatype.IsJSON(e.DataContentType()) {
		known := e.DataMediaType() == event.ApplicationJSON || e.DataMediaType() == event.TextJSON
		return known && jsontext.Value(data).IsValid()
	}
	return mediatype.IsText(e.DataContentType()) && utf8.Valid(data)
}

// nativeValue returns a valid value as the Go type that sdk-go has for its kind.
func nativeValue(value runtime.Value) (native any) {
	switch text := value.String(); value.Kind() {
	case ceattr.KindBoolean:
		native, _ = value.Boolean()
	case ceattr.KindInteger:
		native, _ = value.Integer()
	case ceattr.KindBinary:
		native, _ = value.Binary()
	case ceattr.KindTimestamp:
		native, _ = value.Timestamp()
	default:
		// A URI stays a string if net/url would rewrite it.
		switch ref := parseExact(text); {
		case ref != nil && value.Kind() == ceattr.KindURI:
			return types.URI{URL: ref.URL}
		case ref != nil && value.Kind() == ceattr.KindURIRef:
			return *ref
		}
		return text
	}
	return native
}

// FromSDK converts an sdk-go event, and accepts what a receiver would. The two share
// their payload. Its error is a [*runtime.InvalidEventError] with Received set.
func FromSDK(in event.Event) (*runtime.Event, error) {
	e := &runtime.Event{Data: in.DataEncoded}
	if err := fill(e, in); err != nil {
		return nil, &runtime.InvalidEventError{ID: e.ID, Source: e.Source, Type: e.Type, Received: true, Err: err}
	}
	return e, nil
}

func fill(e *runtime.Event, in event.Event) (err error) {
	if in.Context == nil {
		return errors.New("specversion: the event has no attributes")
	}
	e.ID, e.Source, e.Type = in.ID(), in.Source(), in.Type()
	if len(in.FieldErrors) > 0 {
		return event.ValidationError(in.FieldErrors)
	}
	v, err := format.VersionNamed(in.SpecVersion())
	if err != nil {
		return err
	}
	text := func(name, value string) runtime.Field { return runtime.Field{Name: name, Value: ceattr.String(value)} }
	fields := []runtime.Field{
		text("specversion", v.Name), text("id", in.ID()), text("source", in.Source()), text("type", in.Type()),
		text("subject", in.Subject()), text(v.ContentTypeName, in.DataContentType()), text(v.SchemaName, in.DataSchema()),
	}
	if !in.Time().IsZero() {
		fields = append(fields, text("time", in.Time().Format(time.RFC3339Nano)))
	}
	for name, native := range in.Extensions() {
		if native == nil {
			continue
		}
		value, err := typedValue(native)
		if err != nil {
			return fmt.Errorf("extension %.80q: %w", name, err)
		}
		fields = append(fields, runtime.Field{Name: string(format.AppendLower(nil, name)), Value: value})
	}
	// In 0.3, sdk-go can leave the payload in base64 until it is asked for a value.
	if e.Data != nil && !in.DataBase64 && strings.EqualFold(in.DeprecatedDataContentEncoding(), event.Base64) {
		if e.Data, err = base64.StdEncoding.DecodeString(strings.Trim(string(e.Data), `"`)); err != nil {
			return fmt.Errorf("data: datacontentencoding says base64: %w", err)
		}
	}
	return runtime.ReadFields(&e.Attributes, fields)
}

func typedValue(native any) (runtime.Value, error) {
	native, err := types.Validate(native)
	if err != nil {
		return runtime.Value{}, err
	}
	kind := ceattr.KindString
	switch native.(type) {
	case bool:
		kind = ceattr.KindBoolean
	case int32:
		kind = ceattr.KindInteger
	case []byte:
		kind = ceattr.KindBinary
	case types.Timestamp:
		kind = ceattr.KindTimestamp
	case types.URIRef:
		kind = ceattr.KindURIRef
	case types.URI:
		kind = ceattr.KindURI
	}
	text, err := types.Format(native)
	if kind == ceattr.KindURI && kind.Check(text) != nil {
		kind = ceattr.KindURIRef // sdk-go takes every url.URL for a URI, relative or not.
	}
	return ceattr.Of(kind, text), err
}
