package cenats

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

const (
	leaseRecordName = "lease"
	leaseActivity   = "keeping the durable's lease"

	// A lease lasts for the durable's AckWait, within these limits.
	minLease = 2 * time.Second
	maxLease = 30 * time.Second

	// standbyInterval is how often a process that stands by looks at the lease.
	standbyInterval = 200 * time.Millisecond
)

var errLeaseTaken = errors.New("another process has taken the lease")

// leaseRecord is the stored form of a lease.
type leaseRecord struct {
	// Owner is empty after a clean stop.
	Owner  string `json:"owner,omitempty"`
	Millis int64  `json:"millis,omitzero"`
}

// lease lets one process at a time read a durable. Its owner rewrites a record at
// intervals, and another process may take over once the record has not changed
// for the lease's duration. Every write names the record that it replaces, so of
// two that compete, the stream takes one.
//
// Its methods are called one at a time.
type lease struct {
	state    stateStream
	feed     *cedelivery.Feed
	owner    string
	duration time.Duration

	// sequence is that of the last record that this process wrote or read.
	sequence uint64
	// validUntil is when this process has to stop work. That is a fifth of the
	// duration before another can begin, so that cancelled handlers have time to return.
	validUntil time.Time
	// othersUntil is when the lease of another process runs out, unless it is renewed.
	othersUntil time.Time
}

func newLease(state stateStream, feed *cedelivery.Feed, ackWait time.Duration) *lease {
	return &lease{state: state, feed: feed, owner: rand.Text(), duration: min(max(ackWait, minLease), maxLease)}
}

// acquire stands by until this process has the lease. It returns false if ctx ends first.
func (l *lease) acquire(ctx context.Context) bool {
	for ; ctx.Err() == nil; pause(ctx, standbyInterval) {
		err := l.tryToAcquire(ctx)
		if ctx.Err() != nil {
			break
		}
		if errors.Is(err, errLeaseTaken) {
			l.feed.StandBy(true)
			l.feed.Report(leaseActivity, nil)
			continue
		}
		l.feed.Report(leaseActivity, err)
		if err == nil {
			l.feed.StandBy(false)
			return true
		}
	}
	return false
}

func (l *lease) tryToAcquire(ctx context.Context) error {
	var record leaseRecord
	msg, err := l.state.read(ctx, leaseRecordName, &record)
	switch {
	case err != nil:
		return err
	case msg == nil:
		// If someone deleted the record, its owner may still be at work.
		l.sequence = 0
	case record.Owner == "" || record.Owner == l.owner:
		l.sequence, l.othersUntil = msg.Sequence, time.Time{}
	case msg.Sequence != l.sequence:
		remaining := time.Duration(record.Millis) * time.Millisecond
		if l.othersUntil.IsZero() {
			remaining -= l.age(ctx, msg)
		}
		l.sequence, l.othersUntil = msg.Sequence, time.Now().Add(remaining)
	}
	if time.Now().Before(l.othersUntil) {
		return errLeaseTaken
	}
	// The write is finished even if ctx ends, so that release knows of it.
	return l.extend(context.WithoutCancel(ctx))
}

// age returns how long ago a record was stored, by the server's clock, or 0 if
// that is not known. It spares a process that starts long after a crash the wait.
func (l *lease) age(ctx context.Context, msg *jetstream.RawStreamMsg) time.Duration {
	stream, err := l.state.js.Stream(ctx, l.state.config().Name)
	if err != nil {
		return 0
	}
	return max(stream.CachedInfo().TimeStamp.Sub(msg.Time), 0)
}

// extend writes a record that names this process.
func (l *lease) extend(ctx context.Context) error {
	began := time.Now()
	err := l.write(ctx, leaseRecord{Owner: l.owner, Millis: l.duration.Milliseconds()})
	if err == nil {
		l.validUntil, l.othersUntil = began.Add(l.duration*4/5), time.Time{}
	}
	return err
}

// write replaces the last known record. It returns errLeaseTaken if another
// process has written one since.
func (l *lease) write(ctx context.Context, record leaseRecord) error {
	// An answer that is lost must leave time for another try.
	ctx, cancel := context.WithTimeout(ctx, l.duration*2/5)
	defer cancel()
	for {
		sequence, err := l.state.write(ctx, leaseRecordName, record, l.sequence, jetstream.WithExpectLastSequencePerSubject(l.sequence))
		if err == nil {
			l.sequence = sequence
			return nil
		}
		if !hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant) {
			return err
		}
		var current leaseRecord
		switch msg, err := l.state.read(ctx, leaseRecordName, &current); {
		case err != nil:
			return err
		case msg == nil:
			l.sequence = 0
		case current.Owner == l.owner:
			l.sequence = msg.Sequence // An earlier write was stored, though its answer was lost.
		default:
			return errLeaseTaken
		}
	}
}

// keep renews the lease until ctx ends or the lease is lost, and keeps the
// partition's deadline up to date. It calls lost, perhaps twice, as soon as the
// lease runs out, even if a renewal hangs on a dead connection.
func (l *lease) keep(ctx context.Context, partition *cedelivery.Partition, lost func()) {
	expiry := time.AfterFunc(time.Until(l.validUntil), lost)
	defer func() {
		if !expiry.Stop() || !l.isValid() {
			l.validUntil = time.Time{}
			lost() // If the timer has called it, this waits until that call is done.
		}
	}()
	for pause(ctx, l.duration/10); ctx.Err() == nil; pause(ctx, l.duration/10) {
		err := l.extend(ctx)
		if errors.Is(err, errLeaseTaken) || !expiry.Stop() {
			l.validUntil = time.Time{}
			return
		}
		expiry.Reset(time.Until(l.validUntil))
		partition.SetDeadline(l.validUntil)
		if ctx.Err() == nil {
			l.feed.Report(leaseActivity, err)
		}
	}
}

func (l *lease) isValid() bool { return time.Now().Before(l.validUntil) }

// release lets another process take over at once.
func (l *lease) release(ctx context.Context) error {
	if err := l.write(ctx, leaseRecord{}); !errors.Is(err, errLeaseTaken) {
		return err
	}
	return nil
}
