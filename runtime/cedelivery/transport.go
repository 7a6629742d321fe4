package cedelivery

import (
	"context"
	"iter"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
)

// Transport connects a [Consumer] to one named consumer of one topic on a
// broker. It only fetches, acknowledges and stores. Concurrency, order,
// retries, timeouts, logging and draining are the Consumer's work.
//
// Only the author of a transport needs this interface, the types that it
// mentions, and [Feed]. They may still change between releases. Package
// transporttest checks an implementation.
type Transport interface {
	// Describe names the consumer. It does not contact the broker.
	Describe() Description

	// Open starts one call of [Consumer.Run]. It checks or creates what the
	// consumer needs on the broker, and its error ends Run. ctx limits only Open.
	Open(ctx context.Context, feed *Feed) (Session, error)

	// Status asks the broker. It must not read every event or dead letter.
	Status(ctx context.Context) (Status, error)

	// OpenDeadLetters gives access to the consumer's dead letters, whether or not
	// it is running. It fails if the broker does not know the consumer, so that a
	// mistyped name is not taken for a consumer that has never failed.
	OpenDeadLetters(ctx context.Context) (DeadLetterStore, error)
}

// Description names a consumer in errors, logs and metrics.
type Description struct {
	// System is the kind of broker, such as "kafka".
	System string
	// Topic is the topic, stream or queue.
	Topic string
	// Consumer is the group or durable.
	Consumer string
	// Volatile is true if no broker takes back unacknowledged events. A consumer
	// that stops then goes on working, with retries too, until it holds no event
	// or its drain timeout runs out.
	Volatile bool
}

// Session is a transport's side of one call of [Consumer.Run]. Fetch, Commit
// and Ping run beside each other, but each has only one call at a time.
type Session interface {
	// Fetch adds messages to the feed, as [Feed.Room] allows, until ctx ends. It
	// rides out trouble with the broker, which it passes to [Feed.Report]. It
	// returns an error only if trying again cannot help, and that ends Run.
	Fetch(ctx context.Context) error

	// Commit returns nil once the broker has durably stored every call of
	// [Message.Acknowledge] and [Message.SaveRetry] that came before it. What it
	// fails to store stays pending for the next call, unless its partition is lost.
	//
	// The consumer calls it five times a second, through the drain too, and more
	// often after repeated crashes. With nothing to store it should do nothing.
	Commit(ctx context.Context) error

	// Ping checks that the broker can be reached. It is called once a second.
	Ping(ctx context.Context) error

	// Close is called last, when Fetch has returned and every partition is
	// revoked. It commits, and hands the unacknowledged messages back so that the
	// next consumer gets them at once. The consumer logs its error. Run returns it
	// only for a volatile transport, where it means that events were left.
	Close(ctx context.Context) error
}

// Message is a transport's side of a [Delivery]. The consumer calls one of its
// methods at a time, holds no lock while it does, and calls none after the
// message's partition is revoked.
type Message interface {
	// Acknowledge says that the message is handled, or stored as a dead letter. It
	// must not wait for the broker: [Session.Commit] does that, and can fail.
	Acknowledge()

	// SaveRetry says what the next consumer has to know if it gets this message.
	// Like Acknowledge it must not wait, and takes effect by the next commit.
	SaveRetry(state RetryState)

	// StoreDeadLetter stores the message as a dead letter, with the Cause, Attempts
	// and Time of letter. It is called until it succeeds, and Acknowledge follows.
	// It has to return soon after ctx ends.
	StoreDeadLetter(ctx context.Context, letter DeadLetter) error
}

// Detacher is a [Message] that points into a far larger buffer, which it must
// not keep alive while it waits.
type Detacher interface {
	// Detach copies what the message and its Delivery's Event need from the buffer.
	// It is called before the message waits for anything but a worker, and before
	// StoreDeadLetter. It may be called repeatedly, and under the feed's lock.
	Detach()
}

// RetryState is what a consumer knows about a message that it has not finished.
// A transport stores it, and gives it back when it delivers the message again.
type RetryState struct {
	// Attempts is the number of handler calls so far, and Failures is how many of
	// them count towards [Policy.MaxAttempts]. A transport that is short of space
	// may drop both, and the count then starts again.
	Attempts, Failures int

	// NotBefore is the earliest time for the next call. A transport may round it
	// up. It may drop it unless Requested is true.
	NotBefore time.Time
	// Requested is true if the handler asked for the wait, with [runtime.RetryAfter].
	Requested bool

	// Outage is true if the last call failed during an outage. A transport that
	// drops it lets each restart in a long outage make a few more dead letters.
	Outage bool

	// Crashes is the number of calls in a row that began and never returned. It
	// has to be stored exactly. It is above zero for about [Policy.Concurrency]
	// unacknowledged messages at most.
	Crashes int
}

// Delivery is one message on its way through a consumer. A transport fills in
// the exported fields and passes it to [Partition.Add]. After that it may
// change only the event's Data, in [Detacher.Detach].
type Delivery struct {
	Message Message

	// Event is the message as an event. Each handler call gets its own copy. If the
	// message is no event, Event is nil and Err says why.
	Event *runtime.Event
	Err   error

	// Key orders the delivery behind earlier ones with the same key, unless it is empty.
	Key string
	// Size is roughly the number of bytes of memory that the message takes.
	Size int

	// Retry is the state last saved for this message, if there is any.
	Retry RetryState
	// Interruptions is how often the broker has delivered the message before. The
	// consumer takes that as a hint of a crash loop, so too high a count only costs
	// time. If the broker does not count deliveries, use [Partition.Interruptions].
	Interruptions int

	progress
}

// DeadLetterStore is one use of a consumer's dead letters. Its methods are
// called one at a time, but also from inside a loop over List.
type DeadLetterStore interface {
	// List yields the letters that exist when it starts, oldest first, so that it
	// ends even if resent letters fail again at once. An error ends the list.
	List(ctx context.Context) iter.Seq2[DeadLetter, error]

	// Resend hands letters from List, in their order, to this consumer alone, and
	// then removes them. If it is interrupted, none is lost or overtaken by a later one.
	Resend(ctx context.Context, letters []DeadLetter) error

	// Discard removes letters from List.
	Discard(ctx context.Context, letters []DeadLetter) error

	// Replace is Resend for the one letter with the ID of letter, with fixed in
	// place of its message. Its error wraps [ErrNoSuchLetter] if that letter is gone.
	Replace(ctx context.Context, letter DeadLetter, fixed *runtime.Event) error

	// Close releases what OpenDeadLetters took.
	Close()
}
