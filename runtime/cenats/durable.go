package cenats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

var errNoLeader = errors.New("the cluster has no leader for the stream or durable at the moment")

func openStream(ctx context.Context, js jetstream.JetStream, name string) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, fmt.Errorf("stream %q does not exist; create it first, as with js.CreateStream (%w)", name, err)
	case err != nil:
		return nil, fmt.Errorf("stream %q: %w", name, explainNoAnswer(js, err))
	}
	return stream, nil
}

// openDurable returns the durable that cfg names, and creates it if it is missing.
// It refuses one that could lose or hide events.
func openDurable(ctx context.Context, js jetstream.JetStream, stream jetstream.Stream, cfg ConsumerConfig) (*jetstream.ConsumerInfo, error) {
	if limit := stream.CachedInfo().Config.ConsumerLimits.InactiveThreshold; limit > 0 {
		return nil, fmt.Errorf("the stream's ConsumerLimits.InactiveThreshold would delete the durable, and so its position, "+
			"after %v without a consumer; set it to 0 on the stream and on the durable", limit)
	}
	filter := cfg.filter()
	if err := checkAliases(cfg.FilterSubjects); err != nil {
		return nil, err
	}
	durable, err := stream.Consumer(ctx, cfg.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		config := jetstream.ConsumerConfig{Durable: cfg.Durable, FilterSubjects: filter, AckWait: cfg.AckWait}
		if cfg.StartAtEnd {
			// Unlike DeliverNewPolicy, this leaves a record of the start, which Status needs.
			config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, stream.CachedInfo().State.LastSeq+1
		}
		if err = checkInsideStream(ctx, js, stream.CachedInfo().Config, filter); err == nil {
			durable, err = createDurable(ctx, stream, config)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the durable: %w", err)
	}
	info := durable.CachedInfo()
	if info.Config.InactiveThreshold > 0 {
		return nil, fmt.Errorf("the durable's InactiveThreshold would delete it after %v without a consumer; set it to 0",
			info.Config.InactiveThreshold)
	}
	if err := checkDurable(info.Config); err != nil {
		return nil, err
	}
	if len(cfg.Types) > 0 {
		return info, widenFilter(ctx, stream, info.Config, filter)
	}
	return info, checkSameFilter(info, filter)
}

// createDurable adds to config the settings that every durable needs.
func createDurable(ctx context.Context, stream jetstream.Stream, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	config.AckPolicy = jetstream.AckExplicitPolicy
	// Each process limits what it holds, and counts attempts itself.
	config.MaxAckPending, config.MaxDeliver = -1, -1
	durable, err := stream.CreateConsumer(ctx, config)
	if errors.Is(err, jetstream.ErrConsumerExists) {
		return stream.Consumer(ctx, config.Durable)
	}
	return durable, err
}

func checkDurable(config jetstream.ConsumerConfig) error {
	switch {
	case config.AckPolicy != jetstream.AckExplicitPolicy:
		return fmt.Errorf("the durable's AckPolicy is %v, which would lose failed events; it has to be AckExplicit", config.AckPolicy)
	case config.MaxDeliver > 0:
		return fmt.Errorf("the durable's MaxDeliver of %d would drop events without a dead letter; "+
			"set it to -1, and use Policy.MaxAttempts", config.MaxDeliver)
	case config.HeadersOnly:
		return errors.New("the durable is HeadersOnly, which would drop payloads")
	case len(config.PriorityGroups) > 0:
		return errors.New("the durable has PriorityGroups, which are not supported")
	}
	return nil
}

// leaderInfo returns a durable's state, as its leader knows it.
func leaderInfo(ctx context.Context, stream jetstream.Stream, name string) (*jetstream.ConsumerInfo, error) {
	durable, err := stream.Consumer(ctx, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, fmt.Errorf("the stream has no durable %q: it has never run, was deleted, or its name is mistyped (%w)", name, err)
	}
	if err != nil {
		return nil, fmt.Errorf("durable %q: %w", name, err)
	}
	info := durable.CachedInfo()
	return info, checkLeader(stream.CachedInfo().Config, info.Cluster)
}

// checkLeader refuses the answer of a replica that is starting. It can come before
// the leader's, with counts that are zero or out of date.
func checkLeader(stream jetstream.StreamConfig, cluster *jetstream.ClusterInfo) error {
	if stream.Replicas > 1 && (cluster == nil || cluster.Leader == "") {
		return errNoLeader
	}
	return nil
}
