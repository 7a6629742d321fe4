// This test runs in the package generated from badge.proto.
package badge

import (
	"errors"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
)

// partsOnly fails the test if the generated check gives way on a whole payload.
type partsOnly struct{ *testing.T }

func (t partsOnly) Validate(message proto.Message, options ...protovalidate.ValidationOption) error {
	if len(options) == 0 {
		t.Error("protovalidate ran on the whole of a valid payload")
	}
	return protovalidate.Validate(message, options...)
}

func TestRules(t *testing.T) {
	for rule, badge := range map[string]Badge_builder{"int32.gt": {Level: new(int32(0))}, "below": {Motto: new("long")}} {
		err := NewBadgeEvent(badge.Build()).Validate()
		if invalid, ok := errors.AsType[*protovalidate.ValidationError](err); !ok || invalid.Violations[0].Proto.GetRuleId() != rule {
			t.Errorf("got %v, want a violation of %s", err, rule)
		}
	}
	protovalidate.GlobalValidator = partsOnly{t}
	if err := NewBadgeEvent(Badge_builder{Level: new(int32(1)), Motto: new("hi")}.Build()).Validate(); err != nil {
		t.Error(err)
	}
}
