package breaking

import (
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceimpl/codec"
)

// When a receiver does not know a JSON key or an enum name, it tries again while ignoring case and separators.
// It can therefore mistake a name that only the other version has for one of its own.

// mistakenKeys reports each field that only one version has, if the other reads its JSON key as another field.
func (c *comparison) mistakenKeys(pair messagePair, before, after fieldSet, others counterparts) {
	oldNames, newNames := codec.LooseFieldNames(pair.old.Desc), codec.LooseFieldNames(pair.now.Desc)
	isUnknownTo := func(receiver fieldSet, field *protogen.Field) bool {
		return others[field] == nil && receiver.byKey[field.Desc.JSONName()] == nil
	}
	for _, added := range pair.now.Fields {
		key := added.Desc.JSONName()
		if taken, ok := oldNames.Find([]byte(key)); ok && isUnknownTo(before, added) {
			c.reportAt(added.Desc, nameMistaken, OldReceivers,
				"is new, and old receivers read its JSON key %q as the field %s", key, taken.Name())
		}
	}
	for _, removed := range pair.old.Fields {
		key := removed.Desc.JSONName()
		if taken, ok := newNames.Find([]byte(key)); ok && isUnknownTo(after, removed) {
			c.reportAt(taken, nameMistaken, NewReceivers, "would receive the JSON key %q of the removed field %s", key, removed.Desc.Name())
		}
	}
}

// mistakenValues reports each new enum value whose name old receivers read as another value.
// A removed value needs no check: its name has to be reserved, and a reserved name matches nothing.
func (c *comparison) mistakenValues(old, now protoreflect.EnumDescriptor) {
	oldNames := codec.LooseEnumNames(old)
	for _, value := range sentValues(now) {
		if taken, ok := oldNames.Find([]byte(value.Name())); ok && isNewValue(value, old) {
			c.reportAt(value, nameMistaken, OldReceivers, "is new, and from JSON old receivers read its name as %s", taken.Name())
		}
	}
}
