package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

type deadResendCommand struct {
	selection
	DryRun bool     `help:"Show what would be resent, and change nothing."`
	Data   *string  `short:"d" placeholder:"JSON" help:"Replace the payload of one letter. @FILE reads a file, and @- standard input."`
	Attr   []string `sep:"none" placeholder:"NAME=VALUE" help:"Set an attribute of one letter."`
}

func (*deadResendCommand) Help() string {
	return `Only this consumer gets the events again. It is safe to interrupt: run it again to carry on.

With -d or --attr, the corrected event is validated against --schema. All else in it stays as it was.

Examples:

    cectl dead resend nats://localhost --topic orders --consumer billing --all
    cectl dead resend nats://localhost --topic orders --consumer billing --cause timeout --dry-run
    cectl dead resend nats://localhost --topic orders --consumer billing --id 7 --schema proto -d @fix.json`
}

func (c *deadResendCommand) corrects() bool { return c.Data != nil || len(c.Attr) > 0 }

func (c *deadResendCommand) Validate() error {
	switch err := c.checkExplicit(); {
	case err != nil:
		return err
	case c.corrects() && (c.All || len(c.ID) > 1):
		return errors.New("-d and --attr correct one letter; choose it with --id")
	case c.corrects() && !c.given():
		return errors.New("-d and --attr need --schema, to validate the corrected event")
	}
	_, err := attributeOptions(c.Attr)
	return err
}

func (c *deadResendCommand) Run(ctx context.Context, s *session) error {
	return c.withLetters(ctx, s, func(l *letters) error {
		if c.corrects() {
			return c.replace(ctx, l)
		}
		return l.change(ctx, change{verb: "resend", doing: "Resending", done: "resent", apply: l.consumer.Resend, dryRun: c.DryRun})
	})
}

func (c *deadResendCommand) replace(ctx context.Context, l *letters) error {
	var letter cedelivery.DeadLetter
	matches := 0
	err := l.each(ctx, func(match cedelivery.DeadLetter) error {
		letter, matches = match, matches+1
		return nil
	})
	if err != nil {
		return err
	}
	if matches != 1 {
		return fmt.Errorf("-d and --attr correct one letter, but %s match; choose it with --id", console.Number(matches))
	}
	fixed, err := c.correct(ctx, l, letter)
	if err != nil {
		return fmt.Errorf("%s; dead letter %s is unchanged", withoutIdentity(err), letter.ID)
	}
	if c.DryRun {
		err := newEventPrinter(l.session, l.schema).printRecords(cedelivery.Record{Event: fixed, Origin: letter.Origin, Time: letter.Time})
		l.session.Note("Would resend this event in place of dead letter %s. Nothing was changed.", letter.ID)
		return err
	}
	// Once it has begun, an interruption must not leave both the letter and its replacement.
	if err := l.consumer.Replace(context.WithoutCancel(ctx), letter, fixed); err != nil {
		return err
	}
	return l.report("resent", 1)
}

// correct returns the letter's event with the new payload and attributes, if a receiver would accept it.
func (c *deadResendCommand) correct(ctx context.Context, l *letters, letter cedelivery.DeadLetter) (*runtime.Event, error) {
	if letter.Event == nil {
		return nil, errors.New("the message is not an event, so it cannot be corrected; send a new event and discard this letter")
	}
	fixed := *letter.Event
	attributes, _ := attributeOptions(c.Attr) // Validate has checked them.
	for _, set := range attributes {
		set(&fixed.Attributes)
	}
	eventType, err := eventline.TypeOf(&fixed, l.schema)
	if err != nil {
		return nil, err
	}
	if c.Data != nil {
		payload, err := readPayload(ctx, *c.Data)
		if err == nil {
			err = eventline.SetPayload(&fixed, eventType, payload)
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := eventType.Decode(&fixed); err != nil {
		return nil, err
	}
	return runtime.Sendable(&fixed)
}

type deadDiscardCommand struct {
	selection
	DryRun bool `help:"Show what would be discarded, and change nothing."`
	Yes    bool `short:"y" help:"Do not ask first. Without a terminal, this is required."`
}

func (*deadDiscardCommand) Help() string {
	return `It is safe to interrupt: run it again to carry on.

Examples:

    cectl dead discard nats://localhost --topic orders --consumer billing --id 7
    cectl dead discard nats://localhost --topic orders --consumer billing --type com.example.test.v1 --yes`
}

func (c *deadDiscardCommand) Validate() error {
	if err := c.checkExplicit(); err != nil {
		return err
	}
	return checkConfirmable(c.Yes || c.DryRun)
}

func (c *deadDiscardCommand) Run(ctx context.Context, s *session) error {
	return c.withLetters(ctx, s, func(l *letters) error {
		return l.change(ctx, change{verb: "discard", doing: "Discarding", done: "discarded", apply: l.consumer.Discard, dryRun: c.DryRun, ask: !c.Yes})
	})
}

// change is resending or discarding.
type change struct {
	verb, doing, done string
	apply             func(context.Context, func(cedelivery.DeadLetter) bool) (int, error)
	dryRun, ask       bool
}

// change lists the chosen letters, and then applies c to those and no others. So a letter that
// arrives while a person reads the question is not discarded, and one that fails again is not resent again.
func (l *letters) change(ctx context.Context, c change) error {
	s := l.session
	chosen, err := l.summarize(ctx)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%s of %q", console.Count(chosen.count, "dead letter"), l.Consumer)
	switch {
	case c.dryRun:
		err := chosen.print(s)
		s.Note("Would %s %s. Nothing was changed.", c.verb, what)
		return err
	case chosen.count == 0:
		return l.report(c.done, 0)
	case c.ask:
		if s.ForPeople {
			err = chosen.print(s)
		}
		if err := errors.Join(err, s.Confirm(ctx, fmt.Sprintf("Really %s %s, for good?", c.verb, what))); err != nil {
			return err
		}
	}

	ids := make(map[string]bool, chosen.count)
	for _, group := range chosen.groups {
		for _, id := range group.IDs {
			ids[id] = true
		}
	}
	begun := 0
	done, err := c.apply(ctx, func(letter cedelivery.DeadLetter) bool {
		if ids[letter.ID] {
			s.Progress(c.doing, begun, chosen.count)
			begun++
		}
		return ids[letter.ID]
	})
	if err == nil {
		return l.report(c.done, done)
	}
	if ctx.Err() != nil {
		err = errInterrupted
	}
	return fmt.Errorf("%w; %s %s of %s, and the others are still stored", err, c.done, console.Number(done), what)
}

// report prints the result of a change, such as "resent".
func (l *letters) report(done string, count int) error {
	l.session.EndProgress()
	if !l.session.ForPeople {
		return l.session.JSON(map[string]int{done: count})
	}
	l.session.Line(console.Green.Of(fmt.Sprintf("%s of %q %s.", console.Count(count, "dead letter"), l.Consumer, done)))
	return nil
}
