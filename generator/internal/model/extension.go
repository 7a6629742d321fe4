package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/proto/cloudevents"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// PartitionKeyName is the extension attribute that partition_key fills in.
const PartitionKeyName = "partitionkey"

var attributeKinds = map[cloudevents.AttributeType]ceattr.Kind{
	cloudevents.AttributeType_ATTRIBUTE_TYPE_UNSPECIFIED:   ceattr.KindString,
	cloudevents.AttributeType_ATTRIBUTE_TYPE_STRING:        ceattr.KindString,
	cloudevents.AttributeType_ATTRIBUTE_TYPE_BOOLEAN:       ceattr.KindBoolean,
	cloudevents.AttributeType_ATTRIBUTE_TYPE_INTEGER:       ceattr.KindInteger,
	cloudevents.AttributeType_ATTRIBUTE_TYPE_BINARY:        ceattr.KindBinary,
	cloudevents.AttributeType_ATTRIBUTE_TYPE_URI:           ceattr.KindURI,
	cloudevents.AttributeType_ATTRIBUTE_TYPE_URI_REFERENCE: ceattr.KindURIRef,
	cloudevents.AttributeType_ATTRIBUTE_TYPE_TIMESTAMP:     ceattr.KindTimestamp,
}

// readExtensions lists the file's extensions and then the event's own, which replace those of the same name.
func (r *eventReader) readExtensions(event *Event, own eventAnnotation) {
	declared := r.withoutDuplicates(r.defaults.options.GetExtensions(), r.defaults.at("extensions"))
	for _, x := range r.withoutDuplicates(own.options.GetExtensions(), own.at("extensions")) {
		if i := indexOfExtension(declared, x.options.GetName()); i >= 0 {
			declared[i] = x
		} else {
			declared = append(declared, x)
		}
	}
	for _, x := range declared {
		if extension := r.extension(event, x); extension != nil {
			event.Extensions = append(event.Extensions, extension)
		}
	}
}

func (r *eventReader) withoutDuplicates(list []*cloudevents.Extension, at site) []extensionAnnotation {
	var declared []extensionAnnotation
	for i, options := range list {
		x := extensionAnnotation{options, at.child(int32(i))}
		if indexOfExtension(declared, options.GetName()) >= 0 {
			r.fail(x.site, "extension %q is declared twice; remove one", options.GetName())
			continue
		}
		declared = append(declared, x)
	}
	return declared
}

func indexOfExtension(list []extensionAnnotation, name string) int {
	return slices.IndexFunc(list, func(x extensionAnnotation) bool { return x.options.GetName() == name })
}

func (r *eventReader) extension(event *Event, x extensionAnnotation) *Extension {
	name := x.options.GetName()
	what := fmt.Sprintf("extension %q", name)
	if err := ceattr.CheckExtensionName(name); err != nil {
		r.fail(x.at("name"), "extension %q: %v; %s", name, err, suggestExtensionName(name))
		r.template(x.at("value"), what, x.options.GetValue(), event.Payload, ceattr.KindString)
		return nil
	}
	kind, known := attributeKinds[x.options.GetType()]
	if !known {
		r.fail(x.at("type"), "extension %q: type %v is unknown to this version of the plugin; upgrade it", name, x.options.GetType())
	}
	if name == PartitionKeyName && !event.PartitionKey.IsZero() {
		if x.options.GetValue() != "" {
			r.fail(x.at("value"), "%s has a value, and so does partition_key; remove one", what)
		} else if kind != ceattr.KindString {
			r.fail(x.at("type"), "%s holds the text of partition_key; remove its type", what)
		}
	}
	return &Extension{
		Name:        name,
		Kind:        kind,
		Required:    x.options.GetRequired(),
		Value:       r.template(x.at("value"), what, x.options.GetValue(), event.Payload, kind),
		Description: x.options.GetDescription(),
		GoName:      r.goName(x.at("go_name"), x.options.GetGoName(), exported(name)),
		Position:    x.site.position(),
	}
}

func suggestExtensionName(name string) string {
	suggestion := strings.Map(func(r rune) rune {
		if ceattr.CheckExtensionName(string(r)) != nil {
			return -1
		}
		return r
	}, strings.ToLower(name))
	if ceattr.CheckExtensionName(suggestion) != nil {
		return "choose another name"
	}
	return fmt.Sprintf("call it %q", suggestion)
}
