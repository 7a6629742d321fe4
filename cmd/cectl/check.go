package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/eventline"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator"
)

type checkCommand struct {
	schemaFlags
	Files []string `arg:"" name:"file" help:"Files of events in the JSON event format. - is standard input."`
}

func (*checkCommand) Help() string {
	return `A file may hold one event, an array of them, or one on each line. The exit status is 1 if any would be refused.

Examples:

    cectl check --schema proto samples/*.json
    cectl tail kafka://localhost --topic orders --count 100 | cectl check --schema proto -`
}

func (c *checkCommand) Validate() error {
	if !c.given() {
		return errors.New("--schema is missing")
	}
	return nil
}

// verdict is what a receiver would do with an event.
type verdict struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	ID       string `json:"id,omitzero"`
	Type     string `json:"type,omitzero"`
	Accepted bool   `json:"accepted"`
	Error    string `json:"error,omitzero"`
	// Ignored has the paths of the payload's keys that the schema lacks.
	Ignored []string `json:"ignored,omitempty"`
	// Warning is a departure from the specification, which a receiver tolerates.
	Warning string `json:"warning,omitzero"`
}

func (c *checkCommand) Run(ctx context.Context, s *session) error {
	schema, err := c.load(ctx)
	if err != nil {
		return err
	}
	defer exitOnInterrupt(ctx)()
	var total, refused int
	for _, path := range c.Files {
		file, name, err := openInput(path)
		if err != nil {
			return err
		}
		before := total
		for entry := range eventline.Read(file, schema) {
			v := judge(entry, schema)
			if v.File, total = name, total+1; !v.Accepted {
				refused++
			}
			if err := errors.Join(v.print(s), s.Flush()); err != nil {
				return err
			}
		}
		_ = file.Close()
		if total == before {
			return fmt.Errorf("%s holds no events", name)
		}
	}
	if refused > 0 {
		return fmt.Errorf("a receiver would refuse %s of %s", console.Number(refused), console.Count(total, "event"))
	}
	s.Note("A receiver would accept %s.", console.Count(total, "event"))
	return nil
}

func judge(entry eventline.Entry, schema *generator.Schema) verdict {
	v := verdict{Line: entry.Line}
	e, err := entry.Event, entry.Err
	if e != nil {
		v.ID, v.Type = e.ID, e.Type
		if departure := e.Validate(); departure != nil {
			v.Warning = withoutIdentity(departure)
		}
	}
	var eventType *generator.EventType
	if err == nil {
		eventType, err = eventline.TypeOf(e, schema)
	}
	if err == nil {
		v.Ignored, _ = eventType.IgnoredFields(e) // Decode meets the same error.
		_, err = eventType.Decode(e)
	}
	if v.Accepted = err == nil; !v.Accepted {
		v.Error = withoutIdentity(err)
	}
	return v
}

func (v verdict) print(s *session) error {
	if !s.ForPeople {
		return s.JSON(v)
	}
	result := console.Green.Of("accepted")
	if !v.Accepted {
		result = console.Red.Of("refused ")
	}
	s.Line(result, console.Plain.Of(fmt.Sprintf("  %s:%d  ", v.File, v.Line)), console.Cyan.Of(v.Type), console.Dim.Of("  "+v.ID))
	s.Fields([]console.Field{
		{Name: "error", Value: console.Red.Of(v.Error).Wrapped()},
		{Name: "ignored", Value: console.Yellow.Of(strings.Join(v.Ignored, ", ")).Wrapped()},
		{Name: "warning", Value: console.Yellow.Of(v.Warning).Wrapped()},
	})
	return nil
}
