package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/wrapperspb"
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

// unescapes has the byte that each letter after a backslash stands for.
var unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// jsonString writes text, which has to be UTF-8.
func (e *Encoder) jsonString(s string) {
	n := plainPrefix(s, highBits)
	if n < len(s) && !utf8.ValidString(s[n:]) {
		e.fail("%s is not valid UTF-8", quote(s))
		return
	}
	e.out = append(e.out, '"')
	for ; n < len(s); n += plainPrefix(s[n:], 0) {
		if escape := escapes[s[n]]; escape != "" {
			e.out = append(e.out, s[:n]...)
			e.out = append(e.out, escape...)
			s, n = s[n+1:], 0
		}
	}
	e.out = append(e.out, s...)
	e.out = append(e.out, '"')
}

const ones, highBits = 0x0101010101010101, 0x8080808080808080

// plainPrefix returns the index of the first byte of s that needs an escape, or len(s).
// If alsoStop is highBits, it also stops at the first byte that is not ASCII.
// It looks at eight bytes at a time, which is several times quicker than jsontext.AppendQuote.
func plainPrefix(s string, alsoStop uint64) (n int) {
	if len(s) < 8 {
		for n < len(s) && escapes[s[n]] == "" && s[n]&byte(alsoStop) == 0 {
			n++
		}
		return n
	}
	// The last step overlaps the one before.
	for last := len(s) - 8; ; n = min(n+8, last) {
		word := binary.LittleEndian.Uint64([]byte(s[n : n+8]))
		// Subtracting sets the high bit of a byte that is below a space, or that the XOR made zero.
		special := ((word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & highBits
		if special |= word & alsoStop; special != 0 {
			return n + bits.TrailingZeros64(special)/8
		}
		if n == last {
			return len(s)
		}
	}
}

func (d *Decoder) jsonString() string {
	value := d.value()
	if value[0] != '"' {
		d.refuse(value, "string")
	}
	return d.newString(d.unquote(value))
}

// unquote returns the text of a string that the tokenizer has checked, or nil
// for any other value. The text is valid until the next call.
func (d *Decoder) unquote(value []byte) []byte {
	if value[0] != '"' {
		return nil
	}
	text := value[1 : len(value)-1]
	at := bytes.IndexByte(text, '\\')
	if at < 0 {
		return text
	}
	// The library would look at each byte again, so it gets only strings that have a \u.
	d.unescaped = d.unescaped[:0]
	for ; at >= 0; at = bytes.IndexByte(text, '\\') {
		if text[at+1] == 'u' {
			d.unescaped, _ = jsontext.AppendUnquote(d.unescaped[:0], value)
			return d.unescaped
		}
		d.unescaped = append(d.unescaped, text[:at]...)
		d.unescaped = append(d.unescaped, unescapes[text[at+1]])
		text = text[at+2:]
	}
	d.unescaped = append(d.unescaped, text...)
	return d.unescaped
}

// jsonBytes writes standard base64.
func (e *Encoder) jsonBytes(v []byte) {
	e.setOutput(append(base64.StdEncoding.AppendEncode(append(e.out, '"'), v), '"'))
}

// jsonBytes reads base64 in either alphabet, with or without padding.
func (d *Decoder) jsonBytes() []byte {
	value := d.value()
	if value[0] == '"' {
		if decoded, err := base64.StdEncoding.AppendDecode([]byte{}, value[1:len(value)-1]); err == nil {
			return decoded
		}
	}
	return append([]byte{}, askProtojson(d, value, new(wrapperspb.BytesValue), "base64 string").Value...)
}
