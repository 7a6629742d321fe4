package format

import (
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

var drafts = sync.Pool{New: func() any { return new(draft) }}

func readProtobuf(body []byte) (e Event, err error) {
	d := drafts.Get().(*draft)
	defer func() { d.reset(); drafts.Put(d) }()

	var dataField protowire.Number
	var data []byte
	m := message{rest: body}
	for m.err == nil && m.next() {
		switch {
		case !m.delimited:
		case int(m.number) <= len(requiredNames):
			m.err = d.add([]byte(requiredNames[m.number-1]), m.content, ceattr.KindString)
		case m.number == eventAttributes:
			m.err = d.addEntry(m.content)
		case m.number == eventProtoData:
			dataField = m.number
			_, data, m.err = readPair(m.content)
		case m.number == eventBinaryData, m.number == eventTextData:
			dataField, data = m.number, m.content
		}
	}
	if m.err != nil {
		return e, m.err
	}
	fields, v, err := d.finish()
	if err != nil {
		return e, err
	}
	if err = v.Assemble(&e.Attributes, fields); err != nil || dataField == 0 {
		return e, err
	}
	if dataField == eventTextData && !utf8.Valid(data) {
		return e, errors.New("not valid protobuf: text_data is not UTF-8")
	}
	if dataField == eventProtoData && e.DataContentType == "" {
		e.DataContentType = mediatype.Protobuf // Without a type it would be taken for JSON.
	}
	e.Data = append([]byte{}, data...)
	return e, nil
}

func readEachProtobuf(body []byte, use func(Event, error) error) error {
	m := message{rest: body}
	for m.err == nil && m.next() {
		if m.delimited && m.number == batchEvents {
			m.err = use(readProtobuf(m.content))
		}
	}
	return m.err
}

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
func (d *draft) addEntry(entry []byte) error {
	name, value, err := readPair(entry)
	if err != nil {
		return err
	}
	var last message
	m := message{rest: value}
	for m.next() {
		if int(m.number) > len(valueKinds) {
			continue
		}
		if kind := valueKinds[m.number-1]; m.delimited == (kind != ceattr.KindBoolean && kind != ceattr.KindInteger) {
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
		// Not cut to 32 bits, so that a larger number is refused and not misread.
		text = strconv.AppendInt(buffer, int64(last.varint), 10)
	case ceattr.KindBinary:
		text = base64.StdEncoding.AppendEncode(buffer, last.content)
	case ceattr.KindTimestamp:
		t, err := readTimestamp(last.content)
		if err != nil {
			return fmt.Errorf("attribute %.80q: %w", name, err)
		}
		text = t.AppendFormat(buffer, time.RFC3339Nano)
	}
	return d.add(name, text, kind)
}

func readTimestamp(timestamp []byte) (time.Time, error) {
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
		return time.Time{}, errors.New("the Timestamp is out of range")
	}
	return time.Unix(seconds, nanos).UTC(), m.err
}
