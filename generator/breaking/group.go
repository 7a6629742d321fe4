package breaking

import (
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/constraint"
)

// direction is one version of a message reading the other's events.
type direction struct {
	receiver, sender *protogen.Message
	senderVersion    *version
	breaks           Side
	// change says what became of a demand of the receiver's that the sender does not make.
	change string
}

func (c *comparison) directions(pair messagePair) [2]direction {
	return [2]direction{
		{pair.now, pair.old, c.before, NewReceivers, "now"},
		{pair.old, pair.now, c.after, OldReceivers, "no longer"},
	}
}

// groups compares oneofs and oneof rules, and returns the new fields that it has reported for a change of oneof.
func (c *comparison) groups(pair messagePair, others counterparts) (regrouped []*protogen.Field) {
	for _, d := range c.directions(pair) {
		promised := groupsOf(d.sender, pair.ruled)
		for _, group := range groupsOf(d.receiver, pair.ruled) {
			sent := others.of(group.Fields)
			exclusive := len(sent) < 2 || slices.ContainsFunc(promised, func(g constraint.Group) bool { return subset(sent, g.Fields) })
			present := slices.ContainsFunc(promised, func(g constraint.Group) bool { return g.Required && subset(g.Fields, sent) }) ||
				slices.ContainsFunc(sent, func(f *protogen.Field) bool { return !d.senderVersion.mayBeAbsent(f, pair.ruled) })
			current := sent
			if d.breaks == NewReceivers {
				current = others.of(sent)
			}
			switch {
			case !exclusive && group.Oneof != nil:
				regrouped = append(regrouped, current...)
				c.reportAt(moved(current, others).Desc, fieldOneofChanged, d.breaks, "changed oneof: %s %s exclude each other", names(current), d.change)
			case !exclusive:
				c.reportAt(pair.now.Desc, rulesRule[d.breaks], d.breaks, "has its rules %s: %s %s exclude each other", verb(d.breaks), names(current), d.change)
			}
			if group.Required && !present {
				c.reportAt(placeOf(group, current, pair, d), rulesRule[d.breaks], d.breaks,
					"has its rules %s: events %s have to set one of %s", verb(d.breaks), d.change, names(group.Fields))
			}
		}
	}
	return regrouped
}

func groupsOf(message *protogen.Message, ruled bool) []constraint.Group {
	var groups []constraint.Group
	for _, group := range constraint.Groups(message) {
		if ruled || group.Oneof != nil {
			group.Required = group.Required && ruled
			groups = append(groups, group)
		}
	}
	return groups
}

// placeOf returns the new schema's oneof for a group, or else its message.
func placeOf(group constraint.Group, current []*protogen.Field, pair messagePair, d direction) protoreflect.Descriptor {
	switch {
	case group.Oneof != nil && d.breaks == NewReceivers:
		return group.Oneof.Desc
	case len(current) > 0 && oneofName(current[0]) != "":
		return current[0].Oneof.Desc
	}
	return pair.now.Desc
}

// moved picks the field to blame: the first that is not in a oneof of the same name as before.
func moved(current []*protogen.Field, others counterparts) *protogen.Field {
	return current[max(0, slices.IndexFunc(current, func(f *protogen.Field) bool { return oneofName(f) != oneofName(others[f]) }))]
}

func oneofName(field *protogen.Field) protoreflect.Name {
	if field.Oneof == nil || field.Oneof.Desc.IsSynthetic() {
		return ""
	}
	return field.Oneof.Desc.Name()
}

// oneofPresence reports a field without presence that joins or leaves a oneof, where being set selects a case.
func (c *comparison) oneofPresence(old, now *protogen.Field) {
	const effect = "so a zero value from the other version reads as no case of the oneof"
	switch {
	case oneofName(now) != "" && !old.Desc.HasPresence():
		c.reportAt(now.Desc, fieldOneofChanged, NewReceivers, "moved into oneof %s, %s", oneofName(now), effect)
	case oneofName(old) != "" && !now.Desc.HasPresence():
		c.reportAt(now.Desc, fieldOneofChanged, OldReceivers, "moved out of oneof %s, %s", oneofName(old), effect)
	}
}

// expressions compares the CEL rules of two messages.
func (c *comparison) expressions(pair messagePair, others counterparts) {
	var breaks Side
	var changes []string
	for _, d := range c.directions(pair) {
		var promised []string
		for _, condition := range conditionsOf(d.sender) {
			promised = append(promised, others.translate(condition, d.sender))
		}
		for _, condition := range conditionsOf(d.receiver) {
			// A rule about fields that the sender lacks does no harm if it allows their absence.
			if !slices.Contains(promised, condition) && !constraint.HoldsWhatever(condition, d.receiver, others.of(others.of(d.receiver.Fields))) {
				breaks |= d.breaks
				changes = append(changes, "it "+d.change+" requires "+condition)
			}
		}
	}
	c.reportAt(pair.now.Desc, rulesRule[breaks], breaks, "has its rules %s: %s", verb(breaks), strings.Join(changes, "; "))
}

func conditionsOf(message *protogen.Message) []string {
	var conditions []string
	for _, rule := range constraint.Expressions(message) {
		conditions = append(conditions, constraint.Conditions(rule.GetExpression())...)
	}
	return conditions
}

var fieldReference = regexp.MustCompile(`(\bhas\()?\bthis\.(\w+)\)?`)

// translate rewrites a condition on a message with the field names of the other version.
func (others counterparts) translate(condition string, message *protogen.Message) string {
	return fieldReference.ReplaceAllStringFunc(condition, func(reference string) string {
		name := fieldReference.FindStringSubmatch(reference)[2]
		field := message.Desc.Fields().ByName(protoreflect.Name(name))
		if field == nil || others[message.Fields[field.Index()]] == nil {
			return reference
		}
		other := others[message.Fields[field.Index()]].Desc
		if strings.HasPrefix(reference, "has(") && field.HasPresence() && !other.HasPresence() {
			return "" // A zero that is set here is unset there, so the condition promises nothing.
		}
		return strings.Replace(reference, "this."+name, "this."+string(other.Name()), 1)
	})
}

// of returns the counterparts of those fields that have one.
func (others counterparts) of(fields []*protogen.Field) []*protogen.Field {
	var found []*protogen.Field
	for _, field := range fields {
		if other := others[field]; other != nil {
			found = append(found, other)
		}
	}
	return found
}

func subset(some, all []*protogen.Field) bool {
	return !slices.ContainsFunc(some, func(field *protogen.Field) bool { return !slices.Contains(all, field) })
}

func names(fields []*protogen.Field) string {
	list := make([]string, len(fields))
	for i, field := range fields {
		list[i] = string(field.Desc.Name())
	}
	return strings.Join(list, ", ")
}
