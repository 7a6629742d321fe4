package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/endpoint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

type tailCommand struct {
	target
	schemaFlags
	Type  []string      `sep:"none" placeholder:"TYPE" help:"Print only events of this type. With --schema, a message's name will do."`
	From  string        `enum:"start,now" default:"now" placeholder:"start|now" help:"Begin with the oldest stored event, or with the next new one (the default)."`
	Count *int          `short:"n" placeholder:"N" help:"Stop after N events."`
	Idle  time.Duration `placeholder:"DURATION" help:"Stop when no message has arrived for this long, as in 5s."`
}

func (*tailCommand) Help() string {
	return `It joins no group and moves no consumer's position. With --schema, protobuf payloads are shown as JSON.

Examples:

    cectl tail kafka://localhost --topic orders --schema proto
    cectl tail nats://localhost --topic orders --from start --idle 2s > saved.jsonl
    cectl tail postgres://localhost/shop --topic orders --schema proto --type OrderShipped | jq .data
    cectl tail http://localhost:8080 --count 1`
}

func (c *tailCommand) Validate() error {
	switch err := c.check(allTransports...); {
	case err != nil:
		return err
	case c.Count != nil && *c.Count < 1:
		return errors.New("--count has to be at least 1")
	case c.Idle < 0:
		return errors.New("--idle cannot be negative")
	}
	return nil
}

func (c *tailCommand) Run(ctx context.Context, s *session) error {
	schema, err := c.load(ctx)
	if err != nil {
		return err
	}
	wanted, err := typeFilter(c.Type, schema)
	if err != nil {
		return err
	}
	source, err := open[endpoint.Endpoint](ctx, s, &c.target)
	if err != nil {
		return err
	}
	defer source.Close()

	// Little memory stays in use, so by default the collector would run far more often than it needs to.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
	// When a reader such as head has had enough, the run still has to clean up on the broker.
	signal.Ignore(syscall.SIGPIPE)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	records := newQueue[cedelivery.Record]()
	followed := make(chan error, 1)
	go func() {
		defer records.close()
		followed <- c.follow(ctx, s, source, wanted, records)
	}()
	printErr := printAll(newEventPrinter(s, schema), records)
	stop()
	records.close()
	return cmp.Or(<-followed, printErr)
}

// follow queues the wanted events, and the messages that are no events, until it is time to stop.
func (c *tailCommand) follow(ctx context.Context, s *session, source endpoint.Endpoint, wanted func(*runtime.Event) bool, records *queue[cedelivery.Record]) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	idle := idleTimer{limit: c.Idle, expire: stop}
	started := func(activity string) {
		if c.From == "now" && c.Topic != "" {
			activity += " from now; --from start shows earlier events"
		}
		s.Note("%s.", activity)
		idle.start()
	}
	count := 0
	for record, err := range source.Tail(ctx, c.From == "start", started) {
		if err != nil {
			return err
		}
		idle.stop() // Waiting for a slow reader of the output is not idleness.
		if record.Event == nil {
			records.put(record, len(record.Body))
		} else if wanted(record.Event) {
			records.put(record, len(record.Event.Data))
			if count++; c.Count != nil && count == *c.Count {
				break
			}
		}
		idle.start()
	}
	return nil
}

// printAll prints records until the queue is closed.
func printAll(printer *eventPrinter, records *queue[cedelivery.Record]) error {
	for {
		batch, more := records.take(context.Background())
		if !more {
			return nil
		}
		if err := printer.printRecords(batch...); err != nil {
			return err
		}
	}
}

// typeFilter returns a test for the events that have one of the named types. Without names, all pass.
func typeFilter(names []string, schema *generator.Schema) (func(*runtime.Event) bool, error) {
	if len(names) == 0 || schema == nil {
		return func(e *runtime.Event) bool { return len(names) == 0 || slices.Contains(names, e.Type) }, nil
	}
	var types []*generator.EventType
	for _, name := range names {
		found, err := eventline.TypesNamed(name, schema)
		if err != nil {
			return nil, err
		}
		types = append(types, found...)
	}
	return func(e *runtime.Event) bool {
		return slices.Contains(names, e.Type) || slices.Contains(types, schema.Match(e))
	}, nil
}

// idleTimer calls expire if it runs for as long as limit. With a limit of zero it does nothing.
type idleTimer struct {
	limit  time.Duration
	expire func()
	timer  *time.Timer
}

func (t *idleTimer) start() {
	if t.timer != nil {
		t.timer.Reset(t.limit)
	} else if t.limit > 0 {
		t.timer = time.AfterFunc(t.limit, t.expire)
	}
}

func (t *idleTimer) stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
}
