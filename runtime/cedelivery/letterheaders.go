package cedelivery

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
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
	// of the above, or for an instruction to the broker.
	escapePrefix = letterPrefix + "Original-"
)

// LetterFormat is how a transport keeps a dead letter's details in the headers
// of a message, beside the original headers.
type LetterFormat struct {
	// ReservedPrefixes begin the names of headers that the broker acts on or adds.
	// Original headers with such names are stored under other names.
	ReservedPrefixes []string
}

func (f LetterFormat) isReserved(name string) bool {
	begins := func(prefix string) bool {
		return len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix)
	}
	return begins(letterPrefix) || slices.ContainsFunc(f.ReservedPrefixes, begins)
}

// Headers returns the headers under which letter is stored.
func (f LetterFormat) Headers(letter DeadLetter) []Header {
	stored := make([]Header, 0, len(letter.Headers)+4)
	for _, h := range letter.Headers {
		if f.isReserved(h.Name) {
			h.Name = escapePrefix + h.Name
		}
		stored = append(stored, h)
	}
	return append(stored,
		Header{Name: causeHeader, Value: strconv.Quote(letter.Cause)},
		Header{Name: attemptsHeader, Value: strconv.Itoa(letter.Attempts)},
		Header{Name: timeHeader, Value: letter.Time.UTC().Format(time.RFC3339Nano)},
		Header{Name: originHeader, Value: letter.Origin},
	)
}

// Parse undoes Headers. It leaves a field empty if it cannot read it, since a
// damaged detail is no reason to keep anyone from the message.
func (f LetterFormat) Parse(stored []Header) (letter DeadLetter) {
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
		case escaped || !f.isReserved(h.Name):
			letter.Headers = append(letter.Headers, Header{Name: original, Value: h.Value})
		}
	}
	return letter
}

// HeaderPairs yields the names and values of headers, as package cebinding reads them.
func HeaderPairs(headers []Header) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, h := range headers {
			if !yield(h.Name, h.Value) {
				return
			}
		}
	}
}
