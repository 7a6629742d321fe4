package main

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/cmd/cectl/internal/console"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

type deadListCommand struct{ selection }

func (*deadListCommand) Help() string {
	return `Causes that differ only in ids and numbers count as one, and the parts that differ are shown as "…".

Examples:

    cectl dead list kafka://localhost --topic orders --consumer billing
    cectl dead list kafka://localhost --topic orders --consumer billing --cause timeout | jq -r '.ids[]'`
}

func (c *deadListCommand) Run(ctx context.Context, s *session) error {
	return c.withLetters(ctx, s, func(l *letters) error {
		summary, err := l.summarize(ctx)
		if err != nil {
			return err
		}
		if summary.count == 0 {
			l.noteNone()
		}
		return summary.print(s)
	})
}

// summary is dead letters in groups, the largest first.
type summary struct {
	groups []*letterGroup
	count  int
}

// letterGroup is the dead letters that have one type and much the same cause.
type letterGroup struct {
	// Type is empty for messages that are no events.
	Type   string    `json:"type"`
	Cause  string    `json:"cause"`
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	IDs    []string  `json:"ids"`

	// The cause is fixed[0], varying[0], fixed[1] and so on.
	fixed, varying []string
}

const ellipsis = "…"

// varyingWord finds what tells one occurrence of an error from the next: a word with a digit in it,
// such as a number or a UUID, or what causeParts has put in place of the event's own attributes.
var varyingWord = regexp.MustCompile(`"\x00[^\x00]*\x00"|[\w-]*\d[\w-]*`)

func causeParts(letter cedelivery.DeadLetter) (fixed, varying []string) {
	cause := oneLine(strings.ReplaceAll(letter.Cause, "\x00", `\x00`))
	if e := letter.Event; e != nil {
		for _, attribute := range []string{e.ID, e.Source, e.Subject} {
			quoted := strconv.Quote(attribute)
			cause = strings.ReplaceAll(cause, quoted, "\"\x00"+quoted[1:len(quoted)-1]+"\x00\"")
		}
	}
	return varyingWord.Split(cause, -1), varyingWord.FindAllString(cause, -1)
}

func (l *letters) summarize(ctx context.Context) (summary, error) {
	var all summary
	groups := map[[2]string]*letterGroup{}
	err := l.each(ctx, func(letter cedelivery.DeadLetter) error {
		var eventType string
		if letter.Event != nil {
			eventType = letter.Event.Type
		}
		fixed, varying := causeParts(letter)
		key := [2]string{eventType, strings.Join(fixed, "\x00")}
		if groups[key] == nil {
			groups[key] = &letterGroup{Type: eventType, Oldest: letter.Time.UTC(), fixed: fixed, varying: varying}
			all.groups = append(all.groups, groups[key])
		}
		groups[key].add(letter, varying)
		all.count++
		return nil
	})
	for _, group := range all.groups {
		group.writeCause()
	}
	slices.SortStableFunc(all.groups, func(a, b *letterGroup) int { return cmp.Compare(b.Count, a.Count) })
	return all, err
}

func (g *letterGroup) add(letter cedelivery.DeadLetter, varying []string) {
	g.Count++
	g.IDs = append(g.IDs, letter.ID)
	if letter.Time.Before(g.Oldest) {
		g.Oldest = letter.Time.UTC()
	}
	if letter.Time.After(g.Newest) {
		g.Newest = letter.Time.UTC()
	}
	for i := range min(len(varying), len(g.varying)) {
		if varying[i] != g.varying[i] {
			g.varying[i] = ellipsis
		}
	}
}

func (g *letterGroup) writeCause() {
	for i, fixed := range g.fixed {
		if g.Cause += fixed; i < len(g.varying) {
			g.Cause += g.varying[i]
		}
	}
	g.Cause = strings.ReplaceAll(g.Cause, "\x00", "")
}

func (s summary) print(out *session) error {
	var rows []console.Row
	for _, group := range s.groups {
		if out.ForPeople {
			rows = append(rows, group.row())
		} else if err := out.JSON(group); err != nil {
			return err
		}
	}
	if len(rows) > 0 {
		out.Table([]console.Column{
			{Title: "COUNT", AlignRight: true}, {Title: "TYPE AND CAUSE"},
			{Title: "OLDEST", AlignRight: true}, {Title: "NEWEST", AlignRight: true}, {Title: "FIRST ID"},
		}, rows)
	}
	return out.Flush()
}

func (g *letterGroup) row() console.Row {
	return console.Row{
		Cells: []console.Span{
			console.Bold.Of(console.Number(g.Count)), console.Cyan.Of(cmp.Or(g.Type, "(not an event)")),
			console.Plain.Of(console.Age(g.Oldest)), console.Plain.Of(console.Age(g.Newest)), console.Plain.Of(g.IDs[0]),
		},
		Detail: console.Yellow.Of(g.Cause).Wrapped(),
	}
}
