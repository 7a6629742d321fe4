package breaking

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// direction is one version of a message reading the other's events.
type direction struct {
	receiver, sender               *protogen.Message
	receiverVersion, senderVersion *version
	breaks                         Side
	// change is "now" or "no longer". It words a rule that the receiver has and the sender lacks.
	change string
}

func (c *comparison) directions(pair messagePair) [2]direction {
	return [2]direction{
		{pair.now, pair.old, c.after, c.before, NewReceivers, "now"},
		{pair.old, pair.now, c.before, c.after, OldReceivers, "no longer"},
	}
}

// groups compares oneofs and oneof rules, and returns the new fields that it has reported for a change of oneof.
func (c *comparison) groups(pair messagePair, others counterparts) (regrouped []*protogen.Field) {
	for _, d := range c.directions(pair) {
		guaranteed := groupsOf(d.sender, pair.rulesApply)
		for _, group := range groupsOf(d.receiver, pair.rulesApply) {
			sent := others.of(group.Fields)
			exclusive := len(sent) < 2 || slices.ContainsFunc(guaranteed, func(g constraint.Group) bool { return subset(sent, g.Fields) })
			seen := slices.DeleteFunc(slices.Clone(sent), func(f *protogen.Field) bool { return d.senderVersion.losesZero(f, others[f]) })
			present := slices.ContainsFunc(guaranteed, func(g constraint.Group) bool { return g.Required && subset(g.Fields, seen) }) ||
				slices.ContainsFunc(seen, func(f *protogen.Field) bool { return !d.senderVersion.mayBeAbsent(f, pair.rulesApply) })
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
					"has its rules %s: events %s have to set one of [%s]%s", verb(d.breaks), d.change, names(group.Fields), whyUnset(guaranteed, sent, seen))
			}
		}
	}
	return regrouped
}

// whyUnset explains why a required group can be unset although the sender sets one of its
// fields. Either a zero value reads as unset, or the receiver does not know that field.
func whyUnset(guaranteed []constraint.Group, known, seen []*protogen.Field) string {
	if lost := slices.DeleteFunc(slices.Clone(known), func(f *protogen.Field) bool { return slices.Contains(seen, f) }); len(lost) > 0 {
		return "; without presence, a zero in " + names(lost) + " does not count"
	}
	for _, group := range guaranteed {
		if group.Required && len(known) > 0 && subset(known, group.Fields) {
			return "; the sender's cases are [" + names(group.Fields) + "]"
		}
	}
	return ""
}

func groupsOf(message *protogen.Message, rulesApply bool) []constraint.Group {
	var groups []constraint.Group
	for _, group := range constraint.Groups(message) {
		if rulesApply || group.Oneof != nil {
			group.Required = group.Required && rulesApply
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

// moved picks the field to report: the first that is not in a oneof of the same name as before.
func moved(current []*protogen.Field, others counterparts) *protogen.Field {
	return current[max(0, slices.IndexFunc(current, func(f *protogen.Field) bool { return oneofName(f) != oneofName(others[f]) }))]
}

func oneofName(field *protogen.Field) protoreflect.Name {
	if field.Oneof == nil || field.Oneof.Desc.IsSynthetic() {
		return ""
	}
	return field.Oneof.Desc.Name()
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
