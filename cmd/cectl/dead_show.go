package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

type deadShowCommand struct{ selection }

func (*deadShowCommand) Help() string {
	return `With --schema, protobuf payloads are shown as JSON.

Examples:

    cectl dead show nats://localhost --topic orders --consumer billing --id 7 --schema proto
    cectl dead show nats://localhost --topic orders --consumer billing --id 7 --schema proto | jq .event.data > fix.json`
}

func (c *deadShowCommand) Run(ctx context.Context, s *session) error {
	return c.withLetters(ctx, s, func(l *letters) error {
		printer, shown := newEventPrinter(s, l.schema), false
		err := l.each(ctx, func(letter cedelivery.DeadLetter) error {
			shown = true
			s.EndProgress()
			if s.ForPeople {
				printer.printLetter(letter)
			} else if err := printer.printLetterJSON(letter); err != nil {
				return err
			}
			return s.Flush()
		})
		if err == nil && !shown {
			l.noteNone()
		}
		return err
	})
}

func (p *eventPrinter) printLetter(letter cedelivery.DeadLetter) {
	title, message := console.Red.Of("not an event"), append(headerFields(letter.Key, letter.Headers), bytesField("body", letter.Body))
	if e := letter.Event; e != nil {
		title, message = console.Cyan.Of(e.Type), append(attributeFields(e), viewPayload(e, p.schema).fields(true)...)
	}
	p.Line(console.Bold.Of("Dead letter "+letter.ID+"  "), title)
	p.Fields(slices.Concat([]console.Field{
		{Name: "cause", Value: console.Yellow.Of(oneLine(letter.Cause)).Wrapped()},
		plainField("attempts", strconv.Itoa(letter.Attempts)),
		plainField("gave up", fmt.Sprintf("%s (%s ago)", letter.Time.Local().Format(timeLayout), console.Age(letter.Time))),
		plainField("origin", letter.Origin),
	}, message))
	p.Line()
}

// letterLine is a line of the output for programs. It has the message as it was stored only if that is no event.
type letterLine struct {
	ID       string         `json:"id"`
	Cause    string         `json:"cause"`
	Attempts int            `json:"attempts"`
	Time     time.Time      `json:"time"`
	Origin   string         `json:"origin"`
	Event    jsontext.Value `json:"event,omitzero"`
	Headers  [][2]string    `json:"headers,omitempty"`
	Key      []byte         `json:"key_base64,omitempty"`
	Body     []byte         `json:"body_base64,omitempty"`
}

func (p *eventPrinter) printLetterJSON(letter cedelivery.DeadLetter) error {
	shown := letterLine{ID: letter.ID, Cause: letter.Cause, Attempts: letter.Attempts, Time: letter.Time.UTC(), Origin: letter.Origin}
	if letter.Event != nil {
		if line, err := (&eventline.Writer{Schema: p.schema}).Write(letter.Event); err == nil {
			p.warnIfNotDecoded(letter.Event, line)
			shown.Event = line.JSON
			return p.JSON(shown)
		}
	}
	shown.Key, shown.Body = letter.Key, letter.Body
	for _, header := range letter.Headers {
		shown.Headers = append(shown.Headers, [2]string{header.Name, header.Value})
	}
	return p.JSON(shown)
}
