package cedelivery_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// These tests run on synctest's clock, so they see the default policy's real
// delays, and fail if a goroutine is left behind.

// fakeBroker has one partition. It keeps only what a session has committed, and
// can lose a session as a crash would.
type fakeBroker struct {
	events []*runtime.Event
	size   int // Of each event.
	log    tt.Log

	mu            sync.Mutex
	acknowledged  map[int]bool
	retries       map[int]cedelivery.RetryState
	interruptions int
	letters       []cedelivery.DeadLetter
	session       *fakeSession
	away          error
	lettersHang   bool
	saves         int
}

func bubble(t *testing.T, events []*runtime.Event, test func(*testing.T, *fakeBroker)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &fakeBroker{events: events, size: 1024, acknowledged: map[int]bool{}, retries: map[int]cedelivery.RetryState{}})
	})
}

// run starts a consumer, and lets it do all that it can without time passing.
func (b *fakeBroker) run(t *testing.T, h runtime.Handler, policy cedelivery.Policy) *tt.Running {
	policy.Logger = b.log.Logger()
	consumer, err := cedelivery.NewConsumer(b, policy)
	tt.Check(t, err)
	running := tt.Run(t, consumer, h)
	synctest.Wait()
	return running
}

func (b *fakeBroker) locked(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
}

// crash makes the broker deaf to the current session.
func (b *fakeBroker) crash() { b.locked(func() { b.session = nil }) }

func (b *fakeBroker) deadLetters() (letters []cedelivery.DeadLetter) {
	b.locked(func() { letters = slices.Clone(b.letters) })
	return letters
}

func (b *fakeBroker) backlog() (backlog int) {
	b.locked(func() { backlog = len(b.events) - len(b.acknowledged) })
	return backlog
}

func (*fakeBroker) Describe() cedelivery.Description {
	return cedelivery.Description{System: "fake", Topic: "orders", Consumer: "billing"}
}

func (*fakeBroker) Status(context.Context) (cedelivery.Status, error) {
	return cedelivery.Status{}, errors.ErrUnsupported
}

func (*fakeBroker) OpenDeadLetters(context.Context) (cedelivery.DeadLetterStore, error) {
	return nil, errors.ErrUnsupported
}

func (b *fakeBroker) Open(_ context.Context, feed *cedelivery.Feed) (cedelivery.Session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.session = &fakeSession{
		broker: b, feed: feed, partition: feed.Claim(b.interruptions),
		acknowledged: map[int]bool{}, retries: map[int]cedelivery.RetryState{},
	}
	b.interruptions = b.session.partition.Interruptions()
	return b.session, nil
}

type fakeSession struct {
	broker    *fakeBroker
	feed      *cedelivery.Feed
	partition *cedelivery.Partition
	// These are not committed yet. The broker's lock guards them.
	acknowledged map[int]bool
	retries      map[int]cedelivery.RetryState
}

func (s *fakeSession) Fetch(ctx context.Context) error {
	const batch = 100
	b := s.broker
	for next := 0; next < len(b.events); {
		room, ok := s.feed.Room(ctx)
		if !ok {
			return nil
		}
		room.Events = min(room.Events, batch)
		b.mu.Lock()
		for added := (cedelivery.Load{}); !added.Reaches(room) && next < len(b.events); next++ {
			if e := b.events[next]; !b.acknowledged[next] {
				message := fakeMessage{s, next}
				s.partition.Add(&cedelivery.Delivery{Message: message, Event: e, Key: e.PartitionKey(), Size: b.size, Retry: b.retries[next]})
				added.Add(b.size)
			}
		}
		b.mu.Unlock()
	}
	<-ctx.Done()
	return nil
}

func (s *fakeSession) Commit(context.Context) error { return s.commit(s.partition.Interruptions()) }
func (s *fakeSession) Close(context.Context) error  { return s.commit(0) }

func (s *fakeSession) commit(interruptions int) error {
	b := s.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.away == nil && b.session == s {
		maps.Copy(b.acknowledged, s.acknowledged)
		maps.Copy(b.retries, s.retries)
		clear(s.acknowledged)
		clear(s.retries)
		b.interruptions = interruptions
	}
	return b.away
}

func (s *fakeSession) Ping(context.Context) (err error) {
	s.broker.locked(func() { err = s.broker.away })
	return err
}

type fakeMessage struct {
	*fakeSession
	index int
}

func (m fakeMessage) Acknowledge() { m.broker.locked(func() { m.acknowledged[m.index] = true }) }

func (m fakeMessage) SaveRetry(state cedelivery.RetryState) {
	m.broker.locked(func() { m.retries[m.index] = state; m.broker.saves++ })
}

func (m fakeMessage) StoreDeadLetter(ctx context.Context, letter cedelivery.DeadLetter) error {
	b := m.broker
	if b.lettersHang {
		<-ctx.Done()
		return ctx.Err()
	}
	letter.Event = b.events[m.index]
	b.locked(func() {
		if b.session == m.fakeSession {
			b.letters = append(b.letters, letter)
		}
	})
	return nil
}
