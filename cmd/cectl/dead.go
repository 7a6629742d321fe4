package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/endpoint"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/suggest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

type deadCommand struct {
	List    deadListCommand    `cmd:"" help:"Count the dead letters by type and cause."`
	Show    deadShowCommand    `cmd:"" help:"Print dead letters whole."`
	Resend  deadResendCommand  `cmd:"" help:"Hand dead letters back to their consumer, or one with a corrected payload."`
	Discard deadDiscardCommand `cmd:"" help:"Delete dead letters for good."`
}

func (*deadCommand) Help() string {
	return `Examples:

    cectl dead list nats://localhost --topic orders --consumer billing
    cectl dead show nats://localhost --topic orders --consumer billing --id 7 --schema proto
    cectl dead resend nats://localhost --topic orders --consumer billing --all`
}

// selection is the arguments that choose some of a consumer's dead letters. A letter has to pass every kind of test.
type selection struct {
	target
	Consumer string   `short:"c" required:"" placeholder:"NAME" help:"The consumer: a durable on NATS, and otherwise a group."`
	ID       []string `placeholder:"ID" help:"Choose the letter with this ID, as list shows it. Repeat the flag for more."`
	Type     []string `sep:"none" placeholder:"TYPE" help:"Choose the letters with this event type. With --schema, a message's name will do."`
	Cause    string   `placeholder:"TEXT" help:"Choose the letters whose cause contains this text."`
	All      bool     `help:"Choose every letter."`
	schemaFlags
}

func (c *selection) Validate() error {
	if c.All && c.narrows() {
		return errors.New("--all cannot be combined with --id, --type or --cause")
	}
	return c.check(brokers...)
}

func (c *selection) narrows() bool { return len(c.ID) > 0 || len(c.Type) > 0 || c.Cause != "" }

// checkExplicit is for the commands that change letters, which never take all by default.
func (c *selection) checkExplicit() error {
	if err := c.Validate(); err != nil || c.All || c.narrows() {
		return err
	}
	return errors.New("choose the letters with --id, --type or --cause, or give --all")
}

// letters is the chosen dead letters of a consumer whose broker is connected.
type letters struct {
	*selection
	session  *session
	schema   *generator.Schema
	broker   endpoint.Broker
	consumer *cedelivery.Consumer
}

func (c *selection) withLetters(ctx context.Context, s *session, use func(*letters) error) (err error) {
	l := &letters{selection: c, session: s}
	if l.schema, err = c.load(ctx); err != nil {
		return err
	}
	if l.broker, err = open[endpoint.Broker](ctx, s, &c.target); err != nil {
		return err
	}
	defer l.broker.Close()
	if l.consumer, err = l.broker.Consumer(ctx, c.Consumer); err != nil {
		return err
	}
	return use(l)
}

// each calls visit with the chosen letters, oldest first. It fails if the consumer
// is unknown, or if an ID or a type that was asked for names no letter.
func (l *letters) each(ctx context.Context, visit func(cedelivery.DeadLetter) error) error {
	defer l.session.EndProgress()
	wantedIDs, foundIDs, storedTypes := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, id := range l.ID {
		wantedIDs[id] = true
	}
	hasType, typeFound, stored := l.typeTest(), false, 0
	for letter, err := range l.consumer.DeadLetters(ctx) {
		if ctx.Err() != nil {
			return errInterrupted
		}
		if err != nil {
			return cmp.Or(checkConsumer(ctx, l.broker, l.Topic, l.Consumer), err)
		}
		stored++
		l.session.Progress("Reading dead letters", stored, 0)
		if letter.Event != nil {
			storedTypes[letter.Event.Type] = true
		}
		typeFound = typeFound || hasType(letter)
		if len(l.ID) > 0 && !wantedIDs[letter.ID] || !hasType(letter) || !strings.Contains(oneLine(letter.Cause), l.Cause) {
			continue
		}
		if err := visit(letter); err != nil {
			return err
		}
		if len(l.ID) > 0 {
			if foundIDs[letter.ID] = true; len(foundIDs) == len(wantedIDs) {
				return nil
			}
		}
	}

	if stored == 0 {
		if _, err := statusOf(ctx, l.broker, &l.target, l.Consumer); err != nil {
			return err
		}
	} else if !typeFound {
		return fmt.Errorf("no dead letter of %q has the type %q; %s", l.Consumer, l.Type[0], suggest.Nearest(l.Type[0], slices.Collect(maps.Keys(storedTypes))))
	}
	for _, id := range l.ID {
		if !foundIDs[id] {
			return fmt.Errorf("no dead letter of %q matches the ID %q; a letter's ID is not its event's, and cectl dead list shows it", l.Consumer, id)
		}
	}
	return nil
}

// typeTest takes any type by its name, since an event may be a dead letter because the schema lacks its type.
func (l *letters) typeTest() func(cedelivery.DeadLetter) bool {
	var types []*generator.EventType
	for _, name := range l.Type {
		if l.schema != nil {
			found, _ := eventline.TypesNamed(name, l.schema)
			types = append(types, found...)
		}
	}
	return func(letter cedelivery.DeadLetter) bool {
		e := letter.Event
		return len(l.Type) == 0 || e != nil && (slices.Contains(l.Type, e.Type) || types != nil && slices.Contains(types, l.schema.Match(e)))
	}
}

func (l *letters) noteNone() {
	if l.narrows() {
		l.session.Note("No dead letter of %q matches.", l.Consumer)
	} else {
		l.session.Note("%q has no dead letters.", l.Consumer)
	}
}
