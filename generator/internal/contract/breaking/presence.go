package breaking

import (
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// zeroReadsAsUnset reports whether this version can set the field sent to zero, while the other
// version, whose field read has no presence, takes that for an unset field.
func (v *version) zeroReadsAsUnset(sent, read *protogen.Field) bool {
	if !sent.Desc.HasPresence() || read.Desc.HasPresence() || shape(read) != shape(sent) {
		return false
	}
	rules := v.rules.Field(sent)
	return rules.Accepts(rules.Zero())
}

// presenceInCEL reports a field that gains or loses presence while a CEL rule tests it with has().
func (c *comparison) presenceInCEL(old, now *protogen.Field) {
	if rule := c.after.schema.Rules.ExpressionUsing(validation.TestsPresence, now); rule != "" && c.before.zeroReadsAsUnset(old, now) {
		c.reportAt(now.Desc, rulesTightened, NewReceivers,
			"has its rules tightened: it is no longer optional, so a zero that was set counts as unset for the rule %s", rule)
	}
	if rule := c.before.schema.Rules.ExpressionUsing(validation.TestsPresence, old); rule != "" && c.after.zeroReadsAsUnset(now, old) {
		c.reportAt(now.Desc, rulesLoosened, OldReceivers,
			"has its rules loosened: it is now optional, and a zero that is set counts as unset for the old rule %s", rule)
	}
}

// oneofPresence reports a field without presence that joins or leaves a oneof. Outside the oneof
// its zero value is not sent, so a receiver with the oneof sees none of the cases.
func (c *comparison) oneofPresence(old, now *protogen.Field) {
	const effect = "so a zero value from the other version reads as no case of the oneof"
	switch {
	case oneofName(now) != "" && !old.Desc.HasPresence():
		c.reportAt(now.Desc, fieldOneofChanged, NewReceivers, "moved into oneof %s, %s", oneofName(now), effect)
	case oneofName(old) != "" && !now.Desc.HasPresence():
		c.reportAt(now.Desc, fieldOneofChanged, OldReceivers, "moved out of oneof %s, %s", oneofName(old), effect)
	}
}
