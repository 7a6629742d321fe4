package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// tokenizer reads JSON in place. It refuses to nest deeper than maxDepth.
type tokenizer struct {
	jsontext.Decoder
	input bytes.Buffer
}

// The codec finds repeated names itself, because it has to allow them in the fields that it skips.
var allowRepeats = []jsontext.Options{jsontext.AllowDuplicateNames(true)}

func (t *tokenizer) start(data []byte) {
	t.input = *bytes.NewBuffer(data)
	t.Reset(&t.input, allowRepeats...)
}

func (d *Decoder) offset() int { return int(d.tokens.InputOffset()) }

// fail records an error for the token or value that was read last, unless there is an error already.
func (d *Decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = &fault{d.offset(), fmt.Sprintf(format, args...)}
	}
}

func (d *Decoder) refuse(value []byte, want string) {
	d.fail("%s is not a valid %s", excerpt(value), want)
}

// lose notes that the message cannot hold the value that was read last.
func (d *Decoder) lose(format string, name []byte) {
	if d.lost == nil {
		d.lost = &fault{d.offset(), fmt.Sprintf(format, quote(name))}
	}
}

func (d *Decoder) failSyntax(err error) {
	offset := len(d.data)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(syntax.ByteOffset), syntax.Err
	} else if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if d.err == nil {
		d.err = &fault{offset, fmt.Sprintf("invalid JSON at byte %d: %v", offset, err)}
	}
}

// placeholder stands for a value that could not be read.
var placeholder = []byte("null")

// value reads a name or a whole value. The result is never empty, and shares memory with the input.
func (d *Decoder) value() []byte {
	value, err := d.tokens.ReadValue()
	if err != nil {
		d.failSyntax(err)
		return placeholder
	}
	return value
}

// open reads the start of an object or array.
func (d *Decoder) open(kind jsontext.Kind) bool {
	if d.tokens.PeekKind() != kind {
		want := "object"
		if kind == '[' {
			want = "array"
		}
		d.fail("%s is not an %s", excerpt(d.value()), want)
		return false
	}
	d.delimiter()
	return d.err == nil
}

// more reports whether the open object or array goes on, and otherwise reads its end.
func (d *Decoder) more() bool {
	if d.err != nil {
		return false
	}
	// This is quicker than asking the tokenizer, which still checks the comma when it reads the next value.
	if at := d.offset(); at < len(d.data) && d.data[at] == ',' {
		return true
	}
	if kind := d.tokens.PeekKind(); kind != '}' && kind != ']' {
		return true
	}
	d.delimiter()
	return false
}

func (d *Decoder) delimiter() {
	if _, err := d.tokens.ReadToken(); err != nil {
		d.failSyntax(err)
	}
}

// skipToDepth skips the rest of the objects and arrays that have been opened below a depth.
func (d *Decoder) skipToDepth(depth int) {
	for d.err == nil && d.tokens.StackDepth() > depth {
		d.delimiter()
	}
}

// skipNull reads the value of an object's member, if that is null.
func (d *Decoder) skipNull() bool {
	// Without white space around the colon, the next byte decides, and the tokenizer need not be asked.
	if at := d.offset() + len(":"); at < len(d.data) {
		if c := d.data[at]; c > ' ' && c != 'n' && c != ':' {
			return false
		}
	}
	if d.tokens.PeekKind() != 'n' {
		return false
	}
	d.value()
	return true
}

// askProtojson reads a value that is not in its usual form, such as 1e3 for an integer,
// as the well-known type m. So protojson decides which such forms are valid.
func askProtojson[M proto.Message](d *Decoder, value []byte, m M, want string) M {
	if d.err == nil && protojson.Unmarshal(value, m) != nil {
		d.refuse(value, want)
	}
	return m
}
