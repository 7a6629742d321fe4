package cenats

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// retryRecord is the stored form of a [cedelivery.RetryState].
type retryRecord struct {
	Attempts  int       `json:"attempts,omitzero"`
	Failures  int       `json:"failures,omitzero"`
	NotBefore time.Time `json:"notBefore,omitzero"`
	Crashes   int       `json:"crashes,omitzero"`
	Outage    bool      `json:"outage,omitzero"`
}

// recordOf returns the zero record unless the handler asked for a wait, may have
// crashed the process, or failed in an outage, when calls are few. So ordinary
// failures, however many, write nothing.
func recordOf(state cedelivery.RetryState) retryRecord {
	if !state.Requested && state.Crashes == 0 && !state.Outage {
		return retryRecord{}
	}
	record := retryRecord{Attempts: state.Attempts, Failures: state.Failures, Crashes: state.Crashes, Outage: state.Outage}
	if state.Requested {
		record.NotBefore = state.NotBefore.UTC()
	}
	return record
}

func (r retryRecord) state() cedelivery.RetryState {
	return cedelivery.RetryState{
		Attempts: r.Attempts, Failures: r.Failures, Crashes: r.Crashes, Outage: r.Outage,
		NotBefore: r.NotBefore, Requested: !r.NotBefore.IsZero(),
	}
}

// retryStore keeps one record in the state stream for each message of a durable
// that needs one.
type retryStore struct {
	state stateStream
	// prefix begins the names of the records, which end with a message's position.
	prefix string

	mu sync.Mutex
	// unsaved has the changes for the next commit. The zero record stands for a deletion.
	unsaved map[position]retryRecord
	// stored has the sequences of the records that this process has read or written.
	stored map[position]uint64
}

func newRetryStore(state stateStream, kind string) *retryStore {
	return &retryStore{
		state: state, prefix: "retry." + kind + ".",
		unsaved: map[position]retryRecord{}, stored: map[position]uint64{},
	}
}

func (s *retryStore) nameOf(p position) string { return s.prefix + p.String() }

func (s *retryStore) set(p position, record retryRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved[p] = record
}

// commit stores the changes so far.
func (s *retryStore) commit(ctx context.Context) error {
	s.mu.Lock()
	changed := slices.Collect(maps.Keys(s.unsaved))
	s.mu.Unlock()
	return inParallel(ctx, len(changed), func(ctx context.Context, i int) error { return s.save(ctx, changed[i]) })
}

func (s *retryStore) save(ctx context.Context, p position) (err error) {
	s.mu.Lock()
	record, previous := s.unsaved[p], s.stored[p]
	s.mu.Unlock()
	var sequence uint64
	if record != (retryRecord{}) {
		sequence, err = s.state.write(ctx, s.nameOf(p), record, previous)
	} else if previous != 0 {
		err = s.remove(ctx, p)
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stored[p] = sequence; sequence == 0 {
		delete(s.stored, p)
	}
	if s.unsaved[p] == record {
		delete(s.unsaved, p)
	}
	return nil
}

// remove looks up a record's sequence, since another process may have rewritten
// the record, or the stream may have been created again.
func (s *retryStore) remove(ctx context.Context, p position) error {
	msg, err := s.state.read(ctx, s.nameOf(p), &retryRecord{})
	if msg == nil {
		return err
	}
	return s.state.delete(ctx, msg.Sequence)
}

// restore gives messages that were delivered before their saved state.
func (s *retryStore) restore(ctx context.Context, messages []*message) error {
	if len(messages) == 0 {
		return nil
	}
	// Usually there is no record at all, which saves a request for each message.
	oldest, err := s.oldestRecord(ctx)
	if err != nil {
		return err
	}
	return inParallel(ctx, len(messages), func(ctx context.Context, i int) error {
		m := messages[i]
		s.mu.Lock()
		record, isUnsaved := s.unsaved[m.position]
		s.mu.Unlock()
		if !isUnsaved && oldest != nil {
			msg, err := s.state.read(ctx, s.nameOf(m.position), &record)
			if msg == nil {
				return err
			}
			s.mu.Lock()
			s.stored[m.position] = msg.Sequence
			s.mu.Unlock()
		}
		m.Retry, m.hasRecord = record.state(), record != retryRecord{}
		return nil
	})
}

func (s *retryStore) oldestRecord(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	msg, err := nextMessage(ctx, s.state.stream(), s.state.subject(s.prefix+"*"), 1)
	return msg, s.state.recreateIfDeleted(ctx, err)
}

// sweep deletes the oldest records, for as long as their messages are at or below
// the durable's acknowledgement floor. A crash just after an acknowledgement leaves
// such records, and so does a message that expires while it waits.
func (s *retryStore) sweep(ctx context.Context, floor uint64) error {
	for {
		msg, err := s.oldestRecord(ctx)
		if msg == nil || sequenceIn(strings.TrimPrefix(msg.Subject, s.state.subject(s.prefix))) > floor {
			return err
		}
		if err := s.state.delete(ctx, msg.Sequence); err != nil {
			return err
		}
	}
}
