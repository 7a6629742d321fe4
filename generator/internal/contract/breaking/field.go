package breaking

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// widenings are the changes of type, as {from, to}, after which old values still read the same in JSON and in binary.
var widenings = map[[2]protoreflect.Kind]bool{
	{protoreflect.Int32Kind, protoreflect.Int64Kind}:   true,
	{protoreflect.Uint32Kind, protoreflect.Int64Kind}:  true,
	{protoreflect.Uint32Kind, protoreflect.Uint64Kind}: true,
	{protoreflect.Sint32Kind, protoreflect.Sint64Kind}: true,
}

// compareField compares the two versions of one field, and all that is below it.
func (c *comparison) compareField(old, now *protogen.Field, rulesApply bool) {
	if shape(old) != shape(now) {
		c.reportAt(now.Desc, fieldCardinality, bothSides, "changed from %s to %s", shape(old), shape(now))
		return
	}
	before, after := c.before.rules.Field(old), c.after.rules.Field(now)
	breaks := brokenByTypeChange(before.Element().Field, after.Element().Field)
	if before.Keys != nil {
		breaks |= brokenByTypeChange(before.Keys.Field, after.Keys.Field)
	}
	c.reportAt(now.Desc, fieldRetyped, breaks, "changed type from %s to %s", typeName(old), typeName(now))
	if breaks == bothSides {
		return
	}
	// A wider or narrower integer breaks only one side, so the other side still has to be checked.
	oldItem, newItem := before.Element(), after.Element()
	explained := breaks
	switch oldItem.Type {
	case constraint.Message:
		innerRulesApply := rulesApply && !oldItem.Ignored && !newItem.Ignored
		c.compareMessage(messagePair{old: oldItem.Field.Message, now: newItem.Field.Message, rulesApply: innerRulesApply})
	case constraint.Enum:
		found := c.compareEnum(old, now, rulesApply)
		if slices.Equal(before.Written, after.Written) { // If the rules changed too, they get a finding of their own.
			explained |= found
		}
	}
	if !before.HasSameRules(after) {
		c.compareAllowed(old, now, rulesApply, explained)
	}
}

// compareAllowed compares what two versions of a field allow, and what its absence means.
// explained has the sides for which a change of its type or enum was already reported.
func (c *comparison) compareAllowed(old, now *protogen.Field, rulesApply bool, explained Side) {
	before, after := c.before.rules.Field(old), c.after.rules.Field(now)
	oldMayOmit, newMayOmit := c.before.mayBeAbsent(old, rulesApply), c.after.mayBeAbsent(now, rulesApply)
	refused := sides(oldMayOmit && !newMayOmit, newMayOmit && !oldMayOmit)
	if old.Desc.Cardinality() != now.Desc.Cardinality() {
		c.reportAt(now.Desc, fieldCardinality, refused, "changed from %v to %v", old.Desc.Cardinality(), now.Desc.Cardinality())
		refused = 0
	}
	if before.Items == nil && old.Message == nil && old.Desc.Default().String() != now.Desc.Default().String() {
		c.reportAt(now.Desc, fieldDefaultChanged, sides(oldMayOmit, newMayOmit),
			"changed default from %q to %q", constraint.Default(old), constraint.Default(now))
	}
	if rulesApply {
		if explained&NewReceivers == 0 && !accepts(after, before) {
			refused |= NewReceivers
		}
		if explained&OldReceivers == 0 && !accepts(before, after) {
			refused |= OldReceivers
		}
		c.reportRules(old, now, refused)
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

// brokenByTypeChange returns the sides that a change in the type of one value breaks.
func brokenByTypeChange(old, now *protogen.Field) Side {
	from, to := old.Desc.Kind(), now.Desc.Kind()
	switch {
	case from != to:
		return sides(!widenings[[2]protoreflect.Kind{from, to}], !widenings[[2]protoreflect.Kind{to, from}])
	case old.Message != nil && !areComparable(old.Message.Desc, now.Message.Desc):
		return bothSides
	case old.Enum != nil && !areComparable(old.Enum.Desc, now.Enum.Desc):
		return bothSides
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
	onlySenderExemptsEmptyItems := sender.Items != nil && sent.ZeroIgnored && !got.ZeroIgnored
	if got.Type == constraint.Message && (sent.Ignored || onlySenderExemptsEmptyItems) && !got.Ignored && got.ContainsRules() {
		return false
	}
	return sender.Within(receiver)
}

// reportRules reports a change of a field's rules, and quotes both versions.
func (c *comparison) reportRules(old, now *protogen.Field, breaks Side) {
	before, after := c.before.written(old), c.after.written(now)
	switch {
	case old.Desc.HasPresence() != now.Desc.HasPresence():
		before, after = presence(old)+before, presence(now)+after
	case before == after:
		after = "the same text, which now has another meaning"
	}
	c.reportAt(now.Desc, ruleForSide[breaks], breaks, "has its rules %s: was %s; is now %s", changeVerb(breaks), before, after)
}

// changeVerb returns "tightened", "loosened" or "changed".
func changeVerb(breaks Side) string { return strings.TrimPrefix(ruleForSide[breaks].ID, "rules-") }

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
