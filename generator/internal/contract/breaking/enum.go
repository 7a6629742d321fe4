package breaking

import (
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// enum compares the enums of a field. It returns the sides for which it has reported a
// refused value, so that the caller does not report that again as a change of rules.
func (c *comparison) enum(oldField, field *protogen.Field, rulesApply bool) (explained Side) {
	before, after := c.before.rules.Field(oldField).Element(), c.after.rules.Field(field).Element()
	old, now := before.Field.Enum.Desc, after.Field.Enum.Desc
	for _, value := range sentValues(old) {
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
			} else if rulesApply && refusesUnknown(after, before, value) {
				c.reportAt(field.Desc, enumValueRemoved, NewReceivers, "refuses the removed value %s (%s)", value.Name(), c.after.written(field))
				explained |= NewReceivers
			}
		}
	}
	c.mistakenValues(old, now)
	added := 0
	for _, value := range sentValues(now) {
		if old.Values().ByName(value.Name()) != nil || old.Values().ByNumber(value.Number()) != nil {
			continue
		}
		c.reuse(value, old.ReservedRanges().Has(value.Number()), old.ReservedNames().Has(value.Name()))
		if !rulesApply || !after.Accepts(protoreflect.ValueOf(value.Number())) {
			continue
		}
		added++
		if refusesUnknown(before, after, value) {
			c.reportAt(value, enumValueRefused, OldReceivers,
				"is new, and the old rules of %s refuse it: they have defined_only or a list of values", field.Desc.FullName())
			explained |= OldReceivers
		} else if rule := c.before.ruleNeedingNumbers(oldField, added); rule != "" {
			c.reportAt(value, enumValueRefused, OldReceivers,
				"is new, and from JSON old receivers read every unknown name of %s as one negative number, which can break the rule %s",
				field.Desc.FullName(), rule)
		}
	}
	return explained
}

// ruleNeedingNumbers returns a rule that may give the wrong answer for count new enum values, or "".
// In JSON those arrive as unknown names, so the receiver does not learn their numbers.
func (v *version) ruleNeedingNumbers(field *protogen.Field, count int) string {
	if rule := v.schema.Rules.ExpressionUsing(validation.Orders, field); rule != "" || count < 2 {
		return rule
	}
	if v.rules.Field(field).Unique {
		return "unique"
	}
	return v.schema.Rules.ExpressionUsing(validation.Equates, field)
}

// sentValues returns the values whose names senders write. Of several with one number, that is the first.
func sentValues(enum protoreflect.EnumDescriptor) []protoreflect.EnumValueDescriptor {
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
