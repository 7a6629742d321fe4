package console

import "strings"

// Column is the heading of a table's column.
type Column struct {
	Title      string
	AlignRight bool
}

// Row is one cell for each column. Detail is text that is too long for a cell, and goes below the row.
type Row struct {
	Cells  []Span
	Detail Span
}

const columnGap = 2

// Table writes rows in aligned columns.
func (c *Console) Table(columns []Column, rows []Row) {
	var heading Row
	for _, column := range columns {
		heading.Cells = append(heading.Cells, Bold.Of(column.Title))
	}
	rows = append([]Row{heading}, rows...)
	widths := make([]int, len(columns))
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], cell.width())
		}
	}
	for _, row := range rows {
		var line []Span
		pending := 0 // Padding is written only before a cell, so no line ends in spaces.
		for i, cell := range row.Cells {
			before, after := 0, widths[i]-cell.width()
			if columns[i].AlignRight {
				before, after = after, before
			}
			line = append(line, spaces(pending+before), cell)
			pending = after + columnGap
		}
		c.Line(line...)
		if row.Detail.text != "" {
			c.hang(row.Detail, spaces(widths[0]+columnGap))
		}
	}
}

// Field is a named value.
type Field struct {
	Name  string
	Value Span
}

// Fields writes each field that has a value on a line, with the values aligned.
func (c *Console) Fields(fields []Field) {
	width := 0
	for _, field := range fields {
		width = max(width, Plain.Of(field.Name).width())
	}
	for _, field := range fields {
		if name := Dim.Of(field.Name); field.Value.text != "" {
			c.hang(field.Value, spaces(columnGap), name, spaces(width-name.width()+columnGap))
		}
	}
}

// hang writes text after a prefix. If the text wraps, its further lines are indented as far.
func (c *Console) hang(text Span, prefix ...Span) {
	const narrowest = 30
	indent := 0
	for _, span := range prefix {
		indent += span.width()
	}
	if room := c.width - indent; text.wraps && room >= narrowest {
		for text.width() > room {
			fits := string([]rune(text.text)[:room+1])
			end := strings.LastIndexByte(fits, ' ')
			if end <= 0 {
				break
			}
			c.Line(append(prefix, Span{style: text.style, text: fits[:end]})...)
			prefix, text.text = []Span{spaces(indent)}, text.text[end+1:]
		}
	}
	c.Line(append(prefix, text)...)
}

func spaces(n int) Span { return Span{text: strings.Repeat(" ", n)} }
