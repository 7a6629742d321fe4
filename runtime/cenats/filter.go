package cenats

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// filterOf returns a durable's filter in sorted order, or nil if it has none.
func filterOf(config jetstream.ConsumerConfig) []string {
	if config.FilterSubject != "" {
		return []string{config.FilterSubject}
	}
	return slices.Sorted(slices.Values(config.FilterSubjects))
}

// passes reports whether a filter lets a subject through. An empty one passes all.
func passes(filter []string, subject string) bool {
	tokens := strings.Split(subject, ".")
	return len(filter) == 0 || slices.ContainsFunc(filter, func(pattern string) bool {
		wanted, compared := strings.Split(pattern, "."), tokens
		if last := len(wanted) - 1; wanted[last] == ">" && len(tokens) > last {
			wanted, compared = wanted[:last], tokens[:last]
		}
		return slices.EqualFunc(wanted, compared, func(want, token string) bool { return want == "*" || want == token })
	})
}

func passesAll(filter []string) bool { return len(filter) == 0 || slices.Contains(filter, ">") }

// checkInsideStream refuses a filter that nothing in the stream can match. The
// server would take it, and the durable would wait for ever.
func checkInsideStream(ctx context.Context, js jetstream.JetStream, stream jetstream.StreamConfig, filter []string) error {
	if stream.Mirror != nil || len(stream.Sources) > 0 || stream.SubjectTransform != nil {
		return nil // It stores other subjects than it captures.
	}
	for _, pattern := range filter {
		if passes(stream.Subjects, pattern) {
			continue
		}
		overlapping, found := js.StreamNames(ctx, jetstream.WithStreamListSubject(pattern)), false
		for name := range overlapping.Name() {
			found = found || name == stream.Name
		}
		if err := overlapping.Err(); err != nil {
			return fmt.Errorf("the filter %q: %w", pattern, err)
		}
		if !found {
			return fmt.Errorf("the filter %q is outside the stream's subjects %q; a subject is the sender's prefix, a dot and the type",
				pattern, stream.Subjects)
		}
	}
	return nil
}

// checkSameFilter refuses a durable whose filter is not the one in the code.
func checkSameFilter(durable *jetstream.ConsumerInfo, wanted []string) error {
	has := filterOf(durable.Config)
	if slices.Equal(has, wanted) || passesAll(has) && passesAll(wanted) {
		return nil
	}
	if len(wanted) == 0 {
		return fmt.Errorf("the durable only gets the subjects %q, but ConsumerConfig.FilterSubjects is empty; "+
			"set it to those subjects, or remove the filter with: %s", has, editCommand(durable.Stream, durable.Name, []string{">"}))
	}
	return fmt.Errorf("the durable's filter is %q, but ConsumerConfig.FilterSubjects is %q; "+
		"use a new Durable, or keep this one's position and change its filter with: %s",
		has, wanted, editCommand(durable.Stream, durable.Name, wanted))
}

// widenFilter adds the subjects that a durable's filter lacks. It removes none,
// because during a deploy or after a rollback another version still needs them.
func widenFilter(ctx context.Context, stream jetstream.Stream, config jetstream.ConsumerConfig, wanted []string) error {
	has, streamName := filterOf(config), stream.CachedInfo().Config.Name
	if passesAll(has) {
		return fmt.Errorf("the durable has no filter, so it would get other events than ConsumerConfig.Types; "+
			"use a new Durable, or keep this one's position and give it the filter with: %s", editCommand(streamName, config.Durable, wanted))
	}
	missing := slices.DeleteFunc(slices.Clone(wanted), func(subject string) bool { return passes(has, subject) })
	if len(missing) == 0 {
		return nil
	}
	config.FilterSubject, config.FilterSubjects = "", slices.Concat(has, missing)
	for _, subject := range missing {
		skipped, err := nextMessage(ctx, stream, subject, 1)
		if err != nil {
			return fmt.Errorf("looking for events on %q: %w", subject, err)
		}
		if skipped != nil {
			return fmt.Errorf("the stream has events on %q, which the durable's filter has left out so far; "+
				"use a new Durable to get them all, or carry on from this one's position with: %s",
				subject, editCommand(streamName, config.Durable, config.FilterSubjects))
		}
	}
	if _, err := stream.UpdateConsumer(ctx, config); err != nil {
		return fmt.Errorf("adding %q to the durable's filter: %w", missing, err)
	}
	return nil
}

// editCommand returns the command of the NATS CLI that sets a durable's filter.
func editCommand(stream, durable string, filter []string) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	words := []string{"nats consumer edit", quote(stream), quote(durable)}
	for _, subject := range filter {
		words = append(words, "--filter", quote(subject))
	}
	return strings.Join(words, " ")
}
