// Package runtime holds what generated code and every transport share: the
// [Event], the [Sender] and [Handler] interfaces, the [Mux] that routes events
// by type, and the errors that decide whether an event is delivered again.
//
// Transports are in the packages below it: cehttp, cemem, cenats, cekafka and cepg.
//
// This package has the same name as the standard library's runtime. A file that
// needs both gives one of them another name:
//
//	import (
//		goruntime "runtime"
//
//		"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
//	)
//
// If the compiler says that runtime.NewMux is undefined, your editor has imported
// the standard library's package. Replace that import with the one above.
package runtime

import (
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
)

// Value is the typed value of an extension attribute.
type Value = ceattr.Value

// Extensions is the set of an event's extension attributes.
type Extensions = ceattr.Extensions

// Attributes holds the context attributes of an event, which are everything but its
// payload. An optional attribute that is empty counts as unset.
//
// SpecVersion says which version the sender used, and counts as 1.0 when empty.
// The other fields always have their 1.0 meaning.
type Attributes struct {
	ID, Source, Type, SpecVersion, Subject, DataContentType, DataSchema string

	Time       time.Time
	Extensions Extensions

	// AsReceived is nil, unless a receiver accepted these attributes although they break
	// the specification. Then it is a copy of them as they arrived, which lets [Sendable]
	// correct the producer's mistakes and still refuse the program's own.
	AsReceived *Attributes `json:"-"`
}

// Event is a CloudEvent with its payload still encoded. Nil Data means that
// there is no payload.
type Event struct {
	Attributes
	Data []byte
}

const partitionKeyName = "partitionkey"

// PartitionKey returns the partitionkey extension, or "". Consumers handle
// events that share a key one at a time, in order.
func (a Attributes) PartitionKey() string {
	key, _ := a.Extensions.Get(partitionKeyName)
	return key.String()
}
