package rules

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// UUID checks the rule string.uuid.
func UUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' &&
		hexChars.hasAll(s[:8]) && hexChars.hasAll(s[9:13]) && hexChars.hasAll(s[14:18]) &&
		hexChars.hasAll(s[19:23]) && hexChars.hasAll(s[24:])
}

// TrimmedUUID checks the rule string.tuuid.
func TrimmedUUID(s string) bool { return len(s) == 32 && hexChars.hasAll(s) }

// ULID checks the rule string.ulid.
func ULID(s string) bool { return len(s) == 26 && s[0] <= '7' && ulidChars.hasAll(s) }

// FullName checks the rule string.protobuf_fqn.
func FullName(s string) bool { return protoreflect.FullName(s).IsValid() }

// DotFullName checks the rule string.protobuf_dot_fqn.
func DotFullName(s string) bool { return strings.HasPrefix(s, ".") && FullName(s[1:]) }

// HeaderName checks the strict form of KNOWN_REGEX_HTTP_HEADER_NAME.
func HeaderName(s string) bool {
	s = strings.TrimPrefix(s, ":")
	return s != "" && headerNameChars.hasAll(s)
}

// HeaderValue checks the strict form of KNOWN_REGEX_HTTP_HEADER_VALUE.
func HeaderValue(s string) bool {
	for _, c := range []byte(s) {
		if (c < ' ' && c != '\t') || c == 0x7F {
			return false
		}
	}
	return true
}

// LooseHeaderName checks KNOWN_REGEX_HTTP_HEADER_NAME without strict.
func LooseHeaderName(s string) bool { return s != "" && LooseHeaderValue(s) }

// LooseHeaderValue checks KNOWN_REGEX_HTTP_HEADER_VALUE without strict.
func LooseHeaderValue(s string) bool { return !strings.ContainsAny(s, "\x00\n\r") }
