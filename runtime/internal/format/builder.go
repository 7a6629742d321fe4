package format

import "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"

// builder collects the attributes of an event while its document is read. It copies all their
// text into one string, which takes one allocation and does not keep the whole document in memory.
type builder struct {
	text     []byte
	spans    []span
	document Document
}

// span locates an attribute in the builder's text, where its value follows its name.
type span struct {
	nameStart, valueStart, end int
	kind                       ceattr.Kind
}

// maxPooledText keeps one huge event from pinning its buffer in a pool.
const maxPooledText = 64 << 10

func (b *builder) reset() {
	clear(b.document.Fields)
	b.text, b.spans = b.text[:0], b.spans[:0]
	b.document = Document{Fields: b.document.Fields[:0]}
	if cap(b.text) > maxPooledText {
		b.text = nil
	}
}

func (b *builder) add(name, value []byte, kind ceattr.Kind) error {
	if len(b.spans) == MaxFields {
		return ErrTooManyAttributes
	}
	start := len(b.text)
	b.text = append(AppendLower(b.text, name), value...)
	b.spans = append(b.spans, span{start, start + len(name), len(b.text), kind})
	return nil
}

// finish returns the document, with the attributes that were added.
func (b *builder) finish() *Document {
	text := string(b.text)
	for _, s := range b.spans {
		field := Field{Name: text[s.nameStart:s.valueStart], Value: ceattr.Of(s.kind, text[s.valueStart:s.end])}
		b.document.Fields = append(b.document.Fields, field)
	}
	return &b.document
}
