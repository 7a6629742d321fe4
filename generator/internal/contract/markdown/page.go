package markdown

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/generator/internal/validation"
)

// page is a Markdown document that is being written. Its methods take Markdown,
// so pass text from a schema through [escape] or [code] first.
type page struct{ bytes.Buffer }

// block writes a paragraph, unless it is empty.
func (p *page) block(format string, args ...any) {
	if block := fmt.Sprintf(format, args...); block != "" {
		p.WriteString(block + "\n\n")
	}
}

// heading writes its own anchor, as renderers disagree on how to derive one.
func (p *page) heading(level int, id, title string) {
	p.block("<a id=%q></a>\n\n%s %s", id, strings.Repeat("#", level), title)
}

// prose writes a comment of the schema as plain text, but keeps its paragraphs and bulleted lists.
func (p *page) prose(comment string) {
	for paragraph := range strings.SplitSeq(comment, "\n\n") {
		items := bullet.Split(paragraph, -1)
		for i, item := range items {
			items[i] = escape(item)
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

// escape returns Markdown, on one line, that is displayed as the given words.
func escape(words string) string {
	return blockMarkup.ReplaceAllString(inlineMarkup.ReplaceAllString(validation.OneLine(words), `\$0`), `$1\$2`)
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

func codeList(sources []string) string {
	spans := make([]string, len(sources))
	for i, source := range sources {
		spans[i] = code(source)
	}
	return strings.Join(spans, ", ")
}

// sentences joins the parts that are not empty with spaces.
func sentences(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}
