package cenats

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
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
		return fmt.Errorf(`%s is %q, but JetStream needs a name without spaces or any of . * > / \`, field, name)
	}
	return nil
}

// subjectOf returns the subject on which a sender publishes events of one type.
func subjectOf(prefix, eventType string) string { return prefix + "." + escapeTokens(eventType) }

// messageID makes an id of fixed length, by which a stream detects duplicates.
// None of the names may hold a NUL.
func messageID(payload []byte, names ...string) string {
	text := make([]byte, 0, 256)
	for _, name := range names {
		text = append(append(text, name...), 0)
	}
	payloadSum := sha256.Sum256(payload)
	sum := sha256.Sum256(append(text, payloadSum[:]...))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// position identifies a stored message. Its sequence alone would not, because a
// stream that is deleted and created again uses the same sequences.
type position struct {
	sequence uint64
	stored   int64 // In Unix nanoseconds.
}

// String returns a text that is also a valid token of a subject.
func (p position) String() string {
	return strconv.FormatUint(p.sequence, 10) + "-" + strconv.FormatInt(p.stored, 36)
}

// sequenceIn returns the sequence in the text of a position, or 0.
func sequenceIn(text string) uint64 {
	digits, _, _ := strings.Cut(text, "-")
	sequence, _ := strconv.ParseUint(digits, 10, 64)
	return sequence
}

func positionOf(msg *jetstream.RawStreamMsg) position {
	return position{msg.Sequence, msg.Time.UnixNano()}
}

// origin returns the text of [cedelivery.DeadLetter.Origin].
func origin(subject string, sequence uint64) string {
	return subject + "@" + strconv.FormatUint(sequence, 10)
}
