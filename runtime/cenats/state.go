package cenats

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// stateStreamBytes is the stream's size if the account requires one. That is room
// for about 25,000 records.
const stateStreamBytes = 5_000_000

// stateStream holds small JSON records that the processes of a durable share:
// its lease, and what they know about events that are waiting for a retry.
//
// It is apart from the dead-letter stream so that a consumer goes on working
// when that one is full.
type stateStream struct{ *sideStream }

func newStateStream(js jetstream.JetStream, cfg ConsumerConfig, source *jetstream.StreamInfo) stateStream {
	s := stateStream{newSideStream(js, cfg, source, "_STATE")}
	s.purpose, s.requiredSize = "consumer state", stateStreamBytes
	s.template = jetstream.StreamConfig{Name: cfg.Stream + "_CONSUMERSTATE", MaxMsgsPerSubject: 1}
	return s
}

// read fills record, and returns the message that held it, or nil if there is none.
func (s stateStream) read(ctx context.Context, name string, record any) (*jetstream.RawStreamMsg, error) {
	msg, err := nilIfMissing(s.stream().GetLastMsgForSubject(ctx, s.subject(name)))
	if err != nil {
		return nil, s.recreateIfDeleted(ctx, fmt.Errorf("reading %q: %w", s.subject(name), explainSilence(s.js, err)))
	}
	if msg != nil {
		// A damaged record reads as an empty one, so that it cannot stop the consumer for good.
		_ = json.Unmarshal(msg.Data, record)
	}
	return msg, nil
}

// write stores a record in place of the one with the sequence previous, or 0.
func (s stateStream) write(ctx context.Context, name string, record any, previous uint64, opts ...jetstream.PublishOpt) (uint64, error) {
	data, err := json.Marshal(record)
	if err != nil {
		return 0, err
	}
	sequence, err := s.publish(ctx, name, &nats.Msg{Data: data}, opts...)
	if err != nil {
		return 0, s.recreateIfDeleted(ctx, err)
	}
	if previous != 0 && previous < sequence && s.config().MaxMsgsPerSubject != 1 {
		// The user's own stream keeps old records. One that is left over does no harm.
		_ = s.delete(ctx, previous)
	}
	return sequence, nil
}

// recreateIfDeleted makes the stream again if err says that it is gone, for the
// next attempt. It still returns err.
func (s stateStream) recreateIfDeleted(ctx context.Context, err error) error {
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrNoStreamResponse) {
		return errors.Join(err, s.findOrCreate(ctx, leaseRecordName))
	}
	return err
}
