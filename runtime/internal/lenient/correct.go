package lenient

import (
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// CorrectText returns text as a valid String: control characters, noncharacters
// and bytes that are not UTF-8 are percent-encoded.
func CorrectText(text string) string {
	if ceattr.KindString.Check(text) == nil {
		return text
	}
	return percentEncode(text, ceattr.AllowedInString)
}

// CorrectURI returns text as a URI-reference that strict receivers accept. It percent-encodes the
// characters that no URI can hold. If that is not enough, as for "10.0.0.1:80", it encodes punctuation too.
func CorrectURI(text string) string {
	const unreserved = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"
	const punctuation = "/?@!$&'()*+,;="
	encodeAllBut := func(kept string) string {
		return percentEncode(text, func(r rune) bool { return strings.ContainsRune(kept, r) })
	}
	if ceattr.KindURIRef.Check(text) == nil {
		return text
	}
	for _, kept := range []string{punctuation + ":#%", punctuation + ":", "/"} {
		encoded := encodeAllBut(unreserved + kept)
		// net/url, and so sdk-go, refuses escapes in a host although RFC 3986 allows them.
		if _, err := url.Parse(encoded); err == nil && ceattr.KindURIRef.Check(encoded) == nil {
			return encoded
		}
	}
	return encodeAllBut(unreserved)
}

func percentEncode(text string, keep func(rune) bool) string {
	const hexDigits = "0123456789ABCDEF"
	var encoded []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		isUTF8 := r != utf8.RuneError || size > 1
		if isUTF8 && keep(r) {
			encoded = append(encoded, text[:size]...)
		} else {
			for _, c := range []byte(text[:size]) {
				encoded = append(encoded, '%', hexDigits[c>>4], hexDigits[c&0xF])
			}
		}
		text = text[size:]
	}
	return string(encoded)
}

// CorrectContentType returns an invalid content type without its parameters, or "" if that is no media type either.
func CorrectContentType(contentType string) string {
	if essence := mediatype.Essence(contentType); mediatype.Check(essence) == nil {
		return essence
	}
	return ""
}

// Names gives extensions valid names that no other extension of the event has.
type Names struct {
	taken map[string]bool
	// lastNumber has the last number that was put after each name.
	lastNumber map[string]int
}

// NewNames returns the Names for an event with the given extensions.
func NewNames(extensions ceattr.Extensions) Names {
	n := Names{taken: map[string]bool{}, lastNumber: map[string]int{}}
	for name := range extensions.All() {
		n.taken[name] = true
	}
	return n
}

// Correct returns the letters and digits of name. If that is empty or reserved, it puts
// "ext" before it. If another extension has that name, it adds a number, starting with 2.
func (n Names) Correct(name string) string {
	base := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, name)
	if format.V1.CheckExtensionName(base) != nil {
		base = "ext" + base
	}
	for name = base; n.taken[name]; {
		n.lastNumber[base] = max(n.lastNumber[base]+1, 2)
		name = base + strconv.Itoa(n.lastNumber[base])
	}
	n.taken[name] = true
	return name
}
