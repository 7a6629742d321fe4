package cepg

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// batchLimit is the most that one statement moves or reads. One event may be larger.
var batchLimit = cedelivery.Load{Events: 1000, Bytes: 2 << 20}

const (
	minPollDelay = 5 * time.Millisecond
	maxPollDelay = 100 * time.Millisecond

	// hintLifetime is how often the staging table is searched from its start, for rows
	// that were copied in with their transaction ids, as a restore or replication does.
	hintLifetime = time.Minute
)

// topicLog follows the log of one topic. Every reader also fills the log, from the staging table.
type topicLog struct {
	db    *DB
	topic string

	// head is the last position that is known to exist, and grew is when it last changed.
	head int64
	grew time.Time
	// complete is true if the last call of advance left no committed event staged.
	complete bool

	// These are the hint of the SQL function advance.
	server, seen string
	resume       int64
	hintBegan    time.Time
}

func newTopicLog(db *DB, topic string) *topicLog { return &topicLog{db: db, topic: topic} }

// advance moves one batch of staged events to the log, and updates the head.
func (l *topicLog) advance(ctx context.Context) error {
	if time.Since(l.hintBegan) > hintLifetime {
		l.seen, l.hintBegan = "", time.Now()
	}
	// A row can arrive and the commit still fail, and the hint must not count on that move.
	next := *l
	err := l.db.query(ctx, into(&next.server, &next.seen, &next.resume, &next.head, &next.complete),
		`SELECT server, seen, resume, head, complete FROM cloudevents.advance($1, $2, $3, $4, $5, $6)`,
		l.topic, batchLimit.Events, batchLimit.Bytes, l.server, l.seen, l.resume)
	if err != nil {
		return err
	}
	if next.head != l.head {
		next.grew = time.Now()
	}
	*l = next
	return nil
}

// end returns a position that no event committed so far comes after.
func (l *topicLog) end(ctx context.Context) (int64, error) {
	for {
		before := l.head
		if err := l.advance(ctx); err != nil || l.complete {
			return l.head, err
		}
		if l.head == before && !sleep(ctx, minPollDelay) { // Another process is moving them.
			return 0, ctx.Err()
		}
	}
}

// pollDelay grows with the time since the last event.
func (l *topicLog) pollDelay() time.Duration {
	return min(max(time.Since(l.grew)/20, minPollDelay), maxPollDelay)
}

// entry is an event that a consumer can be given.
type entry struct {
	row
	// position is in the topic's log, or for a resent letter minus its number.
	position   int64
	storedSize int
}

const entryColumns = scannedColumns + `, position, size`

// readEntries runs a query for entryColumns, which is likely to give so many rows.
func (db *DB) readEntries(ctx context.Context, expected int, statement string, args ...any) ([]entry, error) {
	entries := make([]entry, 0, expected)
	var e entry
	rows := newRowScanner(&e.position, &e.storedSize)
	err := db.query(ctx, func(result scanner) (err error) {
		e.row, err = rows.scan(result)
		entries = append(entries, e)
		return err
	}, statement, args...)
	return entries, err
}

// notRead is the cursor of a partition that a reader does not want.
const notRead = -1

// cursors has, for each partition, the position that a reader has come to.
type cursors [partitionCount]int64

// lowest returns the cursor that is furthest behind, or notRead.
func (c *cursors) lowest() int64 {
	lowest := int64(notRead)
	for _, position := range c {
		if position != notRead && (lowest == notRead || position < lowest) {
			lowest = position
		}
	}
	return lowest
}

func (c *cursors) array() string {
	return strings.ReplaceAll(array(c[:]), strconv.Itoa(notRead), "NULL")
}

// read returns the next events after the cursors, and the position that it has searched up to.
func (l *topicLog) read(ctx context.Context, from *cursors, limit cedelivery.Load) (entries []entry, through int64, err error) {
	after := from.lowest()
	through = min(l.head, after+int64(limit.Events))
	entries, err = l.db.readEntries(ctx, int(through-after),
		`SELECT `+entryColumns+` FROM cloudevents.read_log($1, $2, $3, $4::text::bigint[], $5)`,
		l.topic, after, through, from.array(), limit.Bytes)
	size := 0
	for i := range entries {
		size += entries[i].storedSize
	}
	if size >= limit.Bytes {
		through = entries[len(entries)-1].position
	}
	return entries, through, err
}

// withinBytes cuts the result of a query off after the row at which its sizes reach
// $1. The query gives the column place, by which the result is ordered.
func withinBytes(columns, query string) string {
	return `SELECT ` + columns + ` FROM (
		SELECT *, sum(size) OVER (ORDER BY place) - size AS bytes_before FROM (` + query + `) candidates
	) counted WHERE bytes_before < $1 ORDER BY place`
}

// trim deletes one batch of the events that nobody needs any more, and reports whether there were many.
func (l *topicLog) trim(ctx context.Context) (more bool, err error) {
	const maxEvents, maxBytes = 5000, 256 << 20
	var trimmed int
	err = l.db.query(ctx, into(&trimmed), `SELECT cloudevents.trim($1, $2, $3)`, l.topic, maxEvents, maxBytes)
	return trimmed == maxEvents, err
}
