package codec

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
)

// maxDepth is how deep JSON objects and arrays, or binary messages, may nest. It is
// the limit of both the JSON tokenizer and package proto, and applies to writing as
// well, so that nothing is written that cannot be read.
const maxDepth = 10000

// maxPooled is the size of the largest buffer that is kept for the next payload.
const maxPooled = 1 << 20

// Two bytes of a payload can stand for a message that takes hundreds in memory. So the
// part of a payload that has been decoded may take at most freeMemory, plus
// maxExpansion times its encoded size. Real payloads expand a few times, or up to 18
// times if they are one google.protobuf.Struct.
const (
	freeMemory   = format.DecodeAllowance
	maxExpansion = format.MaxExpansion
)

// Estimates of memory, in bytes. They come from the schema alone, so that a payload
// is accepted or refused whatever Go types it is decoded into.
const (
	memoryOfStructHeader = 40
	memoryOfOneof        = 32
	memoryOfMap          = 192
	memoryOfMapEntry     = 40
	memoryOfPointer      = 8
	memoryOfString       = 16
	memoryOfSlice        = 24

	// emptyMessagePenalty is added for a message with nothing in it. No real payload is
	// a long list of these, and the penalty makes such a list fail near its start.
	emptyMessagePenalty = 128
)

var tooExpansive = fmt.Sprintf("the payload would take more than %d MiB plus %d times its size in memory", freeMemory>>20, maxExpansion)

// budget adds up the memory that a payload takes when it is decoded.
type budget struct{ spent int64 }

// spend adds memory, and reports whether the total is allowed after offset bytes of the payload.
func (b *budget) spend(memory, offset int) bool {
	b.spent += int64(memory)
	return b.allows(0, offset)
}

// allows reports whether spend would succeed for more memory.
func (b *budget) allows(more int64, offset int) bool {
	return b.spent+more <= freeMemory+maxExpansion*int64(offset)
}

// memoryOfMessage estimates the size of the struct that protoc-gen-go generates.
func memoryOfMessage(message protoreflect.MessageDescriptor) int {
	total := memoryOfStructHeader
	for i := range message.Fields().Len() {
		switch fd := message.Fields().Get(i); {
		case inOneof(fd):
			if fd.ContainingOneof().Fields().Get(0) == fd {
				total += memoryOfOneof
			}
		case fd.IsList():
			total += memoryOfSlice
		default:
			total += memoryOfValue(fd.Kind())
		}
	}
	return total
}

func memoryOfValue(kind protoreflect.Kind) int {
	switch kind {
	case protoreflect.StringKind:
		return memoryOfString
	case protoreflect.BytesKind:
		return memoryOfSlice
	default:
		return memoryOfPointer
	}
}

func inOneof(fd protoreflect.FieldDescriptor) bool {
	return fd.ContainingOneof() != nil && !fd.ContainingOneof().IsSynthetic()
}
