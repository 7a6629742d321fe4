package rules

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// UUID checks the rule string.uuid.
func UUID(s string) bool {
	return len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' &&
		hex.has4(s) && hex.has4(s[4:]) && hex.has4(s[9:]) && hex.has4(s[14:]) &&
		hex.has4(s[19:]) && hex.has4(s[24:]) && hex.has4(s[28:]) && hex.has4(s[32:])
}

// TrimmedUUID checks the rule string.tuuid.
func TrimmedUUID(s string) bool { return len(s) == 32 && hex.hasAll(s) }

// ULID checks the rule string.ulid.
func ULID(s string) bool { return len(s) == 26 && s[0] <= '7' && crockford.hasAll(s) }

// FullName checks the rule string.protobuf_fqn.
func FullName(s string) bool { return protoreflect.FullName(s).IsValid() }

// DotFullName checks the rule string.protobuf_dot_fqn.
func DotFullName(s string) bool { return strings.HasPrefix(s, ".") && FullName(s[1:]) }

// HeaderName checks the strict form of KNOWN_REGEX_HTTP_HEADER_NAME.
func HeaderName(s string) bool {
	s = strings.TrimPrefix(s, ":")
	return s != "" && headerName.hasAll(s)
}

// HeaderValue checks the strict form of KNOWN_REGEX_HTTP_HEADER_VALUE.
func HeaderValue(s string) bool {
	for _, c := range []byte(s) {
		if c < ' ' && c != '\t' || c == 0x7F {
			return false
		}
	}
	return true
}

// LooseHeaderName checks KNOWN_REGEX_HTTP_HEADER_NAME without strict.
func LooseHeaderName(s string) bool { return s != "" && LooseHeaderValue(s) }

// LooseHeaderValue checks KNOWN_REGEX_HTTP_HEADER_VALUE without strict.
func LooseHeaderValue(s string) bool { return !strings.ContainsAny(s, "\x00\n\r") }
