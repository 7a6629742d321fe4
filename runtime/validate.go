package runtime

import (
	"errors"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// Validate checks the attributes against the CloudEvents specification. Its
// error is an [*InvalidEventError] that names the attribute at fault.
//
// Receivers accept more than the specification allows, so a received event can
// fail this check. It can still be sent on: see [Sendable].
func (a Attributes) Validate() error {
	if err := a.check(); err != nil {
		return a.invalid(err, false)
	}
	return nil
}

func (a *Attributes) invalid(cause error, received bool) error {
	return &InvalidEventError{ID: a.ID, Source: a.Source, Type: a.Type, Received: received, Err: cause}
}

// check applies the rules of the event's own version.
func (a *Attributes) check() error {
	v, err := format.VersionNamed(a.SpecVersion)
	if err != nil {
		return err
	}
	if err := a.checkReadable(); err != nil {
		return err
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
	if err := v.CheckSchema(a.DataSchema); err != nil {
		return fmt.Errorf("%s: %w", v.SchemaName, err)
	}
	if err := checkContentType(a.DataContentType); err != nil {
		return fmt.Errorf("%s: %w", v.ContentTypeName, err)
	}
	if !format.CanWriteTime(a.Time) {
		return errors.New("time: the year has to be between 0000 and 9999, as RFC 3339 allows no others")
	}
	for name, value := range a.Extensions.All() {
		err := v.CheckExtensionName(name)
		if err == nil {
			err = value.Validate()
		}
		if err != nil {
			return fmt.Errorf("extension %.80q: %w", name, err)
		}
	}
	return nil
}

// checkReadable applies the few rules that receivers enforce too.
func (a *Attributes) checkReadable() error {
	switch {
	case a.ID == "":
		return format.Missing("id")
	case a.Source == "":
		return format.Missing("source")
	case a.Type == "":
		return format.Missing("type")
	case a.Extensions.Len() > format.MaxExtensions:
		return format.ErrTooManyAttributes
	}
	return nil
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
