package cenats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

const (
	statusHeader       = "Status"
	statusNoResponders = "503"

	// These keep a pull far below what the server buffers for a client.
	maxPullEvents = 1024
	maxPullBytes  = 8 << 20
	// replyTimeout is how long a server may take over an answer that is due.
	replyTimeout = 2 * time.Second
)

var errDisconnected = errors.New("the connection to the server was lost")

// puller makes pull requests, one at a time. The library's readers would not do:
// Fetch cannot bound both messages and bytes, and drops what is on its way when
// cancelled; Messages buffers what nobody then keeps alive.
type puller struct {
	conn    *nats.Conn
	subject string
	limits  jetstream.ConsumerConfig
	sub     *nats.Subscription
	inbox   chan *nats.Msg
	arrived []*nats.Msg
	outages chan nats.Status
}

func newPuller(js jetstream.JetStream, durable *jetstream.ConsumerInfo) (p *puller, err error) {
	api := cmp.Or(js.Options().APIPrefix, jetstream.DefaultAPIPrefix)
	if domain := js.Options().Domain; domain != "" {
		api = "$JS." + domain + ".API"
	}
	p = &puller{
		conn:    js.Conn(),
		subject: strings.TrimSuffix(api, ".") + ".CONSUMER.MSG.NEXT." + durable.Stream + "." + durable.Name,
		limits:  durable.Config,
		inbox:   make(chan *nats.Msg, 2*maxPullEvents),
	}
	if p.sub, err = p.conn.ChanSubscribe(p.conn.NewInbox(), p.inbox); err != nil {
		return nil, err
	}
	p.outages = p.conn.StatusChanged(nats.RECONNECTING, nats.CLOSED)
	return p, nil
}

// pull passes on the messages that arrive within wait, as far as there is room.
// It passes together those that arrive together, in a slice that it reuses.
// After an error, messages may have been lost on the way.
func (p *puller) pull(ctx context.Context, room cedelivery.Load, wait time.Duration, receive func([]*nats.Msg) error) error {
	// Room for less than the next message would never be used.
	const envelope = 2 * maxSubjectBytes
	room.Bytes = max(min(room.Bytes, maxPullBytes), int(p.conn.MaxPayload())+envelope)
	room.Bytes = min(room.Bytes, cmp.Or(p.limits.MaxRequestMaxBytes, room.Bytes))
	room.Events = min(room.Events, maxPullEvents, cmp.Or(p.limits.MaxRequestBatch, room.Events))
	wait = min(wait, cmp.Or(p.limits.MaxRequestExpires, wait))
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, room.Events, room.Bytes, wait)
	if err := p.conn.PublishRequest(p.subject, p.sub.Subject, request); err != nil {
		return err
	}

	silence := time.NewTicker(wait + replyTimeout)
	defer silence.Stop()
	var got, gotAtTick cedelivery.Load
	for !got.Reaches(room) {
		if len(p.outages) > 0 {
			return errDisconnected
		}
		select {
		case msg := <-p.inbox:
			stored, status := p.takeArrived(msg, &got)
			if err := receive(stored); err != nil {
				return err
			}
			if over, err := endsPull(status, got); over {
				return err
			}
		case <-silence.C:
			if got == gotAtTick {
				return nats.ErrTimeout
			}
			gotAtTick = got
		case <-p.outages:
			return errDisconnected
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// takeArrived returns first and the messages that already wait behind it, up to
// the next status, if there is one. It counts them in got.
func (p *puller) takeArrived(first *nats.Msg, got *cedelivery.Load) (stored []*nats.Msg, status *nats.Msg) {
	clear(p.arrived)
	p.arrived = p.arrived[:0]
	for msg := first; ; msg = <-p.inbox {
		if !isStored(msg) {
			return p.arrived, msg
		}
		got.Add(msg.Size())
		p.arrived = append(p.arrived, msg)
		if len(p.inbox) == 0 {
			return p.arrived, nil
		}
	}
}

// isStored tells a stream's message from a status, whatever headers it has.
func isStored(msg *nats.Msg) bool { return msg.Reply != "" }

// endsPull reports whether a status, which may be nil, ends the pull. The error
// is nil if that is a normal end.
func endsPull(msg *nats.Msg, got cedelivery.Load) (over bool, err error) {
	if msg == nil {
		return false, nil
	}
	status, text := msg.Header.Get(statusHeader), msg.Header.Get("Description")
	switch {
	case text == "Batch Completed": // It follows the previous pull's last message.
		return false, nil
	case status == "408", text == "Message Size Exceeds MaxBytes" && got.Events > 0:
		return true, nil
	case text == "Consumer Deleted":
		return true, jetstream.ErrConsumerDeleted
	}
	return true, fmt.Errorf("the server answered a pull with %s %s", status, text)
}

// close ends the pulls, and returns what the server had already sent.
func (p *puller) close() (late []*nats.Msg) {
	p.conn.RemoveStatusListener(p.outages)
	if p.conn.IsConnected() && p.sub.Drain() == nil {
		_ = p.conn.FlushTimeout(replyTimeout) // What does not arrive is delivered again.
	} else {
		_ = p.sub.Unsubscribe() // It fails only on a closed connection.
	}
	for range len(p.inbox) {
		if msg := <-p.inbox; isStored(msg) {
			late = append(late, msg)
		}
	}
	return late
}
