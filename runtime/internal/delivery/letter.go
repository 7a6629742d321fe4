package delivery

import (
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// The headers of a stored dead letter. Brokers keep them for years, so their
// names and meanings never change.
const (
	letterPrefix   = "Dead-Letter-"
	causeHeader    = letterPrefix + "Cause"
	attemptsHeader = letterPrefix + "Attempts"
	timeHeader     = letterPrefix + "Time"
	originHeader   = letterPrefix + "Origin"
	// escapePrefix goes before an original header that would be taken for one
	// of the above, or for an instruction to the server.
	escapePrefix = letterPrefix + "Original-"
)

func isReserved(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "dead-letter-") || strings.HasPrefix(name, "nats-")
}

// LetterHeaders returns the headers under which a dead letter is stored.
func LetterHeaders(letter cedelivery.DeadLetter) []cedelivery.Header {
	var stored []cedelivery.Header
	for _, h := range letter.Headers {
		if isReserved(h.Name) {
			h.Name = escapePrefix + h.Name
		}
		stored = append(stored, h)
	}
	return append(stored,
		cedelivery.Header{Name: causeHeader, Value: strconv.Quote(letter.Cause)},
		cedelivery.Header{Name: attemptsHeader, Value: strconv.Itoa(letter.Attempts)},
		cedelivery.Header{Name: timeHeader, Value: letter.Time.UTC().Format(time.RFC3339Nano)},
		cedelivery.Header{Name: originHeader, Value: letter.Origin},
	)
}

// ParseLetter undoes LetterHeaders. It leaves a field empty if it cannot read
// it, as that is no reason to keep anyone from the message.
func ParseLetter(stored []cedelivery.Header) (letter cedelivery.DeadLetter) {
	for _, h := range stored {
		switch original, escaped := strings.CutPrefix(h.Name, escapePrefix); {
		case h.Name == causeHeader:
			letter.Cause, _ = strconv.Unquote(h.Value)
		case h.Name == attemptsHeader:
			letter.Attempts, _ = strconv.Atoi(h.Value)
		case h.Name == timeHeader:
			letter.Time, _ = time.Parse(time.RFC3339Nano, h.Value)
		case h.Name == originHeader:
			letter.Origin = h.Value
		case escaped || !isReserved(h.Name):
			letter.Headers = append(letter.Headers, cedelivery.Header{Name: original, Value: h.Value})
		}
	}
	return letter
}

// Pairs yields the names and values of headers.
func Pairs(headers []cedelivery.Header) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, h := range headers {
			if !yield(h.Name, h.Value) {
				return
			}
		}
	}
}
