package cenats

import (
	"maps"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// protocol is the NATS protocol binding of CloudEvents.
var protocol = cebinding.NewProtocol(cebinding.Settings{
	Prefix: "ce-", ContentTypeHeader: "Content-Type", PrefixedContentType: true, PercentCoded: true,
})

// isDeleteMarker reports whether the server itself stored a message, to say that
// the last one on its subject was removed.
func isDeleteMarker(header nats.Header, body []byte) bool {
	return len(body) == 0 && header.Get(jetstream.MarkerReasonHeader) != "" && !protocol.HasEvent(cebinding.Pairs(header))
}

func headerList(header nats.Header) []cedelivery.Header {
	list := make([]cedelivery.Header, 0, len(header))
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			list = append(list, cedelivery.Header{Name: name, Value: value})
		}
	}
	return list
}

func headerMap(headers []cedelivery.Header) nats.Header {
	header := make(nats.Header, len(headers)+1)
	for _, h := range headers {
		header.Add(h.Name, h.Value)
	}
	return header
}
