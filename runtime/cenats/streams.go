package cenats

import (
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// FindStream returns the name of the stream that captures the events of a sender
// with that subject prefix. It fails if no stream does, or if several share them.
func FindStream(ctx context.Context, js jetstream.JetStream, subjectPrefix string) (string, error) {
	if err := checkPrefix(subjectPrefix); err != nil {
		return "", fmt.Errorf("cenats: %w", err)
	}
	subjects := subjectPrefix + ".>"
	list := js.StreamNames(timePerRequest{ctx}, jetstream.WithStreamListSubject(subjects))
	var names []string
	for name := range list.Name() {
		names = append(names, name)
	}
	switch {
	case list.Err() != nil:
		return "", fmt.Errorf("cenats: finding the stream for %q: %w", subjects, explainNoAnswer(js, list.Err()))
	case len(names) == 0:
		return "", fmt.Errorf("cenats: no stream captures the subjects %q (%w)", subjects, jetstream.ErrStreamNotFound)
	case len(names) > 1:
		return "", fmt.Errorf("cenats: the subjects %q are spread over the streams %q", subjects, names)
	}
	return names[0], nil
}

// Consumers returns the names of a stream's durables, in sorted order.
func Consumers(ctx context.Context, js jetstream.JetStream, stream string) ([]string, error) {
	ctx = timePerRequest{ctx}
	source, err := openStream(ctx, js, stream)
	if err != nil {
		return nil, fmt.Errorf("cenats: %w", err)
	}
	list := source.ListConsumers(ctx)
	var names []string
	for info := range list.Info() {
		if info.Config.Durable != "" {
			names = append(names, info.Name)
		}
	}
	if err := list.Err(); err != nil {
		return nil, fmt.Errorf("cenats: listing the durables of stream %q: %w", stream, explainNoAnswer(js, err))
	}
	slices.Sort(names)
	return names, nil
}
