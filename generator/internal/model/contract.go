package model

import (
	"google.golang.org/protobuf/reflect/protoreflect"
)

// IsDeprecated reports whether a declaration is marked as deprecated.
func IsDeprecated(d protoreflect.Descriptor) bool {
	options, ok := d.Options().(interface{ GetDeprecated() bool })
	return ok && options.GetDeprecated()
}

// Types returns the type and the aliases: every name that receivers accept.
func (e *Event) Types() []string { return append([]string{e.Type}, e.Aliases...) }

// Key returns the template of the partition key, whichever option gives it.
func (e *Event) Key() Template {
	for _, x := range e.Extensions {
		if x.Name == PartitionKeyName && !x.Value.IsZero() {
			return x.Value
		}
	}
	return e.PartitionKey
}

// AllExtensions returns the declared extensions and those that selector and partition_key fill in.
func (e *Event) AllExtensions() []*Extension {
	extensions := e.Extensions
	if e.SelectorExtension != nil {
		extensions = append([]*Extension{e.SelectorExtension}, extensions...)
	}
	if e.PartitionKey.IsZero() {
		return extensions
	}
	key := Extension{Name: PartitionKeyName, Description: "Events that share a key are handled in order."}
	var all []*Extension
	for _, x := range extensions {
		if x.Name == PartitionKeyName {
			key = *x
		} else {
			all = append(all, x)
		}
	}
	key.Value = e.PartitionKey
	return append(all, &key)
}
