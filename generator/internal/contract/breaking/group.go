package breaking

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// direction is one of the two ways that a message travels between the versions: from old senders to new receivers, or the reverse.
type direction struct {
	receiver, sender               *protogen.Message
	receiverVersion, senderVersion *version
	breaks                         Side
	// change is how a finding describes a rule that only the receiver has: it "now" applies, or "no longer" does.
	change string
}

func (c *comparison) directions(pair messagePair) [2]direction {
	return [2]direction{
		{pair.now, pair.old, c.after, c.before, NewReceivers, "now"},
		{pair.old, pair.now, c.before, c.after, OldReceivers, "no longer"},
	}
}

// compareGroups compares oneofs and oneof rules. It returns the fields of the new version that it has reported for a change of oneof.
func (c *comparison) compareGroups(pair messagePair, others counterparts) (regrouped []*protogen.Field) {
	for _, d := range c.directions(pair) {
		senderGroups := groupsOf(d.sender, pair.rulesApply)
		rule, verb := ruleForSide[d.breaks], changeVerb(d.breaks)
		for _, group := range groupsOf(d.receiver, pair.rulesApply) {
			sent := others.of(group.Fields) // These are the group's fields as the sender knows them.
			inNewVersion := sent
			if d.breaks == NewReceivers {
				inNewVersion = others.of(sent)
			}
			switch {
			case setsAtMostOne(senderGroups, sent):
			case group.Oneof != nil:
				regrouped = append(regrouped, inNewVersion...)
				c.reportAt(firstMoved(inNewVersion, others).Desc, fieldOneofChanged, d.breaks,
					"changed oneof: %s %s exclude each other", joinNames(inNewVersion), d.change)
			default:
				c.reportAt(pair.now.Desc, rule, d.breaks,
					"has its rules %s: %s %s exclude each other", verb, joinNames(inNewVersion), d.change)
			}
			// arriving are those of the fields that, whenever the sender sets them, the receiver sees as set.
			arriving := slices.DeleteFunc(slices.Clone(sent), func(field *protogen.Field) bool {
				return d.senderVersion.zeroReadsAsUnset(field, others[field])
			})
			if group.Required && !d.senderVersion.setsAtLeastOne(senderGroups, arriving, pair.rulesApply) {
				c.reportAt(placeOf(group, inNewVersion, pair, d), rule, d.breaks,
					"has its rules %s: events %s have to set one of [%s]%s",
					verb, d.change, joinNames(group.Fields), whyUnset(senderGroups, sent, arriving))
			}
		}
	}
	return regrouped
}

// setsAtMostOne reports whether a sender with the given groups never sets two of the fields.
func setsAtMostOne(groups []validation.Group, fields []*protogen.Field) bool {
	return len(fields) < 2 || slices.ContainsFunc(groups, func(group validation.Group) bool { return isSubset(fields, group.Fields) })
}

// setsAtLeastOne reports whether a sender with the given groups always sets one of the fields.
func (v *version) setsAtLeastOne(groups []validation.Group, fields []*protogen.Field, rulesApply bool) bool {
	requiresOne := func(group validation.Group) bool { return group.Required && isSubset(group.Fields, fields) }
	isRequired := func(field *protogen.Field) bool { return !v.mayBeAbsent(field, rulesApply) }
	return slices.ContainsFunc(groups, requiresOne) || slices.ContainsFunc(fields, isRequired)
}

// whyUnset explains why a required group can be unset although the sender sets one of its
// fields. Either a zero value reads as unset, or the receiver does not know that field.
func whyUnset(senderGroups []validation.Group, sent, arriving []*protogen.Field) string {
	readAsUnset := slices.DeleteFunc(slices.Clone(sent), func(field *protogen.Field) bool { return slices.Contains(arriving, field) })
	if len(readAsUnset) > 0 {
		return "; without presence, a zero in " + joinNames(readAsUnset) + " does not count"
	}
	for _, group := range senderGroups {
		if group.Required && len(sent) > 0 && isSubset(sent, group.Fields) {
			return "; the sender's cases are [" + joinNames(group.Fields) + "]"
		}
	}
	return ""
}

// groupsOf returns the groups that are in force. Where rules are ignored, those are only the oneofs, and none is required.
func groupsOf(message *protogen.Message, rulesApply bool) []validation.Group {
	var groups []validation.Group
	for _, group := range validation.Groups(message) {
		if rulesApply || group.Oneof != nil {
			group.Required = group.Required && rulesApply
			groups = append(groups, group)
		}
	}
	return groups
}

// placeOf returns the declaration that a finding about a group points to: its oneof in the new schema, or else its message.
func placeOf(group validation.Group, current []*protogen.Field, pair messagePair, d direction) protoreflect.Descriptor {
	switch {
	case group.Oneof != nil && d.breaks == NewReceivers:
		return group.Oneof.Desc
	case len(current) > 0 && oneofName(current[0]) != "":
		return current[0].Oneof.Desc
	}
	return pair.now.Desc
}

// firstMoved returns the first of the fields whose oneof has another name than before, or else the first of all.
func firstMoved(fields []*protogen.Field, others counterparts) *protogen.Field {
	for _, field := range fields {
		if oneofName(field) != oneofName(others[field]) {
			return field
		}
	}
	return fields[0]
}

func oneofName(field *protogen.Field) protoreflect.Name {
	if model.OneofOf(field) == nil {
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

func isSubset(some, all []*protogen.Field) bool {
	return !slices.ContainsFunc(some, func(field *protogen.Field) bool { return !slices.Contains(all, field) })
}

func joinNames(fields []*protogen.Field) string {
	list := make([]string, len(fields))
	for i, field := range fields {
		list[i] = string(field.Desc.Name())
	}
	return strings.Join(list, ", ")
}
