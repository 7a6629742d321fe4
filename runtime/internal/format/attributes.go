package format

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

const (
	// MaxExtensions is the most extension attributes that an event can have.
	MaxExtensions = 1000
	// MaxFields is where a reader stops collecting an event's attributes.
	MaxFields = MaxExtensions + coreCount
)

// ErrTooManyAttributes is the cause when an event is past [MaxExtensions].
var ErrTooManyAttributes = fmt.Errorf("the event has more than %d extension attributes", MaxExtensions)

// Attributes has the fields of runtime.Attributes, so each converts to the other.
type Attributes struct {
	ID, Source, Type, SpecVersion, Subject, DataContentType, DataSchema string

	Time       time.Time
	Extensions ceattr.Extensions
}

// RFC 3339 has the years 0000 to 9999.
const firstSecond, lastSecond = -62167219200, 253402300799

// Check applies the rules of the event's own version. Its error names the attribute at fault.
func (a *Attributes) Check() error {
	v, err := VersionNamed(a.SpecVersion)
	if err != nil {
		return err
	}
	switch {
	case a.ID == "":
		return missing("id")
	case a.Source == "":
		return missing("source")
	case a.Type == "":
		return missing("type")
	}
	if err := ceattr.KindString.Check(a.ID); err != nil {
		return fmt.Errorf("id: %w", err)
	}
	if err := ceattr.KindURIRef.Check(a.Source); err != nil {
		return fmt.Errorf("source: %w", err)
	}
	if err := ceattr.KindString.Check(a.Type); err != nil {
		return fmt.Errorf("type: %w", err)
	}
	if err := ceattr.KindString.Check(a.Subject); err != nil {
		return fmt.Errorf("subject: %w", err)
	}
	if err := v.checkSchema(a.DataSchema); err != nil {
		return fmt.Errorf("%s: %w", v.SchemaName, err)
	}
	if err := checkContentType(a.DataContentType); err != nil {
		return fmt.Errorf("%s: %w", v.ContentTypeName, err)
	}
	if second := a.Time.Unix(); second < firstSecond || second > lastSecond {
		return errors.New("time: RFC 3339 has only the years 0000 to 9999")
	}
	return v.checkExtensions(a.Extensions)
}

func missing(name string) error {
	return fmt.Errorf("%s: the attribute is required, but missing or empty", name)
}

func (v *Version) checkSchema(schema string) error {
	if schema == "" {
		return nil
	}
	if isTypeURL(schema) {
		return ceattr.KindURIRef.Check(schema)
	}
	return v.schemaKind.Check(schema)
}

// isTypeURL recognises host/full.Name, which is no URI but which the protobuf
// event format tells senders to use as dataschema.
func isTypeURL(schema string) bool {
	host, name, _ := strings.Cut(schema, "/")
	return strings.Index(host, ".") > 0 && !strings.ContainsAny(host, ":@") && protoreflect.FullName(name).IsValid()
}

func checkContentType(contentType string) error {
	if contentType == "" || contentType == mediatype.JSON || contentType == mediatype.Protobuf {
		return nil
	}
	if err := ceattr.KindString.Check(contentType); err != nil {
		return err
	}
	return mediatype.Check(contentType)
}

func (v *Version) checkExtensions(extensions ceattr.Extensions) error {
	if extensions.Len() > MaxExtensions {
		return ErrTooManyAttributes
	}
	for name, value := range extensions.All() {
		err := v.checkExtensionName(name)
		if err == nil {
			err = value.Validate()
		}
		if err != nil {
			return fmt.Errorf("extension %.80q: %w", name, err)
		}
	}
	return nil
}

func (v *Version) checkExtensionName(name string) error {
	// A name that only 1.0 reserves is free in the versions before it.
	if v != V1 && !V1.IsExtension(name) && v.IsExtension(name) && name != "subject" {
		return nil
	}
	if err := ceattr.CheckExtensionName(name); err != nil {
		return err
	}
	if !v.allowsStart(name) {
		return fmt.Errorf("in version %s a name has to start with a letter", v.Name)
	}
	return nil
}
