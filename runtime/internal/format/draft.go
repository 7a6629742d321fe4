package format

import "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"

// draft collects the attributes of an event while its document is read. Their
// text ends up in one string, apart from the document and from the payload.
type draft struct {
	text     []byte
	spans    []span
	document Document
}

// span locates an attribute in the draft's text.
type span struct {
	name, value, end int
	kind             ceattr.Kind
}

// maxPooledText keeps one huge event from pinning its buffer in a pool.
const maxPooledText = 64 << 10

func (d *draft) reset() {
	clear(d.document.Fields)
	d.text, d.spans, d.document = d.text[:0], d.spans[:0], Document{Fields: d.document.Fields[:0]}
	if cap(d.text) > maxPooledText {
		d.text = nil
	}
}

func (d *draft) add(name, value []byte, kind ceattr.Kind) error {
	if len(d.spans) == MaxFields {
		return ErrTooManyAttributes
	}
	start := len(d.text)
	d.text = append(AppendLower(d.text, name), value...)
	d.spans = append(d.spans, span{start, start + len(name), len(d.text), kind})
	return nil
}

// finish returns the document, with the attributes that were added.
func (d *draft) finish() *Document {
	text := string(d.text)
	for _, s := range d.spans {
		field := Field{Name: text[s.name:s.value], Value: ceattr.Of(s.kind, text[s.value:s.end])}
		d.document.Fields = append(d.document.Fields, field)
	}
	return &d.document
}
