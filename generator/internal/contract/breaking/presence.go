package breaking

import (
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// losesZero reports whether the version can set a field to a zero that the other version reads as unset.
func (v *version) losesZero(sent, read *protogen.Field) bool {
	if !sent.Desc.HasPresence() || read.Desc.HasPresence() || shape(read) != shape(sent) {
		return false
	}
	rules := v.rules.Field(sent)
	return rules.Accepts(rules.Zero())
}

// testedPresence reports a field that gains or loses presence while a CEL rule needs it set.
func (c *comparison) testedPresence(old, now *protogen.Field) {
	if rule := c.after.schema.Rules.ExpressionUsing(validation.NeedsSet, now); rule != "" && c.before.losesZero(old, now) {
		c.reportAt(now.Desc, rulesTightened, NewReceivers,
			"has its rules tightened: it is no longer optional, so a zero that was set counts as unset for the rule %s", rule)
	}
	if rule := c.before.schema.Rules.ExpressionUsing(validation.NeedsSet, old); rule != "" && c.after.losesZero(now, old) {
		c.reportAt(now.Desc, rulesLoosened, OldReceivers,
			"has its rules loosened: it is now optional, and a zero that is set counts as unset for the old rule %s", rule)
	}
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
