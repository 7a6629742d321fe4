package breaking

import (
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// compareEnum compares the enums of a field. It returns the sides for which it has reported a
// refused value, so that the caller does not report that again as a change of rules.
func (c *comparison) compareEnum(old, now *protogen.Field, rulesApply bool) (explained Side) {
	explained = c.compareOldValues(old, now, rulesApply)
	c.mistakenValues(model.ElementOf(old).Enum.Desc, model.ElementOf(now).Enum.Desc)
	return explained | c.checkNewValues(old, now, rulesApply)
}

// compareOldValues reports the values of the old enum that were renumbered, renamed or removed.
func (c *comparison) compareOldValues(oldField, field *protogen.Field, rulesApply bool) (explained Side) {
	before, after := c.before.rules.Field(oldField).Element(), c.after.rules.Field(field).Element()
	old, now := before.Field.Enum.Desc, after.Field.Enum.Desc
	for _, value := range sentValues(old) {
		name, number := value.Name(), value.Number()
		byName, byNumber := now.Values().ByName(name), now.Values().ByNumber(number)
		notReserved := whatIsNotReserved(now.ReservedRanges().Has(number), now.ReservedNames().Has(name))
		switch {
		case byName != nil && byName.Number() != number:
			c.reportAt(byName, enumValueRenumbered, bothSides, "changed number from %d to %d", number, byName.Number())
			explained = bothSides
		case byNumber != nil:
			known := old.Values().ByName(byNumber.Name())
			if known == nil || known.Number() == number { // Otherwise it is reported as renumbered.
				breaks := sides(byName == nil, known == nil)
				c.reportAt(byNumber, enumValueRenamed, breaks, "was called %s, and JSON carries the name", name)
			}
		case notReserved != "":
			c.reportAt(now, enumValueRemoved, NewReceivers,
				"no longer has the value %s = %d, and does not reserve its %s", name, number, notReserved)
			explained |= NewReceivers
		case rulesApply && refusesUnknown(after, before, value):
			c.reportAt(field.Desc, enumValueRemoved, NewReceivers, "refuses the removed value %s (%s)", name, c.after.written(field))
			explained |= NewReceivers
		}
	}
	return explained
}

// checkNewValues reports the added values that were reserved, or that the old rules refuse.
func (c *comparison) checkNewValues(oldField, field *protogen.Field, rulesApply bool) (explained Side) {
	before, after := c.before.rules.Field(oldField).Element(), c.after.rules.Field(field).Element()
	old, now := before.Field.Enum.Desc, after.Field.Enum.Desc
	added := 0
	for _, value := range sentValues(now) {
		if !isNewValue(value, old) {
			continue
		}
		c.reportReuse(value, old.ReservedRanges().Has(value.Number()), old.ReservedNames().Has(value.Name()))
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

// isNewValue reports whether the old enum has neither the name nor the number of value.
func isNewValue(value protoreflect.EnumValueDescriptor, old protoreflect.EnumDescriptor) bool {
	return old.Values().ByName(value.Name()) == nil && old.Values().ByNumber(value.Number()) == nil
}

// ruleNeedingNumbers returns a rule that may give the wrong answer for count new enum values, or "".
// In JSON those arrive as unknown names, so the receiver does not learn their numbers.
func (v *version) ruleNeedingNumbers(field *protogen.Field, count int) string {
	if rule := v.schema.Rules.ExpressionUsing(validation.ComparesOrder, field); rule != "" || count < 2 {
		return rule
	}
	if v.rules.Field(field).Unique {
		return "unique"
	}
	return v.schema.Rules.ExpressionUsing(validation.ComparesWithField, field)
}

// sentValues returns the values whose names senders write. Among aliases that share a number, senders write the first.
func sentValues(enum protoreflect.EnumDescriptor) []protoreflect.EnumValueDescriptor {
	var values []protoreflect.EnumValueDescriptor
	for i := range enum.Values().Len() {
		if value := enum.Values().Get(i); enum.Values().ByNumber(value.Number()) == value {
			values = append(values, value)
		}
	}
	return values
}

// refusesUnknown reports whether the sender's rules allow a value that the receiver does not define, and refuses.
func refusesUnknown(receiver, sender *constraint.Value, value protoreflect.EnumValueDescriptor) bool {
	// In binary the number arrives. From JSON, an unknown name becomes a number that the enum does not define.
	undefined := protoreflect.EnumNumber(-1)
	for receiver.Field.Enum.Desc.Values().ByNumber(undefined) != nil {
		undefined--
	}
	number := protoreflect.ValueOf(value.Number())
	return sender.Accepts(number) && (!receiver.Accepts(number) || !receiver.Accepts(protoreflect.ValueOf(undefined)))
}
