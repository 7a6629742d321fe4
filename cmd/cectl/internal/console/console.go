// Package console writes data to standard output and everything else to standard
// error. No text that passes through it can send control sequences to a terminal.
package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
)

// progressInterval is how often the progress line is redrawn.
const progressInterval = 100 * time.Millisecond

// Console is the program's standard streams. One goroutine at a time may write
// data, and any may write notes.
type Console struct {
	// ForPeople is true if data is written as tables and text, and false for JSON lines.
	ForPeople bool

	out                   *bufio.Writer
	colourOut, colourNote bool
	// width is that of the terminal, or zero if data goes elsewhere.
	width int

	mu            sync.Mutex
	showsProgress bool
	progressDrawn time.Time
}

// New returns the console for a format, which is "text", "json" or "auto".
func New(format string) *Console {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return &Console{
		width:         width,
		ForPeople:     format == "text" || format == "auto" && isTerminal(os.Stdout),
		out:           bufio.NewWriterSize(os.Stdout, 64<<10),
		colourOut:     takesColour(os.Stdout),
		colourNote:    takesColour(os.Stderr),
		showsProgress: isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb",
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func takesColour(file *os.File) bool {
	return isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Line writes one line of data for people.
func (c *Console) Line(spans ...Span) {
	c.EndProgress()
	for _, span := range spans {
		_, _ = c.out.WriteString(span.render(c.colourOut)) // Flush reports the error.
	}
	_ = c.out.WriteByte('\n')
}

// Verbatim writes text that is the program's own.
func (c *Console) Verbatim(text []byte) { _, _ = c.out.Write(text) }

// JSON writes a value as one line of data for programs.
func (c *Console) JSON(value any) error {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		c.JSONLine(text)
	}
	return err
}

// JSONLine writes compact JSON as one line of data.
func (c *Console) JSONLine(text []byte) {
	_, _ = c.out.Write(escapeJSON(text))
	_ = c.out.WriteByte('\n')
}

// Flush writes out the data so far, and returns the first error in writing any.
func (c *Console) Flush() error { return c.out.Flush() }

// Note writes a line to standard error.
func (c *Console) Note(format string, args ...any) { c.note(Plain.Of(fmt.Sprintf(format, args...))) }

// Warn writes a warning to standard error.
func (c *Console) Warn(format string, args ...any) {
	c.note(Yellow.Of("warning: "), Plain.Of(fmt.Sprintf(format, args...)))
}

// Error writes the program's last line to standard error.
func (c *Console) Error(message string) { c.note(Red.Of("cectl: "), Plain.Of(message)) }

func (c *Console) note(spans ...Span) {
	c.EndProgress()
	var line strings.Builder
	for _, span := range spans {
		line.WriteString(span.render(c.colourNote))
	}
	fmt.Fprintln(os.Stderr, line.String())
}

// Progress shows how far the work is, if standard error is a terminal. A total of zero is unknown.
func (c *Console) Progress(activity string, done, total int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.showsProgress || time.Since(c.progressDrawn) < progressInterval {
		return
	}
	c.progressDrawn = time.Now()
	line := activity + " " + Number(done)
	if total > 0 {
		const width = 20
		filled := width * min(done, total) / total
		line = fmt.Sprintf("%s [%-*s] %s of %s", activity, width, strings.Repeat("=", filled), Number(done), Number(total))
	}
	fmt.Fprint(os.Stderr, eraseLine, line)
}

// EndProgress erases the progress line, if there is one.
func (c *Console) EndProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.progressDrawn.IsZero() {
		fmt.Fprint(os.Stderr, eraseLine)
		c.progressDrawn = time.Time{}
	}
}

// CanAsk reports whether a person is there to answer [Console.Confirm].
func CanAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// Confirm asks a question, and returns an error unless the answer is yes.
func (c *Console) Confirm(ctx context.Context, question string) error {
	c.EndProgress()
	if err := c.Flush(); err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, Bold.Of(question).render(c.colourNote), " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(os.Stderr)
		}
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("not confirmed, so nothing was changed")
}
