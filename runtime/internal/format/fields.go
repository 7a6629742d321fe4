package format

import (
	"fmt"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Field is an attribute under the name that it has on the wire.
type Field = ceattr.Extension

// KindJSON marks a field that was a JSON object or array, which no attribute
// type of 1.0 allows. Its text is compact JSON.
const KindJSON ceattr.Kind = 255

const (
	// MaxExtensions is the most extension attributes that an event can have.
	MaxExtensions = 1000
	// MaxFields is where a reader stops collecting attributes. A version has at most nine core ones.
	MaxFields = MaxExtensions + 9
	// UsualFields is room for the attributes of most events, for a buffer on the stack.
	UsualFields = 16
)

// ErrTooManyAttributes is the cause when an event is past [MaxExtensions].
var ErrTooManyAttributes = fmt.Errorf("the event has more than %d extension attributes", MaxExtensions)

// Missing returns the error for a required attribute that an event lacks.
func Missing(name string) error {
	return fmt.Errorf("%s: the attribute is required, but missing or empty", name)
}

// These are the Unix times at which the years 0000 to 9999 start and end. RFC 3339 allows no others.
const firstSecond, lastSecond = -62167219200, 253402300799

// CanWriteTime reports whether RFC 3339 can express t in UTC.
func CanWriteTime(t time.Time) bool { return firstSecond <= t.Unix() && t.Unix() <= lastSecond }

// Find returns the text of the first field with the given name, or "".
func Find(fields []Field, name string) string {
	for i := range fields {
		if fields[i].Name == name {
			return fields[i].Value.String()
		}
	}
	return ""
}

// AppendLower appends name with its ASCII letters in lower case. Other letters stay as they
// are, because Unicode would turn some of them, such as the Kelvin sign, into ASCII.
func AppendLower[Text string | []byte](dst []byte, name Text) []byte {
	start := len(dst)
	dst = append(dst, name...)
	for i, c := range dst[start:] {
		if 'A' <= c && c <= 'Z' {
			dst[start+i] = c + 'a' - 'A'
		}
	}
	return dst
}
