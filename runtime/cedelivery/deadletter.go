package cedelivery

import (
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// DeadLetter is a message that a consumer gave up on.
type DeadLetter struct {
	// Event is the message as an event, or nil if it is no valid CloudEvent.
	Event *runtime.Event

	// Cause is the text of the last error, cut to 1,024 bytes.
	Cause string
	// Attempts is how often the handler was called.
	Attempts int
	// Time is when the consumer gave up.
	Time time.Time

	// Origin is where the broker first had the message: "subject@sequence" on
	// JetStream, and "topic/partition@offset" on Kafka.
	Origin string
	// Headers and Body are the message as it was received, and Key is its Kafka
	// record key. Like Origin, they are empty in cemem.
	Headers   []Header
	Key, Body []byte
}

// Header is one header of a broker's message. Names can repeat.
type Header struct{ Name, Value string }
