package pbjson

import (
	"bytes"
	"encoding/base64"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Short strings share blocks of memory, which saves most allocations. Keeping
// one such string keeps no more than its block alive.
const (
	sharedBlock   = 512
	longestShared = 128
)

// escapes has the JSON for each byte that cannot stand for itself in a string.
var escapes = func() (table [256]string) {
	for c := range utf8.RuneSelf {
		if quoted, _ := jsontext.AppendQuote(nil, []byte{byte(c)}); len(quoted) > len(`"c"`) {
			table[c] = string(quoted[1 : len(quoted)-1])
		}
	}
	return table
}()

// WriteString writes text, which has to be UTF-8.
func WriteString(e *Encoder, s string) {
	if !utf8.ValidString(s) {
		e.fail("%s is not valid UTF-8", quote(s))
		return
	}
	out := append(e.out, '"')
	for {
		n := plainPrefix(s)
		out = append(out, s[:n]...)
		if n == len(s) {
			break
		}
		out, s = append(out, escapes[s[n]]...), s[n+1:]
	}
	e.out = append(out, '"')
}

// plainPrefix counts the bytes before the first that needs an escape. It looks at
// eight at a time, which makes long text several times quicker than jsontext.AppendQuote.
func plainPrefix(s string) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	rest := s
	for ; len(rest) >= 8; rest = rest[8:] {
		word := uint64(rest[0]) | uint64(rest[1])<<8 | uint64(rest[2])<<16 | uint64(rest[3])<<24 |
			uint64(rest[4])<<32 | uint64(rest[5])<<40 | uint64(rest[6])<<48 | uint64(rest[7])<<56
		// Subtracting borrows a byte's high bit if the byte is below a space, or was zeroed by the XOR.
		if ((word-' '*ones)|((word^'"'*ones)-ones)|((word^'\\'*ones)-ones))&^word&highBits != 0 {
			break
		}
	}
	n := len(s) - len(rest)
	for n < len(s) && escapes[s[n]] == "" {
		n++
	}
	return n
}

// ReadString reads text.
func ReadString(d *Decoder) string {
	value := d.value()
	if value[0] != '"' {
		d.refuse(value, "string")
	}
	return d.keep(d.unquote(value))
}

// unquote returns the text of a string that the tokenizer has checked, or nil
// for any other value. The text is good until the next call.
func (d *Decoder) unquote(value []byte) []byte {
	if value[0] != '"' {
		return nil
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	d.unescaped, _ = jsontext.AppendUnquote(d.unescaped[:0], value)
	return d.unescaped
}

// keep copies text into a string.
func (d *Decoder) keep(text []byte) string {
	if len(text) > longestShared || len(text) == 0 {
		return string(text)
	}
	if d.shared.Cap()-d.shared.Len() < len(text) {
		d.shared.Reset()
		d.shared.Grow(min(sharedBlock, len(text)+(len(d.data)-d.offset())/2))
	}
	start := d.shared.Len()
	d.shared.Write(text)
	return d.shared.String()[start:]
}

// WriteBytes writes standard base64.
func WriteBytes(e *Encoder, v []byte) {
	e.out = append(base64.StdEncoding.AppendEncode(append(e.out, '"'), v), '"')
}

// ReadBytes reads base64 in either alphabet, with or without padding. The result
// is not nil, which would mean an unset field.
func ReadBytes(d *Decoder) []byte {
	value := d.value()
	if value[0] == '"' {
		if decoded, err := base64.StdEncoding.AppendDecode([]byte{}, value[1:len(value)-1]); err == nil {
			return decoded
		}
	}
	return append([]byte{}, rare(d, value, new(wrapperspb.BytesValue), "base64 string").Value...)
}
