// Package oracle compares generated validators with protovalidate, for tests.
package oracle

import (
	"errors"
	"fmt"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
)

// Calls counts the calls that generated code makes to protovalidate.
type Calls struct {
	// Parts counts the calls that delegate some rules, and Whole those that decide on a whole payload.
	Parts, Whole int
}

// Watch starts counting, until the test ends. The test cannot be a parallel one.
func Watch(t testing.TB) *Calls {
	calls, original := &Calls{}, protovalidate.GlobalValidator
	protovalidate.GlobalValidator = calls
	t.Cleanup(func() { protovalidate.GlobalValidator = original })
	return calls
}

// Validate counts a call and passes it on.
func (c *Calls) Validate(message proto.Message, options ...protovalidate.ValidationOption) error {
	if len(options) > 0 {
		c.Parts++
	} else {
		c.Whole++
	}
	return protovalidate.Validate(message, options...)
}

// Agree fails the test unless got is protovalidate's verdict on payload. It reports whether payload is valid.
func Agree(t testing.TB, payload proto.Message, got error) bool {
	t.Helper()
	want := protovalidate.Validate(payload)
	if summary(got) != summary(want) {
		t.Fatalf("for {%v}\n got: %v\nwant: %v", payload, got, want)
	}
	return want == nil
}

// summary leaves out the order of violations, which follows that of maps.
func summary(err error) string {
	invalid, ok := errors.AsType[*protovalidate.ValidationError](err)
	if !ok {
		return fmt.Sprint("failed: ", err != nil)
	}
	counts := map[string]int{}
	for _, violation := range invalid.Violations {
		counts[violation.String()]++
	}
	return fmt.Sprint(counts)
}
