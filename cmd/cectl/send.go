package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/endpoint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

type sendCommand struct {
	target
	schemaFlags
	Type    string   `placeholder:"TYPE" help:"The event's type, or the name of its message."`
	Data    *string  `short:"d" xor:"input" placeholder:"JSON" help:"The payload as protobuf JSON. @FILE reads a file, and @- standard input."`
	Example bool     `xor:"input" help:"Make up a payload that satisfies the schema."`
	Attr    []string `sep:"none" placeholder:"NAME=VALUE" help:"Set an attribute, in place of the schema's template."`
	Events  string   `xor:"input" placeholder:"FILE" help:"Send whole events, as tail prints them. - is standard input."`
}

func (*sendCommand) Help() string {
	return `With -d or --example, the event is built and validated as generated code does it, and is printed once it is sent.

With --events, events are sent as they are. If tail showed their protobuf payloads as JSON, give the same --schema here.

Examples:

    cectl send http://localhost:8080 --schema proto --type OrderCreated --example
    cectl send nats://localhost --topic orders --schema proto --type OrderCreated -d @order.json --attr priority=3
    cectl send kafka://localhost --topic orders --schema proto --events saved.jsonl`
}

func (c *sendCommand) Validate() error {
	if err := c.check(allTransports...); err != nil {
		return err
	}
	switch {
	case c.Events != "" && (c.Type != "" || len(c.Attr) > 0):
		return errors.New("--events sends whole events, so it takes neither --type nor --attr")
	case c.Events != "":
		return nil
	case c.Data == nil && !c.Example:
		return errors.New("say what to send, with -d, --example or --events")
	case !c.given() || c.Type == "":
		return errors.New("-d and --example need --schema and --type")
	}
	_, err := attributeOptions(c.Attr)
	return err
}

func (c *sendCommand) Run(ctx context.Context, s *session) error {
	schema, err := c.load(ctx)
	if err != nil {
		return err
	}
	if c.Events != "" {
		return c.replay(ctx, s, schema)
	}
	e, err := c.build(ctx, schema)
	if err != nil {
		return err
	}
	return c.withSender(ctx, s, func(sender runtime.Sender) error {
		ctx, cancel := context.WithTimeout(ctx, c.Connection.Timeout)
		defer cancel()
		if err := sender.Send(ctx, e); err != nil {
			return fmt.Errorf("cannot send to %s: %w", c.name(), c.sendCause(err))
		}
		err := newEventPrinter(s, schema).printRecords(cedelivery.Record{Event: e, Time: e.Time})
		s.Note("Sent 1 event to %s.", c.name())
		return err
	})
}

func (c *sendCommand) build(ctx context.Context, schema *generator.Schema) (*runtime.Event, error) {
	eventType, err := oneTypeNamed(c.Type, schema)
	if err != nil {
		return nil, err
	}
	var payload proto.Message
	var opts []runtime.EventOption
	if c.Example {
		payload, opts = eventType.Example()
	} else {
		text, err := readPayload(ctx, *c.Data)
		if err != nil {
			return nil, err
		}
		if payload, err = eventType.ParsePayload(text); err != nil {
			return nil, fmt.Errorf("the payload is not a valid %s: %w", eventType.Payload.FullName(), err)
		}
	}
	attributes, _ := attributeOptions(c.Attr) // Validate has checked them.
	e, err := eventType.New(payload, append(opts, attributes...)...)
	if err != nil {
		cause := strings.ReplaceAll(withoutIdentity(err), "runtime.WithSource", "--attr source=...")
		return nil, fmt.Errorf("the event is not a valid %s: %s", eventType.Type, cause)
	}
	return e, nil
}

func oneTypeNamed(name string, schema *generator.Schema) (*generator.EventType, error) {
	found, err := eventline.TypesNamed(name, schema)
	if err != nil {
		return nil, err
	}
	if len(found) > 1 {
		var messages []string
		for _, eventType := range found {
			messages = append(messages, string(eventType.Message.FullName()))
		}
		return nil, fmt.Errorf("%q fits several events; give --type one of %s", name, strings.Join(messages, ", "))
	}
	return found[0], nil
}

func (c *sendCommand) withSender(ctx context.Context, s *session, use func(runtime.Sender) error) error {
	opened, err := open[endpoint.Endpoint](ctx, s, &c.target)
	if err != nil {
		return err
	}
	defer opened.Close()
	sender, err := opened.Sender(ctx)
	if err != nil {
		return err
	}
	return use(sender)
}

// sendCause returns the first reason in a sender's error, other than that an event was held back.
func (c *sendCommand) sendCause(err error) error {
	if failed, ok := errors.AsType[*runtime.SendError](err); ok {
		for _, failure := range failed.Failures {
			if !errors.Is(failure.Err, runtime.ErrNotSent) {
				return endpoint.PlainCause(failure.Err, c.Connection.Timeout)
			}
		}
	}
	return err
}
