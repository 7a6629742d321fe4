package cectl

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/integration/internal/natstest"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/ceattr"
	tt "github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery/transporttest"
)

// terminal is a process whose three streams are a pseudo-terminal.
type terminal struct {
	*process
	keyboard *os.File
	screen   output
}

func onTerminal(p *process) *terminal {
	p.Stdout, p.Stderr = nil, nil
	device, err := pty.Start(p.Cmd)
	tt.Check(p.t, err)
	p.t.Cleanup(func() { _ = device.Close() })
	term := &terminal{process: p, keyboard: device}
	go func() { _, _ = io.Copy(&term.screen, device) }()
	return term
}

// ownSequences are the colours that cectl uses, its erasing of the progress line, and the terminal's line ends.
var ownSequences = regexp.MustCompile(`\x1b\[(0|1|2|3[1236])m|\r\x1b\[K|\r\n`)

// await waits for a text, and returns the screen without colours.
func (t *terminal) await(text string) (screen string) {
	t.t.Helper()
	tt.Eventually(t.t, "the terminal shows "+text, func() bool {
		screen = ownSequences.ReplaceAllStringFunc(t.screen.String(), func(s string) string { return map[string]string{"\r\n": "\n"}[s] })
		return strings.Contains(screen, text)
	})
	return screen
}

func (t *terminal) press(keys string) {
	_, err := t.keyboard.WriteString(keys)
	tt.Check(t.t, err)
}

func TestTablesHaveColourOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	tp := natsTopics(natstest.Start(t))(t)
	tp.makeLetters(t, failing(func(*runtime.Event) string { return "no stock" }), shipped(t, 1))

	status := onTerminal(tp.cectl(t, "status"))
	lines := strings.Split(status.await(" 1\n"), "\n")
	wantEqual(t, "the heading", strings.Join(strings.Fields(lines[0]), " "), "CONSUMER BACKLOG AGE DEAD LETTERS")
	wantEqual(t, "the row's width", len(lines[1]), len(lines[0]))
	wantText(t, status.screen.String(), "\x1b[31m1\x1b[0m")
	status.exits(0)

	plain := onTerminal(tp.cectl(t, "status").withEnv("NO_COLOR=1"))
	plain.await(" 1\n")
	if text := plain.screen.String() + tp.cectl(t, "status", "-o", "text").succeeds(); strings.Contains(text, "\x1b") {
		t.Errorf("got colour in %q", text)
	}
	plain.exits(0)
}

func TestDiscardAsksOnATerminal(t *testing.T) {
	t.Parallel()
	tp := natsTopics(natstest.Start(t))(t)
	refuse := failing(func(*runtime.Event) string { return "no stock" })
	tp.makeLetters(t, refuse, shipped(t, 1), shipped(t, 2))
	for _, keys := range []string{"\n", "no\n", "\x03", "\x04"} {
		discard := onTerminal(tp.dead(t, "discard", "--all"))
		wantText(t, discard.await("[y/N]"), "2 dead letters", "no stock")
		discard.press(keys)
		discard.exits(1)
	}

	// A letter that arrives while the question is open was not agreed to.
	discard := onTerminal(tp.dead(t, "discard", "--all"))
	discard.await("[y/N]")
	tp.send(t, shipped(t, 3))
	tt.AwaitLetters(t, tp.run(t, tp.billing(), refuse).Consumer, 3)
	discard.press("y\n")
	discard.exits(0)
	wantText(t, tp.dead(t, "show").succeeds(), orderID(3))
	wantEqual(t, "the letters left", decodeLines[groupLine](t, tp.dead(t, "list").succeeds())[0].Count, 1)
}

func TestEventsCannotControlTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b]0;title\a\x1b[2J\u009b2J\u202e\r\x7f"
	tp := natsTopics(natstest.Start(t))(t)
	text, inJSON := cancelled(t, 1), cancelled(t, 2)
	text.DataContentType, text.Data = "text/plain", []byte(hostile)
	inJSON.Data = []byte("{\r\n\"orderId\": \"\u009b2J\u202e\x7f\"}")
	inJSON.Extensions.Set("note", ceattr.String("\u202e"))
	tp.putOther(hostile + "\x9b")
	tp.makeLetters(t, failing(func(*runtime.Event) string { return hostile }), text, inJSON)

	for _, format := range []string{"text", "json"} {
		for _, p := range []*process{
			tp.cectl(t, "tail", "--from", "start", "--count", "2", "--schema", ordersSchema),
			tp.dead(t, "list"), tp.dead(t, "show"),
			cectl(t, "check", "--schema", ordersSchema, writeFile(t, `{"specversion":"1.0","id":"\u001b[2J","source":"/","type":"\u009b"}`)),
		} {
			p.Args = append(p.Args, "-o", format)
			_ = p.Run()
			wantText(t, p.stdout.String(), "2J")
			if all := p.stdout.String() + p.stderr.String(); strings.ContainsAny(all, "\x1b\a\u009b\u202e\r\x7f\uFFFD") {
				t.Errorf("%q printed a control character: %q", p.Args[1:], all)
			}
		}
	}
}
