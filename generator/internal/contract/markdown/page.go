package markdown

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/contract/constraint"
)

// page is Markdown under construction. Its methods take Markdown, which text and code make from a schema's words.
type page struct{ bytes.Buffer }

func (p *page) block(format string, args ...any) {
	if block := fmt.Sprintf(format, args...); block != "" {
		p.WriteString(block + "\n\n")
	}
}

// heading writes its own anchor, as renderers disagree on how to derive one.
func (p *page) heading(level int, id, title string) {
	p.block("<a id=%q></a>\n\n%s %s", id, strings.Repeat("#", level), title)
}

// prose keeps the paragraphs and bulleted lists of a comment.
func (p *page) prose(comment string) {
	for paragraph := range strings.SplitSeq(comment, "\n\n") {
		items := bullet.Split(paragraph, -1)
		for i, item := range items {
			items[i] = text(item)
		}
		p.block("%s", strings.TrimPrefix(strings.Join(items, "\n- "), "\n"))
	}
}

func (p *page) table(head []string, rows [][]string) {
	line := func(cells []string) {
		for _, cell := range cells {
			p.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		p.WriteString("|\n")
	}
	line(head)
	p.WriteString(strings.Repeat("|---", len(head)) + "|\n")
	for _, row := range rows {
		line(row)
	}
	p.WriteString("\n")
}

var (
	inlineMarkup = regexp.MustCompile("[\\\\`*_\\[\\]<>&~#$]")
	blockMarkup  = regexp.MustCompile(`^([0-9]*)([-+=.)])`)
	bullet       = regexp.MustCompile(`(?m)^[-*] `)
	backticks    = regexp.MustCompile("`+")
)

// text returns one line that reads as the given words.
func text(words string) string {
	return blockMarkup.ReplaceAllString(inlineMarkup.ReplaceAllString(constraint.OneLine(words), `\$0`), `$1\$2`)
}

// code returns a code span.
func code(source string) string {
	if strings.ContainsFunc(source, unicode.IsControl) {
		source = strconv.Quote(source)
	}
	fence := "`"
	for _, run := range backticks.FindAllString(source, -1) {
		fence = max(fence, run+"`")
	}
	if len(fence) > 1 {
		source = " " + source + " "
	}
	return fence + source + fence
}

func codes(sources []string) string {
	spans := make([]string, len(sources))
	for i, source := range sources {
		spans[i] = code(source)
	}
	return strings.Join(spans, ", ")
}

func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
