package cenats

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// publishWindow is how much one call has on its way to the stream.
var publishWindow = delivery.Load{Events: 1024, Bytes: 4 << 20}

var errUnanswered = errors.New("no acknowledgement yet")

// timePerRequest hides a context's deadline, though not its end, so that the
// library gives each request its default timeout. Otherwise an answer lost in a
// server restart would be awaited until that deadline, however far off.
type timePerRequest struct{ context.Context }

func (timePerRequest) Deadline() (deadline time.Time, ok bool) { return deadline, false }

// publish stores msgs in order, and returns each one's outcome. After a failure
// it publishes no more, but still collects the answers that are due.
func publish(ctx context.Context, js jetstream.JetStream, msgs []*nats.Msg) []error {
	outcomes := make([]error, len(msgs))
	switch len(msgs) {
	case 0:
	case 1:
		_, outcomes[0] = js.PublishMsg(timePerRequest{ctx}, msgs[0])
	default:
		publishMany(ctx, js, msgs, outcomes)
		// As PublishMsg does, allow a moment for a stream that is between leaders.
		for range jetstream.DefaultPubRetryAttempts {
			from := slices.IndexFunc(outcomes, func(err error) bool { return err != nil })
			if from < 0 || slices.ContainsFunc(outcomes[from:], reachedStream) {
				break // Sending again now could store a key's events out of order.
			}
			pause(ctx, jetstream.DefaultPubRetryWait)
			publishMany(ctx, js, msgs[from:], outcomes[from:])
		}
	}
	return outcomes
}

// reachedStream is false only for a message that no stream can have seen.
func reachedStream(outcome error) bool {
	return !errors.Is(outcome, jetstream.ErrNoStreamResponse) && !errors.Is(outcome, runtime.ErrNotSent)
}

func publishMany(ctx context.Context, js jetstream.JetStream, msgs []*nats.Msg, outcomes []error) {
	p := pipeline{js: js, msgs: msgs, outcomes: outcomes}
	cause := p.run(ctx)
	for i, outcome := range outcomes {
		if i >= p.published && cause == nil {
			outcomes[i] = runtime.ErrNotSent
		} else if i >= p.published || errors.Is(outcome, errUnanswered) {
			outcomes[i] = cause
		}
	}
}

// pipeline has an inbox of its own for the acknowledgements. PublishAsync would
// not do: its futures cannot be cancelled, and each one that is never answered
// takes up the JetStream's window for good.
type pipeline struct {
	js       jetstream.JetStream
	msgs     []*nats.Msg
	outcomes []error

	inbox     string
	published int
	due       delivery.Load
	failed    bool
}

// run returns an error if it had to stop waiting.
func (p *pipeline) run(ctx context.Context) error {
	conn := p.js.Conn()
	p.inbox = conn.NewInbox() + "."
	// Plain subscribers of the subjects may reply too.
	answers := make(chan *nats.Msg, 2*min(len(p.msgs), publishWindow.Events))
	sub, err := conn.ChanSubscribe(p.inbox+"*", answers)
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // It fails only on a closed connection.

	timeout := p.js.Options().DefaultTimeout
	silence := time.NewTimer(timeout)
	defer silence.Stop()
	for {
		for p.published < len(p.msgs) && !p.failed && !p.due.Reaches(publishWindow) && ctx.Err() == nil {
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

func (p *pipeline) publishNext() {
	i, msg := p.published, p.msgs[p.published]
	p.published++
	msg.Reply = p.inbox + strconv.Itoa(i)
	if p.outcomes[i] = p.js.Conn().PublishMsg(msg); p.outcomes[i] != nil {
		p.failed = true
		return
	}
	p.outcomes[i] = errUnanswered
	p.due.Add(len(msg.Data))
}

func (p *pipeline) record(answer *nats.Msg) {
	i, err := strconv.Atoi(strings.TrimPrefix(answer.Subject, p.inbox))
	if err != nil || i < 0 || i >= p.published || !errors.Is(p.outcomes[i], errUnanswered) {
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
	p.due.Remove(len(p.msgs[i].Data))
	p.failed = p.failed || p.outcomes[i] != nil
}
