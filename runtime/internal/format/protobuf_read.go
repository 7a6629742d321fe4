package format

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// message steps through the fields of an encoded protobuf message.
type message struct {
	rest []byte
	err  error

	// The current field has content if it is length-delimited, and else a varint.
	number    protowire.Number
	delimited bool
	content   []byte
	varint    uint64
}

// next moves to the next varint or length-delimited field. The format has no
// other kinds, so those are unknown fields.
func (m *message) next() bool {
	for len(m.rest) > 0 {
		number, wireType, n := protowire.ConsumeTag(m.rest)
		if n >= 0 {
			m.rest, m.number, m.delimited = m.rest[n:], number, wireType == protowire.BytesType
			switch wireType {
			case protowire.BytesType:
				m.content, n = protowire.ConsumeBytes(m.rest)
			case protowire.VarintType:
				m.varint, n = protowire.ConsumeVarint(m.rest)
			default:
				n = protowire.ConsumeFieldValue(number, wireType, m.rest)
			}
		}
		if n < 0 {
			m.err = fmt.Errorf("not valid protobuf: %w", protowire.ParseError(n))
			return false
		}
		m.rest = m.rest[n:]
		if m.delimited || wireType == protowire.VarintType {
			return true
		}
	}
	return false
}

var builders = sync.Pool{New: func() any { return new(builder) }}

func readProtobuf(body []byte, use func(*Document) error) error {
	b := builders.Get().(*builder)
	defer func() {
		b.reset()
		builders.Put(b)
	}()

	payload := &b.document.protobuf
	m := message{rest: body}
	for m.err == nil && m.next() {
		switch {
		case !m.delimited: // An event has no varint field, so this one is unknown.
		case int(m.number) <= len(requiredNames):
			m.err = b.add([]byte(requiredNames[m.number-1]), m.content, ceattr.KindString)
		case m.number == eventAttributes:
			m.err = b.addEntry(m.content)
		case m.number == eventProtoData:
			payload.field = m.number
			_, payload.data, m.err = readPair(m.content)
		case m.number == eventBinaryData, m.number == eventTextData:
			payload.field, payload.data = m.number, m.content
		}
	}
	if m.err != nil {
		return m.err
	}
	return use(b.finish())
}

// protobufPayload is the field of a protobuf event that holds its payload.
type protobufPayload struct {
	field protowire.Number
	data  []byte
}

// decode implements [Document.Payload].
func (p protobufPayload) decode(contentType string) (data []byte, dataContentType string, err error) {
	if p.field == eventTextData && !utf8.Valid(p.data) {
		return nil, contentType, errors.New("not valid protobuf: text_data is not UTF-8")
	}
	if p.field == eventProtoData {
		contentType = cmp.Or(contentType, mediatype.Protobuf) // Without a type it would be taken for JSON.
	}
	return append([]byte{}, p.data...), contentType, nil
}

func readEachProtobuf(body []byte, each func(eventReader) error) error {
	m := message{rest: body}
	next := func(use func(*Document) error) error { return readProtobuf(m.content, use) }
	for m.err == nil && m.next() {
		if m.delimited && m.number == batchEvents {
			m.err = each(next)
		}
	}
	return m.err
}

// readPair reads a map entry or an Any, which have the same shape.
func readPair(pair []byte) (key, value []byte, err error) {
	m := message{rest: pair}
	for m.next() {
		switch {
		case m.delimited && m.number == pairKey:
			key = m.content
		case m.delimited && m.number == pairValue:
			value = m.content
		}
	}
	return key, value, m.err
}

// addEntry adds an entry of the attribute map. One without a value is unset.
func (b *builder) addEntry(entry []byte) error {
	name, value, err := readPair(entry)
	if err != nil {
		return err
	}
	// The value is a oneof, so the last known field counts.
	var last message
	m := message{rest: value}
	for m.next() {
		if int(m.number) > len(valueKinds) {
			continue
		}
		kind := valueKinds[m.number-1]
		isVarint := kind == ceattr.KindBoolean || kind == ceattr.KindInteger
		if hasRightWireType := m.delimited != isVarint; hasRightWireType {
			last = m
		}
	}
	if m.err != nil || last.number == 0 {
		return m.err
	}
	kind, text, buffer := valueKinds[last.number-1], last.content, make([]byte, 0, 64)
	switch kind {
	case ceattr.KindBoolean:
		text = strconv.AppendBool(buffer, protowire.DecodeBool(last.varint))
	case ceattr.KindInteger:
		// Not cut to 32 bits, so that a larger number is not misread.
		text = strconv.AppendInt(buffer, int64(last.varint), 10)
	case ceattr.KindBinary:
		text = base64.StdEncoding.AppendEncode(buffer, last.content)
	case ceattr.KindTimestamp:
		if text, err = appendTimestamp(buffer, last.content); err != nil {
			return fmt.Errorf("attribute %.80q: %w", name, err)
		}
	}
	return b.add(name, text, kind)
}

// appendTimestamp appends an encoded Timestamp as RFC 3339, or its two numbers if it is out of range.
func appendTimestamp(dst, timestamp []byte) ([]byte, error) {
	var seconds, nanos int64
	m := message{rest: timestamp}
	for m.next() {
		switch {
		case !m.delimited && m.number == timestampSeconds:
			seconds = int64(m.varint)
		case !m.delimited && m.number == timestampNanos:
			nanos = int64(m.varint)
		}
	}
	if seconds < firstTimestampSecond || seconds > lastSecond || nanos < 0 || nanos >= int64(time.Second) {
		return fmt.Appendf(dst, "seconds:%d nanos:%d", seconds, nanos), m.err
	}
	return time.Unix(seconds, nanos).UTC().AppendFormat(dst, time.RFC3339Nano), m.err
}
