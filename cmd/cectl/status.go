package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/endpoint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// A backlog is shown as late, and then as stalled, once its oldest event has waited so long.
const (
	lateAfter    = time.Minute
	stalledAfter = time.Hour
)

type statusCommand struct {
	target
	Consumer string `short:"c" placeholder:"NAME" help:"Show only this consumer: a durable on NATS, and otherwise a group."`
}

func (*statusCommand) Help() string {
	return `The backlog is all that a consumer has not acknowledged. The age is how long its oldest event has waited.

Examples:

    cectl status kafka://localhost --topic orders
    cectl status postgres://localhost/shop --topic orders --consumer billing | jq .backlog`
}

func (c *statusCommand) Validate() error { return c.check(brokers...) }

// consumerStatus is a line of the output for programs.
type consumerStatus struct {
	Topic       string    `json:"topic"`
	Consumer    string    `json:"consumer"`
	Backlog     int64     `json:"backlog"`
	Oldest      time.Time `json:"oldest,omitzero"`
	AgeSeconds  int64     `json:"age_seconds"`
	DeadLetters int64     `json:"dead_letters"`
}

func (c *statusCommand) Run(ctx context.Context, s *session) error {
	broker, err := open[endpoint.Broker](ctx, s, &c.target)
	if err != nil {
		return err
	}
	defer broker.Close()
	names := []string{c.Consumer}
	if c.Consumer == "" {
		if names, err = broker.Consumers(ctx); err != nil {
			return err
		}
	}
	if len(names) == 0 {
		s.Note("The topic %q has no consumers.", c.Topic)
		return nil
	}

	// One consumer that cannot be read does not hide the others.
	statuses, errs := make([]cedelivery.Status, len(names)), make([]error, len(names))
	var requests errgroup.Group
	requests.SetLimit(4)
	for i, name := range names {
		requests.Go(func() error {
			statuses[i], errs[i] = statusOf(ctx, broker, &c.target, name)
			return nil
		})
	}
	_ = requests.Wait()
	var lines []consumerStatus
	for i, status := range statuses {
		if errs[i] == nil {
			lines = append(lines, consumerStatus{c.Topic, names[i], status.Backlog, status.Oldest.UTC(), int64(status.Age().Seconds()), status.DeadLetters})
		}
	}
	return errors.Join(append(errs, c.print(s, lines))...)
}

func statusOf(ctx context.Context, broker endpoint.Broker, t *target, name string) (cedelivery.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, t.Connection.Timeout)
	defer cancel()
	consumer, err := broker.Consumer(ctx, name)
	if err != nil {
		return cedelivery.Status{}, err
	}
	status, err := consumer.Status(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return status, fmt.Errorf("the status of %q: %w", name, endpoint.PlainCause(err, t.Connection.Timeout))
	}
	if err != nil {
		return status, cmp.Or(checkConsumer(ctx, broker, t.Topic, name), err)
	}
	return status, nil
}

func (c *statusCommand) print(s *session, lines []consumerStatus) error {
	var rows []console.Row
	for _, line := range lines {
		if s.ForPeople {
			rows = append(rows, line.row())
		} else if err := s.JSON(line); err != nil {
			return err
		}
	}
	if len(rows) > 0 {
		s.Table([]console.Column{
			{Title: "CONSUMER"}, {Title: "BACKLOG", AlignRight: true}, {Title: "AGE", AlignRight: true}, {Title: "DEAD LETTERS", AlignRight: true},
		}, rows)
	}
	err := s.Flush()
	for _, line := range lines {
		if line.age() >= stalledAfter && c.address().Transport == endpoint.Postgres {
			s.Warn("%q is %s behind, and keeps old events from being trimmed; if it is abandoned, use cectl delete-consumer",
				line.Consumer, console.Age(line.Oldest))
		}
	}
	return err
}

func (s consumerStatus) age() time.Duration { return time.Duration(s.AgeSeconds) * time.Second }

func (s consumerStatus) row() console.Row {
	ageStyle, deadStyle := console.Plain, console.Plain
	if s.age() >= stalledAfter {
		ageStyle = console.Red
	} else if s.age() >= lateAfter {
		ageStyle = console.Yellow
	}
	if s.DeadLetters > 0 {
		deadStyle = console.Red
	}
	return console.Row{Cells: []console.Span{
		console.Cyan.Of(s.Consumer), console.Plain.Of(console.Number(s.Backlog)),
		ageStyle.Of(console.Age(s.Oldest)), deadStyle.Of(console.Number(s.DeadLetters)),
	}}
}
