package breaking

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// widenings are the changes of type after which old values still read the same in both encodings.
var widenings = map[[2]protoreflect.Kind]bool{
	{protoreflect.Int32Kind, protoreflect.Int64Kind}:   true,
	{protoreflect.Uint32Kind, protoreflect.Int64Kind}:  true,
	{protoreflect.Uint32Kind, protoreflect.Uint64Kind}: true,
	{protoreflect.Sint32Kind, protoreflect.Sint64Kind}: true,
}

// field compares the two versions of one field, and all that is below it.
func (c *comparison) field(old, now *protogen.Field, rulesApply bool) {
	if shape(old) != shape(now) {
		c.reportAt(now.Desc, fieldCardinality, both, "changed from %s to %s", shape(old), shape(now))
		return
	}
	before, after := c.before.rules.Field(old), c.after.rules.Field(now)
	breaks := retyped(before.Element().Field, after.Element().Field)
	if before.Keys != nil {
		breaks |= retyped(before.Keys.Field, after.Keys.Field)
	}
	c.reportAt(now.Desc, fieldRetyped, breaks, "changed type from %s to %s", typeName(old), typeName(now))
	if breaks == both {
		return
	}
	// A wider or narrower integer breaks only one side, so the other side still has to be checked.
	oldItem, newItem, explained := before.Element(), after.Element(), breaks
	switch oldItem.Type {
	case constraint.Message:
		c.message(messagePair{oldItem.Field.Message, newItem.Field.Message, rulesApply && !oldItem.Ignored && !newItem.Ignored})
	case constraint.Enum:
		if found := c.enum(old, now, rulesApply); slices.Equal(before.Written, after.Written) {
			explained |= found
		}
	}
	if !before.Alike(after) {
		c.allowed(old, now, rulesApply, explained)
	}
}

// allowed compares what two versions of a field allow, and what its absence means.
// explained has the sides for which a change of its type or enum was already reported.
func (c *comparison) allowed(old, now *protogen.Field, rulesApply bool, explained Side) {
	before, after := c.before.rules.Field(old), c.after.rules.Field(now)
	oldMayOmit, newMayOmit := c.before.mayBeAbsent(old, rulesApply), c.after.mayBeAbsent(now, rulesApply)
	refused := sides(oldMayOmit && !newMayOmit, newMayOmit && !oldMayOmit)
	if old.Desc.Cardinality() != now.Desc.Cardinality() {
		c.reportAt(now.Desc, fieldCardinality, refused, "changed from %v to %v", old.Desc.Cardinality(), now.Desc.Cardinality())
		refused = 0
	}
	if before.Items == nil && old.Message == nil && old.Desc.Default().String() != now.Desc.Default().String() {
		c.reportAt(now.Desc, fieldDefaultChanged, sides(oldMayOmit, newMayOmit), "changed default from %q to %q", constraint.Default(old), constraint.Default(now))
	}
	if rulesApply {
		refused |= sides(explained&NewReceivers == 0 && !accepts(after, before), explained&OldReceivers == 0 && !accepts(before, after))
		c.rules(old, now, refused)
	}
}

func shape(field *protogen.Field) string {
	switch {
	case field.Desc.IsMap():
		return "a map"
	case field.Desc.IsList():
		return "repeated"
	}
	return "singular"
}

// retyped returns the sides that a change in the type of one value breaks.
func retyped(old, now *protogen.Field) Side {
	from, to := old.Desc.Kind(), now.Desc.Kind()
	switch {
	case from != to:
		return sides(!widenings[[2]protoreflect.Kind{from, to}], !widenings[[2]protoreflect.Kind{to, from}])
	case old.Message != nil && !sameForm(old.Message.Desc, now.Message.Desc), old.Enum != nil && !sameForm(old.Enum.Desc, now.Enum.Desc):
		return both
	}
	return 0
}

func typeName(field *protogen.Field) string {
	if field.Desc.Kind() == protoreflect.GroupKind {
		return "delimited " + constraint.TypeName(field)
	}
	return constraint.TypeName(field)
}

// accepts reports whether a receiver takes every value that a sender's rules allow.
func accepts(receiver, sender *constraint.Value) bool {
	got, sent := receiver.Element(), sender.Element()
	// The rules inside a message are compared with that message. This field only decides whether they apply.
	exempt := sent.Ignored || sender.Items != nil && sent.ZeroIgnored && !got.ZeroIgnored
	if got.Type == constraint.Message && exempt && !got.Ignored && got.ContainsRules() {
		return false
	}
	return sender.Within(receiver)
}

func (c *comparison) rules(old, now *protogen.Field, breaks Side) {
	before, after := c.before.written(old), c.after.written(now)
	switch {
	case old.Desc.HasPresence() != now.Desc.HasPresence():
		before, after = presence(old)+before, presence(now)+after
	case before == after:
		after = "the same text, which now has another meaning"
	}
	c.reportAt(now.Desc, rulesRule[breaks], breaks, "has its rules %s: was %s; is now %s", verb(breaks), before, after)
}

func verb(breaks Side) string { return strings.TrimPrefix(rulesRule[breaks].ID, "rules-") }

func presence(field *protogen.Field) string {
	if field.Desc.HasPresence() {
		return "optional with "
	}
	return "not optional with "
}

// written returns the rules of a field as text for a finding.
func (v *version) written(field *protogen.Field) string {
	rules := v.rules.Field(field).Written
	if field.Desc.Cardinality() == protoreflect.Required {
		rules = slices.Concat([]string{"the label required"}, rules)
	}
	if len(rules) == 0 {
		return "no rule"
	}
	return strings.Join(rules, ", ")
}
