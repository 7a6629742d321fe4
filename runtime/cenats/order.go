package cenats

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// A durable delivers new messages while it waits out the AckWait of older ones
// that went to a crashed process, or were lost with a connection. Handling the new
// ones would break the order of their keys.
//
// So a reader adds messages to the feed only while it knows that it has every
// unacknowledged message of the durable. It establishes that by comparing counts
// with the server, and it stays true for as long as the durable's numbering of
// deliveries shows no gap.
type order struct {
	inOrder bool
	// lastDelivery is the number of the durable's last delivery that is accounted for.
	lastDelivery uint64
}

const (
	// catchUpWait is how long a pull waits while the reader catches up.
	catchUpWait = 50 * time.Millisecond
	// maxCatchUpPause limits the wait between two pulls that look for lost messages.
	// Each of them may bring a new message instead, which then has to be held.
	maxCatchUpPause = 400 * time.Millisecond
)

func (o *order) noteDelivery(meta *nats.MsgMetadata) {
	o.inOrder = o.inOrder && meta.Sequence.Consumer == o.lastDelivery+1
	o.lastDelivery = meta.Sequence.Consumer
}

// catchUp pulls until the reader has every unacknowledged message of the durable.
// That is no more than its last readers held, so it does not ask the feed for room.
func (r *reader) catchUp(ctx context.Context, p *puller) error {
	patience := 2*slices.Max(r.ackWaits()) + 2*replyTimeout
	lastProgress := time.Now()
	for recovered := 0; ; {
		info, err := leaderInfo(ctx, r.stream(), r.durable.Name)
		if err != nil {
			return err
		}
		r.feed.Report(r.activity, nil)
		// Messages at or below the floor have expired, or another process acknowledged them.
		missing := info.NumAckPending - r.pending.heldAbove(info.AckFloor.Stream)
		if missing > 0 && time.Since(lastProgress) > patience {
			r.feed.Policy().Logger.WarnContext(ctx, "another client holds events of this durable, so order is not kept; "+
				"it may be an earlier release, or have ConsumerConfig.Unordered", "events", missing)
			missing = 0
		}
		if missing <= 0 && recovered == 0 {
			r.inOrder, r.lastDelivery = true, info.Delivered.Consumer
			return nil
		}

		// The server sends redeliveries first, so the pulls grow while they bring those.
		room := cedelivery.Load{Events: max(min(missing, 4*recovered), 1), Bytes: maxPullBytes}
		before := len(r.waiting)
		err = p.pull(ctx, room, catchUpWait, func(msgs []*nats.Msg) error {
			r.hold(msgs)
			return nil
		})
		if err != nil {
			return err
		}
		recovered = 0
		for _, m := range r.waiting[before:] {
			if m.sequence <= info.Delivered.Stream {
				recovered++
			}
		}
		if recovered > 0 {
			lastProgress = time.Now()
		} else if missing > 0 {
			pause(ctx, min(time.Since(lastProgress)/4, maxCatchUpPause))
		}
	}
}
