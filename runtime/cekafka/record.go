package cekafka

import (
	"bytes"
	"iter"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

var (
	// protocol is the Kafka protocol binding of CloudEvents.
	protocol = cebinding.NewProtocol(cebinding.Settings{Prefix: "ce_", ContentTypeHeader: "content-type", Tombstones: true})
	// letterFormat reserves no header names, because a Kafka broker acts on none.
	letterFormat = cedelivery.LetterFormat{}
)

// eventRecord returns e as a record, which shares no memory with it.
func eventRecord(topic string, e *runtime.Event, options cebinding.WriteOptions) (*kgo.Record, error) {
	r := &kgo.Record{Topic: topic, Headers: make([]kgo.RecordHeader, 0, 7+e.Extensions.Len())}
	values := make([]byte, 0, 256) // The key and all headers usually fit in this one array.
	toBytes := func(text string) []byte {
		values = append(values, text...)
		return values[len(values)-len(text) : len(values) : len(values)]
	}
	body, err := protocol.Write(e, options, func(name, value string) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: toBytes(value)})
	})
	if err != nil {
		return nil, err
	}
	r.Value = bytes.Clone(body) // The client can outlast a cancelled Send.
	if key := e.PartitionKey(); key != "" {
		r.Key = toBytes(key)
	}
	return r, nil
}

// sizeOf is a little more than r takes in a batch of its own.
func sizeOf(r *kgo.Record) int {
	const batchAndRecordFraming, headerFraming = 96, 8
	size := batchAndRecordFraming + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerFraming + len(h.Key) + len(h.Value)
	}
	return size
}

// headerPairs yields copies of a record's headers, which share one allocation.
func headerPairs(r *kgo.Record) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		var text strings.Builder
		size := 0
		for _, h := range r.Headers {
			size += len(h.Key) + len(h.Value)
		}
		text.Grow(size)
		for _, h := range r.Headers {
			start := text.Len()
			text.WriteString(h.Key)
			text.Write(h.Value)
			if both := text.String()[start:]; !yield(both[:len(h.Key)], both[len(h.Key):]) {
				return
			}
		}
	}
}

// copyRecord returns the headers, key and body of r, apart from its batch.
func copyRecord(r *kgo.Record) cedelivery.DeadLetter {
	headers := make([]cedelivery.Header, 0, len(r.Headers))
	for name, value := range headerPairs(r) {
		headers = append(headers, cedelivery.Header{Name: name, Value: value})
	}
	return cedelivery.DeadLetter{Headers: headers, Key: bytes.Clone(r.Key), Body: bytes.Clone(r.Value)}
}

// letterRecord returns a dead letter as it is stored. Every letter goes to
// partition 0, which keeps them in order.
func letterRecord(topic string, letter cedelivery.DeadLetter) *kgo.Record {
	r := &kgo.Record{Topic: topic, Key: letter.Key, Value: letter.Body}
	for _, h := range letterFormat.Headers(letter) {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: []byte(h.Value)})
	}
	return r
}

// parseLetter undoes letterRecord. It does not fill in the letter's ID or Event.
func parseLetter(r *kgo.Record) cedelivery.DeadLetter {
	stored := copyRecord(r)
	letter := letterFormat.Parse(stored.Headers)
	letter.Key, letter.Body = stored.Key, stored.Body
	return letter
}
