package transcode

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// value is a number's bits, or the content of a string, bytes or a message.
type value struct {
	bits  uint64
	bytes []byte
}

func (v value) isZero() bool { return v.bits == 0 && len(v.bytes) == 0 }

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

// readRecord reads a tag, which has been checked, and its value.
func (f *field) readRecord(wire []byte) (v value, rest []byte, ok bool) {
	_, wireType, size := protowire.ConsumeTag(wire)
	if wireType != f.wireType {
		return v, nil, false
	}
	return f.readValue(wire[size:])
}

func (f *field) readValue(wire []byte) (v value, rest []byte, ok bool) {
	size := -1
	switch f.wireType {
	case protowire.VarintType:
		v.bits, size = protowire.ConsumeVarint(wire)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(wire)
		v.bits = uint64(bits)
	case protowire.Fixed64Type:
		v.bits, size = protowire.ConsumeFixed64(wire)
	case protowire.BytesType:
		v.bytes, size = protowire.ConsumeBytes(wire)
	}
	switch f.kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Sint32Kind, protoreflect.EnumKind:
		v.bits &= math.MaxUint32
	}
	return v, wire[max(size, 0):], size >= 0
}

func (f *field) appendValue(dst []byte, v value, depth int) ([]byte, bool) {
	switch f.kind {
	case protoreflect.StringKind:
		dst, err := jsontext.AppendQuote(dst, v.bytes)
		return dst, err == nil
	case protoreflect.MessageKind:
		if f.message.isTimestamp {
			return f.message.appendTimestamp(dst, v.bytes)
		}
		return f.message.appendObject(dst, v.bytes, depth+1)
	case protoreflect.EnumKind:
		named := f.enum.Values().ByNumber(protoreflect.EnumNumber(v.bits))
		if named == nil || f.enum.FullName() == "google.protobuf.NullValue" {
			return nil, false
		}
		return append(append(append(dst, '"'), named.Name()...), '"'), true
	case protoreflect.BytesKind:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.bytes), '"'), true
	case protoreflect.BoolKind:
		return strconv.AppendBool(dst, v.bits != 0), true
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		return strconv.AppendInt(dst, int64(int32(v.bits)), 10), true
	case protoreflect.Sint32Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(v.bits), 10), true
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return strconv.AppendUint(dst, v.bits, 10), true
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return append(strconv.AppendInt(append(dst, '"'), int64(v.bits), 10), '"'), true
	case protoreflect.Sint64Kind:
		return append(strconv.AppendInt(append(dst, '"'), protowire.DecodeZigZag(v.bits), 10), '"'), true
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return append(strconv.AppendUint(append(dst, '"'), v.bits, 10), '"'), true
	case protoreflect.FloatKind:
		return appendFloat(dst, float64(math.Float32frombits(uint32(v.bits))), 32)
	case protoreflect.DoubleKind:
		return appendFloat(dst, math.Float64frombits(v.bits), 64)
	}
	return nil, false
}

func appendFloat(dst []byte, f float64, bits int) ([]byte, bool) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, false
	}
	return jsontext.AppendFloat(dst, f, bits), true
}

func (m *message) appendTimestamp(dst, wire []byte) ([]byte, bool) {
	runs, ok := m.split(make([]run, 0, 2), wire)
	var secondsAndNanos [2]value
	for i := 0; ok && i < len(runs); i++ {
		secondsAndNanos[runs[i].field], _, ok = m.fields[runs[i].field].readRecord(runs[i].records)
	}
	t := timestamppb.Timestamp{Seconds: int64(secondsAndNanos[0].bits), Nanos: int32(secondsAndNanos[1].bits)}
	if !ok || !t.IsValid() {
		return nil, false
	}
	dst = bytes.TrimSuffix(t.AsTime().AppendFormat(append(dst, '"'), time.RFC3339Nano), []byte("Z"))
	// Protobuf JSON has 0, 3, 6 or 9 digits of a second.
	for t.Nanos != 0 && (len(dst)-1-bytes.LastIndexByte(dst, '.'))%3 != 0 {
		dst = append(dst, '0')
	}
	return append(dst, `Z"`...), true
}
