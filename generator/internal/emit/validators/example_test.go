package validators_test

import (
	"errors"
	"fmt"

	"buf.build/go/protovalidate"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/emit/validators/internal/rulespb"
)

func Example_violations() {
	event := rulespb.NewStandardEvent(&rulespb.Standard{Emails: []string{"ann@example.com", "bob"}})

	if invalid, ok := errors.AsType[*protovalidate.ValidationError](event.Validate()); ok {
		for _, violation := range invalid.Violations {
			fmt.Println(protovalidate.FieldPathString(violation.Proto.GetField()), violation.Proto.GetRuleId())
		}
	}
	// Output: emails[1] string.email
}
