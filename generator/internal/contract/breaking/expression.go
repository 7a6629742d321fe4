package breaking

import (
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// compareExpressions compares the CEL rules of two messages.
func (c *comparison) compareExpressions(pair messagePair, others counterparts) {
	var breaks Side
	var changes []string
	for _, d := range c.directions(pair) {
		var guaranteed []string
		for _, condition := range conditionsOf(d.sender) {
			guaranteed = append(guaranteed, others.renameFieldsIn(condition, d.sender))
		}
		inBothVersions := others.of(d.sender.Fields)
		for _, condition := range conditionsOf(d.receiver) {
			if slices.Contains(guaranteed, condition) {
				continue
			}
			// A rule about fields that the sender lacks does no harm if it allows their absence.
			if !d.receiverVersion.schema.Rules.AlwaysHolds(condition, d.receiver, inBothVersions) {
				breaks |= d.breaks
				changes = append(changes, "it "+d.change+" requires "+condition)
			}
		}
	}
	c.reportAt(pair.now.Desc, ruleForSide[breaks], breaks, "has its rules %s: %s", changeVerb(breaks), strings.Join(changes, "; "))
}

func conditionsOf(message *protogen.Message) []string {
	var conditions []string
	for _, rule := range validation.MessageCEL(message) {
		conditions = append(conditions, constraint.Conditions(rule.GetExpression())...)
	}
	return conditions
}

var fieldReference = regexp.MustCompile(`\bthis\.\w+`)

// renameFieldsIn rewrites a condition on a message with the field names of the other version.
func (others counterparts) renameFieldsIn(condition string, message *protogen.Message) string {
	return fieldReference.ReplaceAllStringFunc(condition, func(reference string) string {
		field := message.Desc.Fields().ByName(protoreflect.Name(strings.TrimPrefix(reference, "this.")))
		if field == nil || others[message.Fields[field.Index()]] == nil {
			return reference
		}
		return "this." + string(others[message.Fields[field.Index()]].Desc.Name())
	})
}
