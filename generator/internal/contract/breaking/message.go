package breaking

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// messagePair is the old and the new message at the same place in a payload.
type messagePair struct {
	old, now *protogen.Message
	// rulesApply is false below a field whose rules are always ignored.
	rulesApply bool
}

// fieldSet finds fields as a decoder does.
type fieldSet struct {
	all      []*protogen.Field
	byNumber map[protoreflect.FieldNumber]*protogen.Field
	// byKey has each field under both its JSON name and its protobuf name.
	byKey map[string]*protogen.Field
}

func (v *version) fields(message *protogen.Message) fieldSet {
	set := fieldSet{
		all:      slices.Concat(message.Fields, v.extensions[message]),
		byNumber: map[protoreflect.FieldNumber]*protogen.Field{},
		byKey:    map[string]*protogen.Field{},
	}
	for _, field := range set.all {
		set.byNumber[field.Desc.Number()] = field
		set.byKey[field.Desc.TextName()] = field
	}
	for _, field := range set.all { // A JSON name takes precedence over another field's protobuf name.
		set.byKey[field.Desc.JSONName()] = field
	}
	return set
}

// counterparts maps each field that is in both versions to the same field in the other version.
type counterparts map[*protogen.Field]*protogen.Field

// areComparable reports whether two messages or enums can be compared by their structure.
// A well-known type has a JSON form of its own, so it is comparable only with itself.
func areComparable(old, now protoreflect.Descriptor) bool {
	return old.FullName() == now.FullName() || (!constraint.IsWellKnown(old) && !constraint.IsWellKnown(now))
}

// compareMessage compares two messages, unless it has done so before. It returns false if they are not comparable.
func (c *comparison) compareMessage(pair messagePair) bool {
	if !areComparable(pair.old.Desc, pair.now.Desc) {
		return false
	}
	outer := c.current
	inner, visited := c.visited[pair]
	if !visited {
		inner = &step{}
		c.visited[pair], c.current = inner, inner
		c.compareFields(pair)
		c.current = outer
	}
	outer.contains = append(outer.contains, inner)
	return true
}

func (c *comparison) compareFields(pair messagePair) {
	before, after := c.before.fields(pair.old), c.after.fields(pair.now)
	others := matchFields(before, after)
	regrouped := c.compareGroups(pair, others)
	c.mistakenKeys(pair, before, after, others)
	for _, old := range before.all {
		now := others[old]
		if now == nil {
			c.removedField(pair, old)
			continue
		}
		if old.Desc.Number() != now.Desc.Number() {
			c.reportAt(now.Desc, fieldRenumbered, bothSides, "changed number from %d to %d", old.Desc.Number(), now.Desc.Number())
		}
		oldKey, newKey := old.Desc.JSONName(), now.Desc.JSONName()
		missesKey := sides(after.byKey[oldKey] != now, before.byKey[newKey] != old)
		c.reportAt(now.Desc, fieldRenamed, missesKey, "changed JSON name from %q to %q", oldKey, newKey)
		if !slices.Contains(regrouped, now) {
			c.oneofPresence(old, now)
		}
		if pair.rulesApply {
			c.presenceInCEL(old, now)
		}
		c.compareField(old, now, pair.rulesApply)
	}
	for _, now := range after.all {
		old := others[now]
		if old == nil || old.Desc.Name() != now.Desc.Name() || old.Desc.Number() != now.Desc.Number() {
			c.reportReuse(now.Desc, pair.old.Desc.ReservedRanges().Has(now.Desc.Number()), reservesKey(pair.old.Desc, now.Desc))
		}
		if old == nil {
			c.addedField(pair, now, before)
		}
	}
	if pair.rulesApply {
		c.compareExpressions(pair, others)
	}
}

// matchFields pairs fields by JSON name, and those that are left by number.
func matchFields(before, after fieldSet) counterparts {
	others := counterparts{}
	for _, find := range []func(*protogen.Field) *protogen.Field{
		func(old *protogen.Field) *protogen.Field { return after.byKey[old.Desc.JSONName()] },
		func(old *protogen.Field) *protogen.Field { return after.byNumber[old.Desc.Number()] },
	} {
		for _, old := range before.all {
			if now := find(old); now != nil && others[old] == nil && others[now] == nil {
				others[old], others[now] = now, old
			}
		}
	}
	return others
}

func (c *comparison) removedField(pair messagePair, old *protogen.Field) {
	now, name, number := pair.now.Desc, old.Desc.Name(), old.Desc.Number()
	notReserved := whatIsNotReserved(now.ReservedRanges().Has(number), reservesKey(now, old.Desc) || old.Desc.IsExtension())
	switch {
	case !c.before.mayBeAbsent(old, pair.rulesApply):
		c.reportAt(now, fieldStillRequired, OldReceivers, "no longer has the field %s = %d, which the old schema requires", name, number)
	case notReserved != "":
		c.reportAt(now, fieldRemoved, bothSides,
			"no longer has the field %s = %d, and does not reserve its %s, so a later field could be mistaken for it",
			name, number, notReserved)
	}
}

func (c *comparison) addedField(pair messagePair, now *protogen.Field, before fieldSet) {
	if taken := before.byKey[now.Desc.JSONName()]; taken != nil {
		c.reportAt(now.Desc, reservedReused, OldReceivers,
			"is new, but its JSON name %q was a name of field %d", now.Desc.JSONName(), taken.Desc.Number())
	}
	if !c.after.mayBeAbsent(now, pair.rulesApply) {
		c.reportAt(now.Desc, fieldAddedRequired, NewReceivers,
			"is new, and an event without it is refused (%s)", c.after.written(now))
	}
}

func (v *version) mayBeAbsent(field *protogen.Field, rulesApply bool) bool {
	return field.Desc.Cardinality() != protoreflect.Required && (!rulesApply || v.rules.MayBeAbsent(field))
}

// reportReuse reports a field or enum value that takes what the old schema had reserved.
func (c *comparison) reportReuse(d protoreflect.Descriptor, numberWasReserved, nameWasReserved bool) {
	if reused := numberAndName(numberWasReserved, nameWasReserved); reused != "" {
		c.reportAt(d, reservedReused, NewReceivers, "reuses a reserved %s, which stored events may still carry", reused)
	}
}

// whatIsNotReserved returns "number", "name", "number and name", or "" if both are reserved.
func whatIsNotReserved(numberIsReserved, nameIsReserved bool) string {
	return numberAndName(!numberIsReserved, !nameIsReserved)
}

// numberAndName joins the words for which the argument is true.
func numberAndName(number, name bool) string {
	switch {
	case number && name:
		return "number and name"
	case number:
		return "number"
	case name:
		return "name"
	}
	return ""
}

// reservesKey reports whether the message reserves the field's name, or another with the same JSON name.
func reservesKey(message protoreflect.MessageDescriptor, field protoreflect.FieldDescriptor) bool {
	for i := range message.ReservedNames().Len() {
		reserved := message.ReservedNames().Get(i)
		if reserved == field.Name() || string(reserved) == field.JSONName() || defaultJSONName(reserved) == field.JSONName() {
			return true
		}
	}
	return false
}

// defaultJSONName returns the JSON name of a field without json_name: order_id becomes orderId.
func defaultJSONName(name protoreflect.Name) string {
	words := strings.Split(string(name), "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
