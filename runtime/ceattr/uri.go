package ceattr

import (
	"fmt"
	"net/netip"
	"strings"
	"unicode/utf8"
)

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
	// RFC 3986's unreserved characters and sub-delimiters, which every component may hold.
	plain = letters + digits + "-._~!$&'()*+,;="
)

// The characters of each component of a URI.
var (
	hexChars      = newCharset(digits + "abcdefABCDEF")
	letterChars   = newCharset(letters)
	schemeChars   = newCharset(letters + digits + "+-.")
	userinfoChars = newCharset(plain + "%:")
	hostChars     = newCharset(plain + "%")
	portChars     = newCharset(digits)
	pathChars     = newCharset(plain + "%:@/?")
	// Any text made only of these characters is a URI-reference.
	alwaysValidChars = newCharset(plain + "/?")
)

type charset [256]bool

func newCharset(chars string) *charset {
	var set charset
	for _, c := range []byte(chars) {
		set[c] = true
	}
	return &set
}

func (set *charset) holds(text string) bool {
	for _, c := range []byte(text) {
		if !set[c] {
			return false
		}
	}
	return true
}

// problem says why part is not made of the set's characters and percent-escapes. It returns "" if it is.
func (set *charset) problem(part string) string {
	for i, c := range []byte(part) {
		if !set[c] {
			r, _ := utf8.DecodeRuneInString(part[i:])
			return fmt.Sprintf("%q is not allowed there unless percent-escaped", r)
		}
		if c == '%' && (i+2 >= len(part) || !hexChars[part[i+1]] || !hexChars[part[i+2]]) {
			return "a % needs two hex digits after it"
		}
	}
	return ""
}

// checkURI applies the grammar of RFC 3986. url.Parse cannot: it accepts
// spaces and non-ASCII text, and refuses escapes in a host.
func checkURI(text string, needScheme bool) error {
	if !needScheme && alwaysValidChars.holds(text) {
		return nil
	}
	why := uriProblem(text, needScheme)
	switch {
	case why == "":
		return nil
	case needScheme:
		return mismatch(KindURI, text, why)
	default:
		return mismatch(KindURIRef, text, why)
	}
}

func uriProblem(text string, needScheme bool) string {
	rest, fragment, _ := strings.Cut(text, "#")
	if i := strings.IndexAny(rest, ":/?"); i >= 0 && rest[i] == ':' {
		if !letterChars[rest[0]] || schemeChars.problem(rest[:i]) != "" {
			return "the text before the first colon is not a scheme"
		}
		rest = rest[i+1:]
	} else if needScheme {
		return "it needs a scheme, such as https: or urn:"
	}
	if authority, ok := strings.CutPrefix(rest, "//"); ok {
		rest = ""
		if end := strings.IndexAny(authority, "/?"); end >= 0 {
			authority, rest = authority[:end], authority[end:]
		}
		if why := authorityProblem(authority); why != "" {
			return why
		}
	}
	if why := pathChars.problem(rest); why != "" {
		return why
	}
	return pathChars.problem(fragment)
}

func authorityProblem(authority string) string {
	if userinfo, rest, ok := strings.Cut(authority, "@"); ok {
		if why := userinfoChars.problem(userinfo); why != "" {
			return why
		}
		authority = rest
	}
	host := authority
	if i := strings.LastIndexByte(authority, ':'); i > strings.LastIndexByte(authority, ']') {
		if portChars.problem(authority[i+1:]) != "" {
			return "the port is not a number"
		}
		host = authority[:i]
	}
	if !strings.HasPrefix(host, "[") || !strings.HasSuffix(host, "]") {
		return hostChars.problem(host)
	}
	literal := host[1 : len(host)-1]
	if address, err := netip.ParseAddr(literal); err != nil || !address.Is6() {
		return "the host in brackets is not an IPv6 address"
	}
	return userinfoChars.problem(literal)
}
