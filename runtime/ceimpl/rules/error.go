package rules

import (
	"errors"
	"fmt"
	"strings"

	"buf.build/go/protovalidate"
)

const (
	maxViolationsShown = 20
	maxLineBytes       = 500
)

// briefError wraps protovalidate's error, and limits the length of its text. That text ends
// up in logs, responses and headers, and without a limit the sender would decide its size.
type briefError struct{ cause error }

func (e briefError) Unwrap() error { return e.cause }

func (e briefError) Error() string {
	invalid, ok := errors.AsType[*protovalidate.ValidationError](e.cause)
	if !ok || len(invalid.Violations) < 2 {
		return shorten(e.cause.Error())
	}
	lines := []string{"validation errors:"}
	for _, violation := range invalid.Violations[:min(len(invalid.Violations), maxViolationsShown)] {
		lines = append(lines, shorten(violation.String()))
	}
	if more := len(invalid.Violations) - maxViolationsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n - ")
}

// shorten drops the middle of a long line, because a violation begins with its path and ends with its reason.
func shorten(line string) string {
	if len(line) <= maxLineBytes {
		return line
	}
	return strings.ToValidUTF8(line[:maxLineBytes/2]+"..."+line[len(line)-maxLineBytes/2:], "")
}
