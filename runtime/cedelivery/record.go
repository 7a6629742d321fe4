package cedelivery

import (
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Record is a message of a topic, as a transport's Tail function shows it to
// someone who only watches.
type Record struct {
	// Event is the message as an event. If it is no CloudEvent, Event is nil and Err says why.
	Event *runtime.Event
	Err   error

	// Origin is where the broker has the message, in the form of [DeadLetter.Origin].
	Origin string
	// Time is when the broker stored the message.
	Time time.Time

	// Headers and Body are the message as it is stored, and Key is its Kafka record
	// key. A transport may leave them empty when it has an Event.
	Headers   []Header
	Key, Body []byte
}
