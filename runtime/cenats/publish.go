package cenats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// publishWindow is how much one call has on its way to the stream.
var publishWindow = cedelivery.Load{Events: 1024, Bytes: 4 << 20}

var errUnanswered = errors.New("no acknowledgement yet")

// outgoing is a message to publish.
type outgoing struct {
	msg *nats.Msg
	// key makes the message wait until earlier ones with the same key are stored.
	// JetStream cannot make one message depend on another, so with two on their
	// way, a reconnect or an election could lose the first and store the second.
	key string
}

// publish stores a batch in order, and returns each message's outcome. After a
// failure it publishes no more, but still collects the answers that are due.
func publish(ctx context.Context, js jetstream.JetStream, batch []outgoing) []error {
	outcomes := make([]error, len(batch))
	for i := range outcomes {
		outcomes[i] = runtime.ErrNotSent
	}
	publishRemaining(ctx, js, batch, outcomes)
	for range jetstream.DefaultPubRetryAttempts {
		if !slices.ContainsFunc(outcomes, isMomentary) || slices.ContainsFunc(outcomes, isLasting) {
			break
		}
		pause(ctx, jetstream.DefaultPubRetryWait)
		publishRemaining(ctx, js, batch, outcomes)
	}
	for i, err := range outcomes {
		if errors.Is(err, jetstream.ErrNoStreamResponse) {
			outcomes[i] = fmt.Errorf("%w: does a stream capture the subject %q?", err, batch[i].msg.Subject)
		} else {
			outcomes[i] = explainSilence(js, err)
		}
	}
	return outcomes
}

// isMomentary reports whether a stream may be between leaders, or is still
// storing another sender's copy of the message.
func isMomentary(outcome error) bool {
	return errors.Is(outcome, jetstream.ErrNoStreamResponse) || hasCode(outcome, errCodeDuplicateInProcess)
}

func isLasting(outcome error) bool {
	return outcome != nil && !isMomentary(outcome) && !errors.Is(outcome, runtime.ErrNotSent)
}

// publishRemaining publishes the messages whose outcome is not nil yet.
func publishRemaining(ctx context.Context, js jetstream.JetStream, batch []outgoing, outcomes []error) {
	if len(batch) <= 1 {
		for i, only := range batch {
			_, outcomes[i] = js.PublishMsg(timePerRequest{ctx}, only.msg, jetstream.WithRetryAttempts(0))
		}
		return
	}
	p := pipeline{js: js, batch: batch, outcomes: outcomes}
	if cause := p.run(ctx); cause != nil {
		for i, outcome := range outcomes {
			if errors.Is(outcome, errUnanswered) || i >= p.next && outcome != nil {
				outcomes[i] = cause
			}
		}
	}
}

// pipeline has an inbox of its own for the acknowledgements. PublishAsync would
// not do: its futures cannot be cancelled, and each one that is never answered
// takes up the JetStream's window for good.
type pipeline struct {
	js       jetstream.JetStream
	batch    []outgoing
	outcomes []error

	inbox  string
	next   int // The index of the first message that has not had its turn.
	failed bool
	// due is what has been published and not answered, and dueKeys has its keys.
	due     cedelivery.Load
	dueKeys map[string]bool
}

// run returns an error if it had to stop waiting.
func (p *pipeline) run(ctx context.Context) error {
	conn := p.js.Conn()
	p.inbox = conn.NewInbox() + "."
	window := min(len(p.batch), publishWindow.Events)
	p.dueKeys = make(map[string]bool, window)
	answers := make(chan *nats.Msg, 2*window) // Plain subscribers of the subjects may reply too.
	sub, err := conn.ChanSubscribe(p.inbox+"*", answers)
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.

	timeout := p.js.Options().DefaultTimeout
	silence := time.NewTimer(timeout)
	defer silence.Stop()
	for {
		for p.mayPublish() && ctx.Err() == nil {
			p.publishNext()
		}
		if p.due.Events == 0 {
			return ctx.Err()
		}
		silence.Reset(timeout)
		select {
		case answer := <-answers:
			p.record(answer)
			for range len(answers) {
				p.record(<-answers)
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-silence.C:
			return nats.ErrTimeout
		}
	}
}

func (p *pipeline) mayPublish() bool {
	return p.next < len(p.batch) && !p.failed && !p.due.Reaches(publishWindow) && !p.dueKeys[p.batch[p.next].key]
}

func (p *pipeline) publishNext() {
	i, msg := p.next, p.batch[p.next].msg
	p.next++
	if p.outcomes[i] == nil {
		return // An earlier round stored it.
	}
	msg.Reply = p.inbox + strconv.Itoa(i)
	if p.outcomes[i] = p.js.Conn().PublishMsg(msg); p.outcomes[i] != nil {
		p.failed = true
		return
	}
	p.outcomes[i] = errUnanswered
	p.due.Add(len(msg.Data))
	p.dueKeys[p.batch[i].key] = true
}

func (p *pipeline) record(answer *nats.Msg) {
	i, err := strconv.Atoi(strings.TrimPrefix(answer.Subject, p.inbox))
	if err != nil || i < 0 || i >= p.next || !errors.Is(p.outcomes[i], errUnanswered) {
		return
	}
	var ack struct {
		Stream string              `json:"stream"`
		Error  *jetstream.APIError `json:"error"`
	}
	switch err := json.Unmarshal(answer.Data, &ack); {
	case answer.Header.Get(statusHeader) == statusNoResponders:
		p.outcomes[i] = jetstream.ErrNoStreamResponse
	case err == nil && ack.Error != nil:
		p.outcomes[i] = ack.Error
	case err == nil && ack.Stream != "":
		p.outcomes[i] = nil
	default:
		return // It is not from a stream.
	}
	p.due.Remove(len(p.batch[i].msg.Data))
	delete(p.dueKeys, p.batch[i].key)
	p.failed = p.failed || p.outcomes[i] != nil
}
