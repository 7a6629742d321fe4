package cehttp

import (
	"bytes"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/format"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/mediatype"
)

// A few bytes of a payload can stand for a message that takes a hundred times as much
// memory, and the handler keeps that message for as long as it runs. Counting bodies
// alone would therefore not bound a receiver's memory. So before it calls a handler, a
// receiver also reserves what decoding the payload could take.
const (
	// decodedBudgetFactor is the size of the budget for decoded payloads, as a multiple
	// of that for bodies.
	decodedBudgetFactor = 4
	// freeDecodedBytes is what a request may take without reserving it, so that
	// ordinary events never wait.
	freeDecodedBytes = 1 << 20
	// bytesPerValue is the memory of a typical generated message.
	bytesPerValue = 128
	// bytesPerExtension is the memory of an extension attribute with a short name and value.
	bytesPerExtension = 64
	// parsingExpansion is the most memory that parsing a batch briefly takes, as a multiple of its size.
	parsingExpansion = 10
)

// reserveForDecoding waits for room to decode events, and reports whether it got it.
func (u *upload) reserveForDecoding(events []*runtime.Event) bool {
	var total, largest int64
	for _, e := range events {
		size := maxDecodedSize(e)
		total += size
		largest = max(largest, size)
	}
	need := min(total, largest*int64(min(len(events), u.handler.batchConcurrency)))
	return u.reserveDecoded(need)
}

// reserveForParsing waits for room to parse a body of size bytes, and reports whether it got it.
func (u *upload) reserveForParsing(size int) bool {
	return u == nil || u.reserveDecoded(int64(size)*parsingExpansion)
}

// reserveDecoded waits for need bytes of the budget for decoded payloads.
func (u *upload) reserveDecoded(need int64) bool {
	if need <= freeDecodedBytes {
		return true
	}
	u.decoded = &claim{budget: &u.handler.decodedPayloads}
	// A request that needed the whole budget would never get it while others keep arriving.
	need = min(need, int64(u.decoded.budget.size/4*3))
	return u.waitFor(u.decoded, int(need), maxBudgetWait-u.waited)
}

// countExtensions counts a batch at the size of its extension attributes in memory, if that
// is more than its body, and reports whether it fits. They are already in memory by
// now, so waiting for room would not help.
func (u *upload) countExtensions(events []*runtime.Event) bool {
	size := 0
	for _, e := range events {
		size += e.Extensions.Len() * bytesPerExtension
	}
	return size <= freeDecodedBytes || u.large == nil || u.large.use(size)
}

// maxDecodedSize estimates the most memory that generated code could need for the payload of e.
func maxDecodedSize(e *runtime.Event) int64 {
	values := len(e.Data) / 2 // An empty message takes two bytes in protobuf.
	switch contentType := e.DataContentType; {
	case mediatype.IsJSON(contentType):
		// A backslash counts because JSON inside a string may spell its punctuation as escapes.
		values = bytes.Count(e.Data, []byte(",")) + bytes.Count(e.Data, []byte("{")) + bytes.Count(e.Data, []byte(`\`))
	case !mayBeDecoded(contentType):
		return 0
	}
	size := int64(len(e.Data))
	return min(size+int64(values)*bytesPerValue, format.DecodeAllowance+format.MaxExpansion*size)
}

// mayBeDecoded reports whether generated code reads a payload of a content type other than JSON.
func mayBeDecoded(contentType string) bool {
	switch mediatype.Essence(contentType) {
	case "", "text/plain", "application/octet-stream":
		return true
	default:
		return mediatype.IsProtobuf(contentType)
	}
}
