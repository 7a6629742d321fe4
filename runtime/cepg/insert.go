package cepg

import (
	"bytes"
	"context"
	"strings"
	"time"
	"unicode/utf8"
)

// fitInStatement returns how many of the first rows go into one statement.
func fitInStatement(rows []row) int {
	const maxBytes = 8 << 20
	size := 0
	for i := range rows {
		if size += rows[i].size(); size > maxBytes && i > 0 {
			return i
		}
	}
	return len(rows)
}

const (
	stage    = `INSERT INTO cloudevents.staged (` + eventColumns + `, topic) `
	schedule = `INSERT INTO cloudevents.scheduled (` + eventColumns + `, topic, due_at) `

	oneRow = `$1, $2, $3, $4, $5, $6, $7, $8, $9`

	// Many rows take a fixed number of scalar arguments, so that every driver can pass
	// them and one prepared statement serves every count. Four arguments have a line for
	// each row, five are arrays of numbers, and the tenth is all payloads, end to end.
	manyRows = `
		SELECT size, partition, type, source, id, attributes::json,
			CASE form WHEN 1 THEN convert_from(substring($10::bytea FROM start FOR length), 'UTF8') END,
			CASE form WHEN 2 THEN substring($10::bytea FROM start FOR length) END, $11`
	manyRowsSource = `
		FROM unnest(
			string_to_array($1, chr(10)), string_to_array($2, chr(10)), string_to_array($3, chr(10)), string_to_array($4, chr(10)),
			$5::text::integer[], $6::text::smallint[], $7::text::smallint[], $8::text::integer[], $9::text::integer[]
		) WITH ORDINALITY AS r (type, source, id, attributes, size, partition, form, start, length, place)
		ORDER BY place`

	stageOne     = stage + `VALUES (` + oneRow + `)`
	scheduleOne  = schedule + `VALUES (` + oneRow + `, $10)`
	stageMany    = stage + manyRows + manyRowsSource
	scheduleMany = schedule + manyRows + `, $12` + manyRowsSource
)

// The values of the column form in manyRows.
const (
	noPayload = iota
	textPayload
	binaryPayload
)

// insertion returns the statement that stores rows. A due time of zero means at once.
func insertion(topic string, due time.Time, rows []row) (statement string, args []any) {
	now, later := stageOne, scheduleOne
	if len(rows) == 1 {
		args = rows[0].arguments()
	} else {
		now, later, args = stageMany, scheduleMany, packRows(rows)
	}
	if due.IsZero() {
		return now, append(args, topic)
	}
	return later, append(args, topic, due)
}

// copier is a querier that has PostgreSQL's COPY. For more than a few rows, that
// takes much less work than an INSERT, on both sides.
type copier interface {
	copy(ctx context.Context, table string, columns []string, count int, values func(index int) []any) error
}

const minRowsToCopy = 20

func copyRows(ctx context.Context, c copier, topic string, due time.Time, rows []row) error {
	table, columns := "staged", strings.Split(eventColumns+", topic", ", ")
	// The values point into r, which spares an allocation for each.
	var r row
	var size int
	values := []any{&size, &r.partition, &r.eventType, &r.source, &r.id, &r.attributes, nil, nil, topic}
	const data, binaryData = 6, 7
	if !due.IsZero() {
		table, columns, values = "scheduled", append(columns, "due_at"), append(values, due)
	}
	return c.copy(ctx, table, columns, len(rows), func(index int) []any {
		r = rows[index]
		size, values[data], values[binaryData] = r.size(), nil, nil
		switch r.payloadForm() {
		case textPayload:
			values[data] = r.payload
		case binaryPayload:
			values[binaryData] = r.payload
		}
		return values
	})
}

// arguments returns the values of eventColumns.
func (r *row) arguments() []any {
	var text, binary any
	switch r.payloadForm() {
	case textPayload:
		text = string(r.payload)
	case binaryPayload:
		binary = r.payload
	}
	return append(make([]any, 0, 10), r.size(), r.partition, r.eventType, r.source, r.id, r.attributes, text, binary)
}

// packRows returns the first ten arguments of manyRows.
func packRows(rows []row) []any {
	lines := func(column func(*row) string) string {
		values := make([]string, len(rows))
		for i := range rows {
			values[i] = column(&rows[i])
		}
		return strings.Join(values, "\n")
	}
	numbers := func(column func(*row) int) string {
		values := make([]int, len(rows))
		for i := range rows {
			values[i] = column(&rows[i])
		}
		return array(values)
	}

	total := 0
	for i := range rows {
		total += len(rows[i].payload)
	}
	payloads, starts := make([]byte, 0, total), make([]int, len(rows))
	for i := range rows {
		starts[i] = len(payloads) + 1
		payloads = append(payloads, rows[i].payload...)
	}
	return []any{
		lines(func(r *row) string { return r.eventType }),
		lines(func(r *row) string { return r.source }),
		lines(func(r *row) string { return r.id }),
		lines(func(r *row) string { return r.attributes }),
		numbers((*row).size),
		numbers(func(r *row) int { return r.partition }),
		numbers((*row).payloadForm),
		array(starts),
		numbers(func(r *row) int { return len(r.payload) }),
		payloads,
	}
}

func (r *row) payloadForm() int {
	switch {
	case r.payload == nil:
		return noPayload
	case bytes.IndexByte(r.payload, 0) < 0 && utf8.Valid(r.payload):
		return textPayload
	}
	return binaryPayload
}
