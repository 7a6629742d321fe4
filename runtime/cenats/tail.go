package cenats

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cebinding"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// TailConfig says what [Tail] follows. It needs a Stream or a SubjectPrefix.
type TailConfig struct {
	// Stream is the stream to follow. The default is the one that captures SubjectPrefix.
	Stream string
	// SubjectPrefix limits the messages to those of the senders with that prefix.
	SubjectPrefix string
	// StartAtEnd starts after the stream's last message, and not at its first.
	StartAtEnd bool
	// Started is called, if it is set, once the starting point is fixed. Whatever
	// is sent after that is yielded.
	Started func()
}

// workQueueInterval is how often Tail looks for new messages in a work queue.
const workQueueInterval = 100 * time.Millisecond

var errLoopEnded = errors.New("the caller has ended its loop")

// Tail yields a stream's messages in order, and waits for more until ctx ends,
// which is no error. It touches no durable and leaves nothing behind. It rides
// out server restarts, and any other error ends it.
//
// In a work queue, it misses the messages that a consumer takes before it has
// looked, which it does ten times a second.
func Tail(ctx context.Context, js jetstream.JetStream, cfg TailConfig) iter.Seq2[cedelivery.Record, error] {
	return func(yield func(cedelivery.Record, error) bool) {
		t := &tail{js: js, yield: yield, subject: ">"}
		err := t.open(timePerRequest{ctx}, cfg)
		if err == nil {
			err = t.follow(timePerRequest{ctx})
		}
		if ctx.Err() == nil && !errors.Is(err, errLoopEnded) {
			yield(cedelivery.Record{}, err)
		}
	}
}

// tail is one loop over [Tail].
type tail struct {
	js      jetstream.JetStream
	yield   func(cedelivery.Record, error) bool
	stream  jetstream.Stream
	subject string
	// next is the first sequence that has not been yielded.
	next uint64
}

func (t *tail) open(ctx context.Context, cfg TailConfig) (err error) {
	if t.js == nil || cfg.Stream == "" && cfg.SubjectPrefix == "" {
		return errors.New("cenats: Tail needs a JetStream, and a Stream or a SubjectPrefix")
	}
	if cfg.Stream == "" {
		if cfg.Stream, err = FindStream(ctx, t.js, cfg.SubjectPrefix); err != nil {
			return err
		}
	}
	if cfg.SubjectPrefix != "" {
		if err := checkPrefix(cfg.SubjectPrefix); err != nil {
			return fmt.Errorf("cenats: %w", err)
		}
		t.subject = cfg.SubjectPrefix + ".>"
	}
	if t.stream, err = openStream(ctx, t.js, cfg.Stream); err != nil {
		return fmt.Errorf("cenats: %w", err)
	}
	if t.next = 1; cfg.StartAtEnd {
		t.next = t.stream.CachedInfo().State.LastSeq + 1
	}
	if cfg.Started != nil {
		cfg.Started()
	}
	return nil
}

// follow always returns an error.
func (t *tail) follow(ctx context.Context) error {
	config, read := t.stream.CachedInfo().Config, t.readWithConsumer
	if config.Retention == jetstream.WorkQueuePolicy {
		read = t.readWorkQueue // A consumer would take the messages from the queue.
	}
	for ; ctx.Err() == nil; pause(ctx, errorPause) {
		err := explainSilence(t.js, read(ctx))
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		if refused && !isUnavailable(refusal) || errors.Is(err, errLoopEnded) ||
			errors.Is(err, nats.ErrPermissionViolation) || t.js.Conn().IsClosed() {
			return fmt.Errorf("cenats: following stream %q: %w", config.Name, err)
		}
	}
	return ctx.Err()
}

// readWithConsumer reads through an ephemeral consumer until something goes wrong.
func (t *tail) readWithConsumer(ctx context.Context) error {
	// Cancelling the request could leave a consumer whose name is not known.
	consumer, err := t.stream.CreateConsumer(context.WithoutCancel(ctx), jetstream.ConsumerConfig{
		FilterSubjects: []string{t.subject}, AckPolicy: jetstream.AckNonePolicy,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: t.next,
		MemoryStorage: true,
	})
	if err != nil {
		return err
	}
	defer func() {
		if t.js.Conn().IsConnected() {
			// If this fails, the server deletes the consumer after a few idle seconds.
			_ = t.stream.DeleteConsumer(context.WithoutCancel(ctx), consumer.CachedInfo().Name)
		}
	}()
	p, err := newPuller(t.js, consumer.CachedInfo())
	if err != nil {
		return err
	}
	defer p.close()

	deliveries := order{inOrder: true}
	receive := func(msgs []*nats.Msg) error {
		for _, msg := range msgs {
			meta, err := msg.Metadata()
			if err != nil {
				return err
			}
			if deliveries.noteDelivery(meta); !deliveries.inOrder {
				return errors.New("messages were lost on the way")
			}
			if err := t.emit(ctx, &jetstream.RawStreamMsg{
				Subject: msg.Subject, Sequence: meta.Sequence.Stream, Time: meta.Timestamp, Header: msg.Header, Data: msg.Data,
			}); err != nil {
				return err
			}
		}
		return nil
	}
	for err == nil {
		err = p.pull(ctx, cedelivery.Load{Events: maxPullEvents, Bytes: maxPullBytes}, pullWait, receive)
	}
	if errors.Is(err, jetstream.ErrConsumerDeleted) {
		return nil // The next consumer finds out whether the stream is gone too.
	}
	return err
}

func (t *tail) readWorkQueue(ctx context.Context) error {
	for ; ctx.Err() == nil; pause(ctx, workQueueInterval) {
		for msg, err := range scan(ctx, t.stream, t.subject, t.next, math.MaxUint64) {
			if err == nil {
				err = t.emit(ctx, msg)
			}
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (t *tail) emit(ctx context.Context, msg *jetstream.RawStreamMsg) error {
	if msg.Sequence < t.next || isDeleteMarker(msg.Header, msg.Data) {
		return nil
	}
	t.next = msg.Sequence + 1
	record := cedelivery.Record{Origin: origin(msg.Subject, msg.Sequence), Time: msg.Time, Body: msg.Data}
	record.Headers = headerList(msg.Header)
	record.Event, record.Err = protocol.Read(cebinding.Pairs(msg.Header), msg.Data)
	if ctx.Err() != nil || !t.yield(record, nil) {
		return errLoopEnded
	}
	return nil
}
