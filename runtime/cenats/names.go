package cenats

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

// maxSubjectBytes is well below the server's limit on a protocol line, which it
// enforces by closing the connection.
const maxSubjectBytes = 2048

// escapeTokens percent-escapes what would end a subject, make it a wildcard or
// leave a token empty. Other dots go on separating tokens.
func escapeTokens(text string) string {
	var escaped []byte
	done := 0
	for i := range len(text) {
		c := text[i]
		emptyToken := c == '.' && (i == 0 || i == len(text)-1 || text[i-1] == '.')
		if c <= ' ' || c == 0x7f || c == '*' || c == '>' || c == '%' || emptyToken {
			escaped = fmt.Appendf(append(escaped, text[done:i]...), "%%%02X", c)
			done = i + 1
		}
	}
	if escaped == nil {
		return text
	}
	return string(escaped) + text[done:]
}

func checkPrefix(prefix string) error {
	if plain := strings.ReplaceAll(prefix, "%", "_"); prefix == "" || escapeTokens(plain) != plain {
		return fmt.Errorf(`the subject prefix %q is not like "shop.orders": it may have no wildcard, space or empty token`, prefix)
	}
	return nil
}

func checkName(field, name string) error {
	if checkPrefix(name) != nil || strings.ContainsAny(name, `./\`) {
		return fmt.Errorf(`ConsumerConfig.%s is %q, but JetStream needs a name without spaces or any of . * > / \`, field, name)
	}
	return nil
}

// messageID makes a de-duplication id of fixed length. No part holds a NUL.
func messageID(parts ...string) string {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(append(text, part...), 0)
	}
	sum := sha256.Sum256(text)
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}
