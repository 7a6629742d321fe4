package runtime

import (
	"strconv"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// EventOption sets an attribute in a generated constructor, in place of the
// schema's template or default.
type EventOption func(*Attributes)

// WithID sets the event's id. Receivers take two events with the same source
// and id for duplicates.
func WithID(id string) EventOption { return func(a *Attributes) { a.ID = id } }

// WithSource sets the event's source, a URI-reference.
func WithSource(source string) EventOption { return func(a *Attributes) { a.Source = source } }

// WithSubject sets the event's subject.
func WithSubject(subject string) EventOption { return func(a *Attributes) { a.Subject = subject } }

// WithTime sets when the event happened.
func WithTime(t time.Time) EventOption { return func(a *Attributes) { a.Time = t } }

// WithPartitionKey sets the key within which events keep their order. An empty
// key leaves the attribute unset.
func WithPartitionKey(key string) EventOption {
	if key == "" {
		return func(a *Attributes) { a.Extensions.Delete(partitionKeyName) }
	}
	return WithExtension(partitionKeyName, key)
}

// ExtensionValue is a Go type that has a CloudEvents counterpart. For a URI or
// a URI-reference, pass a [Value] from package ceattr.
type ExtensionValue interface {
	string | bool | int | int32 | int64 | []byte | time.Time | Value
}

// WithExtension sets an extension attribute. A bad name, or an integer beyond
// 32 bits, makes the event invalid.
func WithExtension[T ExtensionValue](name string, value T) EventOption {
	var v Value
	switch value := any(value).(type) {
	case string:
		v = ceattr.String(value)
	case bool:
		v = ceattr.Boolean(value)
	case int:
		v = ceattr.Of(ceattr.KindInteger, strconv.Itoa(value))
	case int32:
		v = ceattr.Integer(value)
	case int64:
		v = ceattr.Of(ceattr.KindInteger, strconv.FormatInt(value, 10))
	case []byte:
		v = ceattr.Binary(value)
	case time.Time:
		v = ceattr.Timestamp(value)
	case Value:
		v = value
	}
	return func(a *Attributes) { a.Extensions.Set(name, v) }
}

// Encoding is a way to write a payload. Its value is the payload's content type.
type Encoding string

// The encodings that generated code writes. It reads both, whatever the schema says.
const (
	EncodingJSON     Encoding = mediatype.JSON
	EncodingProtobuf Encoding = mediatype.Protobuf
)

// WithEncoding chooses how the payload is written.
func WithEncoding(encoding Encoding) EventOption {
	return func(a *Attributes) { a.DataContentType = string(encoding) }
}

// Cause is any kind of event: an [*Event], a generated event, or their [Attributes].
type Cause interface{ attributes() Attributes }

func (a Attributes) attributes() Attributes { return a }

// CausedBy records that cause led to the new event. It sets causationid to the cause's id,
// and copies the cause's correlationid. If the cause has none, its id starts a new correlation.
func CausedBy(cause Cause) EventOption {
	parent := cause.attributes()
	if parent.AsReceived != nil {
		parent = parent.corrected()
	}
	correlation, _ := parent.Extensions.Get("correlationid")
	if correlation.String() == "" {
		correlation = ceattr.String(parent.ID)
	}
	return func(a *Attributes) {
		a.Extensions.Set("causationid", ceattr.String(parent.ID))
		a.Extensions.Set("correlationid", correlation)
	}
}

// DecodeOption changes how generated Decode and Receive functions read a payload.
type DecodeOption func(*DecodeSettings)

// DecodeSettings holds the effect of each [DecodeOption], for generated code to read.
type DecodeSettings struct {
	SkipRules           bool
	RefuseUnknownFields bool
}

// SkipPayloadRules turns the schema's protovalidate rules off, for replaying
// events that predate a rule. Attributes are still checked.
func SkipPayloadRules() DecodeOption {
	return func(o *DecodeSettings) { o.SkipRules = true }
}

// RefuseUnknownFields makes an event invalid when its payload has a field that
// the schema does not. By default such fields are skipped, so that senders can
// be upgraded first.
func RefuseUnknownFields() DecodeOption {
	return func(o *DecodeSettings) { o.RefuseUnknownFields = true }
}
