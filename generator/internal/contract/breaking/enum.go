package breaking

import (
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// enum compares the enums of a field, and returns the sides for which that already explains why the rules refuse a value.
func (c *comparison) enum(oldField, field *protogen.Field, ruled bool) (explained Side) {
	before, after := c.before.rules.Field(oldField).Element(), c.after.rules.Field(field).Element()
	old, now := before.Field.Enum.Desc, after.Field.Enum.Desc
	for _, value := range written(old) {
		byName, byNumber := now.Values().ByName(value.Name()), now.Values().ByNumber(value.Number())
		switch {
		case byName != nil && byName.Number() != value.Number():
			c.reportAt(byName, enumValueRenumbered, both, "changed number from %d to %d", value.Number(), byName.Number())
			explained = both
		case byNumber != nil:
			known := old.Values().ByName(byNumber.Name())
			if known == nil || known.Number() == value.Number() { // Otherwise it is reported as renumbered.
				c.reportAt(byNumber, enumValueRenamed, sides(byName == nil, known == nil), "was called %s, and JSON carries the name", value.Name())
			}
		default:
			if missing := unreserved(now.ReservedRanges().Has(value.Number()), now.ReservedNames().Has(value.Name())); missing != "" {
				c.reportAt(now, enumValueRemoved, NewReceivers, "lost value %s = %d without reserving its %s", value.Name(), value.Number(), missing)
				explained |= NewReceivers
			} else if ruled && refusesUnknown(after, before, value) {
				c.reportAt(field.Desc, enumValueRemoved, NewReceivers, "refuses the removed value %s (%s)", value.Name(), c.after.written(field))
				explained |= NewReceivers
			}
		}
	}
	added := 0
	for _, value := range written(now) {
		if old.Values().ByName(value.Name()) != nil || old.Values().ByNumber(value.Number()) != nil {
			continue
		}
		c.reuse(value, old.ReservedRanges().Has(value.Number()), old.ReservedNames().Has(value.Name()))
		if !ruled || !after.Accepts(protoreflect.ValueOf(value.Number())) {
			continue
		}
		added++
		if refusesUnknown(before, after, value) {
			c.reportAt(value, enumValueRefused, OldReceivers, "is new, and the old rules of %s refuse it: they have defined_only or a list of values", field.Desc.FullName())
			explained |= OldReceivers
		} else if rule := c.before.misjudgesUnknown(oldField, added); rule != "" {
			c.reportAt(value, enumValueRefused, OldReceivers, "is new, and from JSON old receivers read every unknown name of %s as one negative number, which can break the rule %s", field.Desc.FullName(), rule)
		}
	}
	return explained
}

// misjudgesUnknown returns a rule that needs the true numbers of count values that the version does not define, or nothing.
func (v *version) misjudgesUnknown(field *protogen.Field, count int) string {
	if rule := v.schema.Rules.ExpressionUsing(validation.Orders, field); rule != "" || count < 2 {
		return rule
	}
	if v.rules.Field(field).Unique {
		return "unique"
	}
	return v.schema.Rules.ExpressionUsing(validation.Equates, field)
}

// written returns the values whose names senders write: of several with one number, the first.
func written(enum protoreflect.EnumDescriptor) []protoreflect.EnumValueDescriptor {
	var values []protoreflect.EnumValueDescriptor
	for i := range enum.Values().Len() {
		if value := enum.Values().Get(i); enum.Values().ByNumber(value.Number()) == value {
			values = append(values, value)
		}
	}
	return values
}

// refusesUnknown reports whether a sender can send a value that the receiver neither defines nor tolerates.
func refusesUnknown(receiver, sender *constraint.Value, value protoreflect.EnumValueDescriptor) bool {
	// In binary the number arrives. From JSON, an unknown name becomes a number that the enum does not define.
	undefined := protoreflect.EnumNumber(-1)
	for receiver.Field.Enum.Desc.Values().ByNumber(undefined) != nil {
		undefined--
	}
	number := protoreflect.ValueOf(value.Number())
	return sender.Accepts(number) && (!receiver.Accepts(number) || !receiver.Accepts(protoreflect.ValueOf(undefined)))
}
