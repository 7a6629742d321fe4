package cenats

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/internal/delivery"
)

// Consume passes a stream's events to h until ctx ends, and acknowledges each
// once it is handled or stored as a dead letter. It rides out server restarts.
//
// When ctx ends it drains, hands what is left back to the server, and returns
// nil, or [cedelivery.ErrDrainTimeout] if it had to cancel a handler. It returns
// early, after the same steps, if the connection is closed or the durable deleted.
func Consume(ctx context.Context, js jetstream.JetStream, h runtime.Handler, cfg ConsumerConfig) error {
	ctx = timePerRequest{ctx}
	c, err := openConsumer(ctx, js, h, cfg)
	if err == nil {
		err = c.run(ctx, h)
	} else if errors.Is(err, ctx.Err()) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cenats: %w", err)
	}
	return nil
}

// consumer is one call of Consume.
type consumer struct {
	js      jetstream.JetStream
	policy  cedelivery.Policy
	letters *letterStore
	loop    *delivery.Loop
	// replicated says whether the stream is kept on several servers.
	replicated bool
	// events reads the stream, and resent the dead letters that were sent again.
	events, resent *source
}

func openConsumer(ctx context.Context, js jetstream.JetStream, h runtime.Handler, cfg ConsumerConfig) (*consumer, error) {
	if h == nil {
		return nil, errors.New("the handler is nil")
	}
	policy, err := delivery.Resolve(cfg.Policy)
	if err != nil {
		return nil, err
	}
	letters, err := newLetterStore(js, cfg)
	if err != nil {
		return nil, err
	}
	resent, err := letters.create(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := openStream(ctx, js, cfg.Stream)
	if err != nil {
		return nil, err
	}
	durable, err := openDurable(ctx, js, stream, cfg.Durable, cfg.FilterSubjects, letters.cfg.AckWait)
	if err != nil {
		return nil, err
	}
	if limit := durable.CachedInfo().Config.MaxAckPending; limit > 0 {
		policy.MaxHeldEvents = min(policy.MaxHeldEvents, limit)
	}
	policy.Logger = policy.Logger.With("stream", cfg.Stream, "durable", cfg.Durable)
	c := &consumer{js: js, policy: policy, letters: letters, replicated: stream.CachedInfo().Config.Replicas > 1}
	c.events, c.resent = newSource(c, durable), newSource(c, resent)
	return c, nil
}

func (c *consumer) run(ctx context.Context, h runtime.Handler) error {
	c.loop = delivery.Start(ctx, h, c.policy)
	intake, intakeCtx := errgroup.WithContext(ctx)
	intake.Go(func() error { return awaitClose(intakeCtx, c.js.Conn()) })
	var keepers sync.WaitGroup
	drained := make(chan struct{})
	for _, s := range []*source{c.events, c.resent} {
		intake.Go(func() error { return s.read(intakeCtx) })
		keepers.Go(func() {
			s.keepAlive(drained)
			s.handBack()
		})
	}
	<-intakeCtx.Done()
	drainErr := c.loop.Stop()
	intakeErr := intake.Wait()
	close(drained)
	keepers.Wait()
	return errors.Join(intakeErr, drainErr)
}

// awaitClose returns an error if conn is closed before ctx ends.
func awaitClose(ctx context.Context, conn *nats.Conn) error {
	closed := conn.StatusChanged(nats.CLOSED)
	defer conn.RemoveStatusListener(closed)
	if !conn.IsClosed() {
		select {
		case <-closed:
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return nats.ErrConnectionClosed
}
