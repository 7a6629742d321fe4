// Package ceattr is the CloudEvents type system: the seven types that an
// attribute can have, their canonical strings, and sets of extension attributes.
package ceattr

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Kind is one of the seven CloudEvents attribute types.
type Kind uint8

// The attribute types of CloudEvents 1.0.
const (
	KindString Kind = iota
	KindBoolean
	KindInteger
	KindBinary
	KindURI
	KindURIRef
	KindTimestamp
)

var kindNames = [...]string{"String", "Boolean", "Integer", "Binary", "URI", "URI-reference", "Timestamp"}

// String returns the name that the specification gives the type.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// Check returns an error unless text is a canonical string of this type.
func (k Kind) Check(text string) error {
	var err error
	switch k {
	case KindString:
		err = checkString(text)
	case KindBoolean:
		_, err = parseBoolean(text)
	case KindInteger:
		_, err = parseInteger(text)
	case KindBinary:
		_, err = parseBinary(text)
	case KindURI:
		err = checkURI(text, true)
	case KindURIRef:
		err = checkURI(text, false)
	case KindTimestamp:
		_, err = parseTimestamp(text)
	default:
		err = fmt.Errorf("%v is not an attribute type", k)
	}
	return err
}

// mismatch returns the error for text that is not of the given kind. It quotes only
// the start of text, which can come from anywhere and ends up in logs.
func mismatch(kind Kind, text, why string) error {
	return fmt.Errorf("%.80q is not a valid %v: %s", text, kind, why)
}

// isPrintableASCII tests eight bytes at a time, because senders and receivers
// both check every attribute, and nearly all attributes are printable ASCII.
func isPrintableASCII(text string) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	// outside is nonzero if one of eight bytes is not printable. The subtraction sets the
	// high bit of a byte below a space, and the addition sets that of a byte above a tilde.
	outside := func(eight string) uint64 {
		word := binary.LittleEndian.Uint64([]byte(eight))
		return (word | (word - ' '*ones) | (word + ones)) & highBits
	}
	if len(text) < 8 {
		return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	}
	found := outside(text[len(text)-8:])
	for ; len(text) > 8; text = text[8:] {
		found |= outside(text[:8])
	}
	return found == 0
}

func checkString(text string) error {
	if isPrintableASCII(text) {
		return nil
	}
	for i, r := range text {
		switch {
		case r == '\uFFFD' && !strings.HasPrefix(text[i:], "\uFFFD"):
			return mismatch(KindString, text, "it is not UTF-8")
		case AllowedInString(r):
		case unicode.IsControl(r):
			return mismatch(KindString, text, fmt.Sprintf("it holds the control character %U", r))
		default:
			return mismatch(KindString, text, fmt.Sprintf("it holds the noncharacter %U", r))
		}
	}
	return nil
}

// AllowedInString reports whether a String may hold r. It may not hold a control character or a Unicode noncharacter.
func AllowedInString(r rune) bool {
	isControl := r < ' ' || ('~' < r && r <= 0x9F)
	isNoncharacter := (0xFDD0 <= r && r <= 0xFDEF) || r&0xFFFE == 0xFFFE
	return !isControl && !isNoncharacter
}

func parseBoolean(text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, mismatch(KindBoolean, text, "use true or false")
	}
	return text == "true", nil
}

func parseInteger(text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || (strconv.FormatInt(n, 10) != text && text != "-0") {
		return 0, mismatch(KindInteger, text,
			"use a whole number from -2147483648 to 2147483647, without a plus sign or leading zeros")
	}
	return int32(n), nil
}

func parseBinary(text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	// The length differs when the decoder has skipped line breaks.
	if err != nil || base64.StdEncoding.EncodedLen(len(data)) != len(text) {
		return nil, mismatch(KindBinary, text, "use padded standard base64")
	}
	return data, nil
}
