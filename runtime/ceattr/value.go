package ceattr

import (
	"encoding/base64"
	"strconv"
	"time"
)

// Value is an attribute's type and canonical string. Values are comparable,
// and the zero Value is the empty String.
//
// Headers carry only text, so a value sent as an Integer can arrive as a
// String. Each accessor therefore converts from the canonical string, whatever
// the Kind. Constructors do not check their argument; Validate does.
type Value struct {
	text string
	kind Kind
}

// Of returns the value of the given type whose canonical string is text.
func Of(kind Kind, text string) Value { return Value{text, kind} }

// String returns a String value.
func String(s string) Value { return Value{s, KindString} }

// Boolean returns a Boolean value.
func Boolean(b bool) Value { return Value{strconv.FormatBool(b), KindBoolean} }

// Integer returns an Integer value.
func Integer(n int32) Value { return Value{strconv.Itoa(int(n)), KindInteger} }

// Binary returns a Binary value.
func Binary(data []byte) Value { return Value{base64.StdEncoding.EncodeToString(data), KindBinary} }

// URI returns an absolute URI value.
func URI(uri string) Value { return Value{uri, KindURI} }

// URIRef returns a URI-reference value.
func URIRef(ref string) Value { return Value{ref, KindURIRef} }

// Timestamp returns a Timestamp value, written in UTC.
func Timestamp(t time.Time) Value { return Value{t.UTC().Format(time.RFC3339Nano), KindTimestamp} }

// Kind returns the type that the value was made or received with.
func (v Value) Kind() Kind { return v.kind }

// String returns the canonical string.
func (v Value) String() string { return v.text }

// Validate returns an error unless the value is legal for its type.
func (v Value) Validate() error { return v.kind.Check(v.text) }

// Boolean converts the value to a bool.
func (v Value) Boolean() (bool, error) { return parseBoolean(v.text) }

// Integer converts the value to an int32.
func (v Value) Integer() (int32, error) { return parseInteger(v.text) }

// Binary converts the value to the bytes that its base64 stands for.
func (v Value) Binary() ([]byte, error) { return parseBinary(v.text) }

// Timestamp converts the value to a time. A leap second reads as the instant
// after it, and a fraction is cut at nine digits.
func (v Value) Timestamp() (time.Time, error) { return parseTimestamp(v.text) }
