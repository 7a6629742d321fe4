package cenats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// ConsumerConfig names a consumer. Stream and Durable suffice.
type ConsumerConfig struct {
	// Stream is the stream to read, which has to exist.
	Stream string
	// Durable is the name under which the server keeps the consumer's position.
	// Processes with the same name share the events. A durable that does not exist
	// is created, and starts at the stream's first message. It is never deleted.
	Durable string

	// FilterSubjects limits a new durable to some of the stream's subjects. If it
	// is set, an existing durable has to have the same.
	FilterSubjects []string
	// AckWait is how long after a crash a new durable delivers the lost process's
	// events again. It does not limit handlers. The default is 10 s.
	AckWait time.Duration

	// DeadLetterPrefix begins the subjects of dead letters, which go on with Stream
	// and Durable. The default is "_DEADLETTER". If no stream captures them, one
	// named Stream + "_DEADLETTERS" is created, in which nothing expires.
	DeadLetterPrefix string

	// Policy sets concurrency, retries and the drain timeout.
	Policy cedelivery.Policy
}

func (cfg *ConsumerConfig) resolve() error {
	cfg.AckWait = cmp.Or(cfg.AckWait, 10*time.Second)
	cfg.DeadLetterPrefix = cmp.Or(cfg.DeadLetterPrefix, "_DEADLETTER")
	if cfg.AckWait < 0 {
		return errors.New("ConsumerConfig.AckWait is negative")
	}
	return cmp.Or(checkName("Stream", cfg.Stream), checkName("Durable", cfg.Durable), checkPrefix(cfg.DeadLetterPrefix))
}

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
func openDurable(ctx context.Context, stream jetstream.Stream, name string, filters []string, ackWait time.Duration) (jetstream.Consumer, error) {
	durable, err := stream.Consumer(ctx, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		config := jetstream.ConsumerConfig{
			Durable:        name,
			FilterSubjects: filters,
			AckPolicy:      jetstream.AckExplicitPolicy,
			AckWait:        ackWait,
			// Each process bounds what it holds, and counts attempts itself.
			MaxAckPending: -1,
			MaxDeliver:    -1,
		}
		if durable, err = stream.CreateConsumer(ctx, config); errors.Is(err, jetstream.ErrConsumerExists) {
			durable, err = stream.Consumer(ctx, name)
		}
	}
	streamConfig := stream.CachedInfo().Config
	if err == nil {
		err = checkDurable(durable.CachedInfo().Config, filters, streamConfig.ConsumerLimits)
	}
	if err != nil {
		return nil, fmt.Errorf("durable %q of stream %q: %w", name, streamConfig.Name, err)
	}
	return durable, nil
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
