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
			c.Line(spaces(widths[0]+columnGap), row.Detail)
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
			c.Line(spaces(columnGap), name, spaces(width-name.width()+columnGap), field.Value)
		}
	}
}

func spaces(n int) Span { return Span{text: strings.Repeat(" ", n)} }
