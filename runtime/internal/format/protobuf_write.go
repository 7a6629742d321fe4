package format

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// The field numbers of io.cloudevents.v1.CloudEvent and the messages around it.
// The format is encoded by hand because sdk-go has generated code for that message,
// and a program that registers a message twice panics when it starts.
const (
	eventAttributes, eventBinaryData, eventTextData, eventProtoData = 5, 6, 7, 8

	pairKey, pairValue               = 1, 2 // A map entry, or an Any.
	timestampSeconds, timestampNanos = 1, 2
	batchEvents                      = 1
)

// Each of these lists is in the order of its field numbers, from 1.
var (
	requiredNames = []string{"id", "source", "specversion", "type"}
	valueKinds    = []ceattr.Kind{
		ceattr.KindBoolean, ceattr.KindInteger, ceattr.KindString, ceattr.KindBinary,
		ceattr.KindURI, ceattr.KindURIRef, ceattr.KindTimestamp,
	}
)

// writeProtobuf expects the required attributes first among the fields.
func writeProtobuf(fields []Field, dataSchema string, data []byte) []byte {
	dst := make([]byte, 0, sizeHint(fields)+len(dataSchema)+len(data))
	for i, name := range requiredNames {
		dst = appendBytes(dst, protowire.Number(i+1), Find(fields, name))
	}
	value := make([]byte, 0, 128)
	for _, field := range fields[len(requiredNames):] {
		value = appendProtobufValue(value[:0], field.Value)
		dst = appendPair(dst, eventAttributes, field.Name, value)
	}
	switch contentType := Find(fields, V1.ContentTypeName); {
	case data == nil:
		return dst
	case mediatype.IsProtobuf(contentType) && namesMessage(dataSchema):
		return appendPair(dst, eventProtoData, dataSchema, data)
	case (mediatype.IsJSON(contentType) || mediatype.IsText(contentType)) && utf8.Valid(data):
		return appendBytes(dst, eventTextData, data)
	default:
		return appendBytes(dst, eventBinaryData, data)
	}
}

// namesMessage reports whether schema can be the type URL that proto_data needs.
// A message name such as shop.v1.Order differs from a file or host name only in its capital letter.
func namesMessage(schema string) bool {
	slash := strings.LastIndexByte(schema, '/')
	name := protoreflect.FullName(schema[slash+1:])
	return slash >= 0 && name.IsValid() && name.Parent() != "" && unicode.IsUpper(rune(name.Name()[0]))
}

// appendProtobufValue appends a CloudEventAttributeValue. The value is valid, so its conversions succeed.
func appendProtobufValue(dst []byte, value ceattr.Value) []byte {
	number := protowire.Number(slices.Index(valueKinds, value.Kind()) + 1)
	switch value.Kind() {
	case ceattr.KindBoolean:
		b, _ := value.Boolean()
		return appendVarint(dst, number, int64(protowire.EncodeBool(b)))
	case ceattr.KindInteger:
		n, _ := value.Integer()
		return appendVarint(dst, number, int64(n))
	case ceattr.KindBinary:
		data, _ := value.Binary()
		return appendBytes(dst, number, data)
	case ceattr.KindTimestamp:
		t, _ := value.Timestamp()
		if t.Unix() < firstTimestampSecond || t.Unix() > lastSecond {
			return appendProtobufValue(dst, ceattr.String(value.String()))
		}
		timestamp := appendVarint(make([]byte, 0, 32), timestampSeconds, t.Unix())
		return appendBytes(dst, number, appendVarint(timestamp, timestampNanos, int64(t.Nanosecond())))
	default:
		return appendBytes(dst, number, value.String())
	}
}

// A google.protobuf.Timestamp starts with the year 1.
const firstTimestampSecond = -62135596800

func appendVarint(dst []byte, number protowire.Number, n int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.VarintType), uint64(n))
}

func appendLength(dst []byte, number protowire.Number, length int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.BytesType), uint64(length))
}

func appendBytes[Bytes string | []byte](dst []byte, number protowire.Number, content Bytes) []byte {
	return append(appendLength(dst, number, len(content)), content...)
}

// appendPair appends a map entry or an Any, which have the same shape.
func appendPair(dst []byte, number protowire.Number, key string, value []byte) []byte {
	const tags = 2
	dst = appendLength(dst, number, tags+protowire.SizeBytes(len(key))+protowire.SizeBytes(len(value)))
	return appendBytes(appendBytes(dst, pairKey, key), pairValue, value)
}

func joinProtobuf(events [][]byte) []byte {
	batch := make([]byte, 0, totalLen(events)+len(events)*(1+binary.MaxVarintLen32))
	for _, e := range events {
		batch = appendBytes(batch, batchEvents, e)
	}
	return batch
}
