package cenats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func openStream(ctx context.Context, js jetstream.JetStream, name string) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, fmt.Errorf("stream %q does not exist; create it first, as with js.CreateStream (%w)", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("stream %q: %w", name, err)
	}
	return stream, nil
}

// openDurable returns a durable that cannot lose events, creating it if need be.
// It never changes one that exists.
func openDurable(ctx context.Context, js jetstream.JetStream, stream jetstream.Stream, name string, filters []string, ackWait time.Duration) (jetstream.Consumer, error) {
	streamConfig := stream.CachedInfo().Config
	durable, err := stream.Consumer(ctx, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		if err = checkFilters(ctx, js, streamConfig, filters); err == nil {
			durable, err = createDurable(ctx, stream, name, filters, ackWait)
		}
	}
	if err == nil {
		err = checkDurable(durable.CachedInfo().Config, filters, streamConfig.ConsumerLimits)
	}
	if err != nil {
		return nil, fmt.Errorf("durable %q of stream %q: %w", name, streamConfig.Name, err)
	}
	return durable, nil
}

func createDurable(ctx context.Context, stream jetstream.Stream, name string, filters []string, ackWait time.Duration) (jetstream.Consumer, error) {
	durable, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:        name,
		FilterSubjects: filters,
		AckPolicy:      jetstream.AckExplicitPolicy,
		AckWait:        ackWait,
		// Each process bounds what it holds, and counts attempts itself.
		MaxAckPending: -1,
		MaxDeliver:    -1,
	})
	if errors.Is(err, jetstream.ErrConsumerExists) {
		return stream.Consumer(ctx, name)
	}
	return durable, err
}

// checkFilters refuses a filter that nothing in the stream can match. The server
// would take it, and the durable would wait for ever.
func checkFilters(ctx context.Context, js jetstream.JetStream, stream jetstream.StreamConfig, filters []string) error {
	if stream.Mirror != nil || len(stream.Sources) > 0 || stream.SubjectTransform != nil {
		return nil // It stores other subjects than it captures.
	}
	for _, filter := range filters {
		overlapping, found := js.StreamNames(ctx, jetstream.WithStreamListSubject(filter)), false
		for name := range overlapping.Name() {
			found = found || name == stream.Name
		}
		if err := overlapping.Err(); err != nil {
			return fmt.Errorf("the filter %q: %w", filter, err)
		}
		if !found {
			return fmt.Errorf("the filter %q is outside the stream's subjects %q; a subject is the sender's prefix, a dot and the type", filter, stream.Subjects)
		}
	}
	return nil
}

func checkDurable(config jetstream.ConsumerConfig, filters []string, limits jetstream.StreamConsumerLimits) error {
	has := config.FilterSubjects
	if config.FilterSubject != "" {
		has = []string{config.FilterSubject}
	}
	switch {
	case config.AckPolicy != jetstream.AckExplicitPolicy:
		return fmt.Errorf("its AckPolicy is %v, which would lose failed events; it has to be AckExplicit", config.AckPolicy)
	case config.MaxDeliver > 0:
		return fmt.Errorf("its MaxDeliver of %d would drop events without a dead letter; set it to -1, and use Policy.MaxAttempts", config.MaxDeliver)
	case config.HeadersOnly:
		return errors.New("it is HeadersOnly, which would drop payloads")
	case config.InactiveThreshold > 0 && config.InactiveThreshold != limits.InactiveThreshold:
		return fmt.Errorf("its InactiveThreshold would delete it after %v without a consumer; set it to 0", config.InactiveThreshold)
	case len(config.PriorityGroups) > 0:
		return errors.New("it has PriorityGroups, which are not supported")
	case len(filters) > 0 && !slices.Equal(slices.Sorted(slices.Values(has)), slices.Sorted(slices.Values(filters))):
		return fmt.Errorf("its FilterSubjects are %q, not %q; update the durable, or use another name", has, filters)
	}
	return nil
}
