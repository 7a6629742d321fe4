package console

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const eraseLine = "\r\x1b[K"

// Style is a colour or weight of text.
type Style string

// The styles, as parameters of the terminal's Select Graphic Rendition sequence.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Span is text in one style.
type Span struct {
	style Style
	text  string
	wraps bool
}

// Of returns text in the style, with its control characters written as escapes.
func (s Style) Of(text string) Span { return Span{style: s, text: escapeText(text)} }

// Wrapped marks the span as prose, which a table may break between words. Other text stays on one line, to be copied.
func (s Span) Wrapped() Span {
	s.wraps = true
	return s
}

func (s Span) render(colour bool) string {
	if !colour || s.style == Plain || s.text == "" {
		return s.text
	}
	return "\x1b[" + string(s.style) + "m" + s.text + "\x1b[0m"
}

func (s Span) width() int { return utf8.RuneCountInString(s.text) }

// isControl reports whether a character can command a terminal, break a line, or reverse the text around it.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r >= '\u061c' && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if isControl(r) || !utf8.ValidString(character) {
			character = strings.Trim(strconv.QuoteToASCII(character), `"`)
		}
		escaped.WriteString(character)
		text = text[size:]
	}
	return escaped.String()
}

// controlStarts are the bytes with which the control characters from DEL upwards begin in UTF-8.
var controlStarts = []byte{0x7f, 0xc2, 0xd8, 0xe2}

// escapeJSON escapes the control characters that JSON allows in a string. The value stays the same.
func escapeJSON(text []byte) []byte {
	if !slices.ContainsFunc(controlStarts, func(b byte) bool { return bytes.IndexByte(text, b) >= 0 }) {
		return text
	}
	var escaped []byte
	copied := 0
	for i, b := range text {
		if b < unicode.MaxASCII || !utf8.RuneStart(b) {
			continue
		}
		if r, size := utf8.DecodeRune(text[i:]); isControl(r) {
			escaped = fmt.Appendf(append(escaped, text[copied:i]...), `\u%04x`, r)
			copied = i + size
		}
	}
	return append(escaped, text[copied:]...)
}

// Number writes a count with commas between the thousands.
func Number[N int | int64](n N) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Count writes a number of things, as in "1 event" and "2 events".
func Count[N int | int64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return Number(n) + " " + thing + "s"
}

// Age writes how long ago a time was, in its two largest units, or "-" for the zero time.
func Age(t time.Time) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	seconds := max(int(time.Since(t).Seconds()), 0)
	switch {
	case t.IsZero():
		return "-"
	case seconds < minute:
		return fmt.Sprintf("%ds", seconds)
	case seconds < hour:
		return fmt.Sprintf("%dm%02ds", seconds/minute, seconds%minute)
	case seconds < day:
		return fmt.Sprintf("%dh%02dm", seconds/hour, seconds%hour/minute)
	}
	return fmt.Sprintf("%dd%02dh", seconds/day, seconds%day/hour)
}
