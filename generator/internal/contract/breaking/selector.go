package breaking

import "github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/model"

// counterpart returns this version's match for an event of the other version, among the events whose type or alias
// is name. It prefers the same selector. Otherwise it takes an event with the same message name, or the only candidate
// if either of the two has no selector. The result is nil if there is no match.
func (v *version) counterpart(name string, other *model.Event) *model.Event {
	var fallback *model.Event
	for _, event := range v.byType[name] {
		switch {
		case event.Selector == other.Selector:
			return event
		case !event.HasSelector(), event.Message.Desc.Name() == other.Message.Desc.Name():
			fallback = event
		case !other.HasSelector() && len(v.byType[name]) == 1:
			fallback = event
		}
	}
	return fallback
}

// compareSelector reports the receivers whose selector misses the events of the other version.
func (c *comparison) compareSelector(old, now *model.Event) {
	describe := func(event *model.Event) string {
		if !event.HasSelector() {
			return "none"
		}
		return event.Selector.String()
	}
	c.report(now.PositionOf("selector"), selectorChanged, sides(!selects(now, old), !selects(old, now)),
		"the selector of event %q changed from %s to %s", now.Type, describe(old), describe(now))
}

// selects reports whether the receiver's selector matches every event that the sender's constructor makes.
func selects(receiver, sender *model.Event) bool {
	if !receiver.HasSelector() {
		return true
	}
	var sent model.Template
	switch name := receiver.Selector.Attribute; name {
	case "source":
		sent = sender.Source
	case "subject":
		sent = sender.Subject
	case "dataschema":
		return sender.DataSchema == receiver.Selector.Equals
	default:
		for _, x := range sender.AllExtensions() {
			if x.Name == name {
				sent = x.Value
			}
		}
	}
	return sent.IsConstant() && sent.Parts[0].Literal == receiver.Selector.Equals
}
