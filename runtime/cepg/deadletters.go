package cepg

import (
	"context"
	"iter"
	"strconv"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime"
	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// letterStore holds no connection between calls, so it works with a pool of one.
type letterStore struct {
	db    *DB
	group int64
}

func (t *transport) OpenDeadLetters(ctx context.Context) (cedelivery.DeadLetterStore, error) {
	group, err := t.findGroup(ctx)
	return letterStore{t.db, group}, err
}

func (letterStore) Close() {}

var selectLetters = withinBytes(scannedColumns+`, number, cause, attempts, failed_at, origin`, `
	SELECT *, number AS place FROM cloudevents.dead_letters WHERE group_id = $2 AND number > $3 AND number <= $4
	ORDER BY number LIMIT $5`)

func (s letterStore) List(ctx context.Context) iter.Seq2[cedelivery.DeadLetter, error] {
	return func(yield func(cedelivery.DeadLetter, error) bool) {
		var listed, last int64
		err := s.db.query(ctx, into(&last), `SELECT coalesce(max(number), 0) FROM cloudevents.dead_letters WHERE group_id = $1`, s.group)
		for err == nil && listed < last {
			var page []cedelivery.DeadLetter
			if page, listed, err = s.page(ctx, listed, last); len(page) == 0 {
				break
			}
			for _, letter := range page {
				if !yield(letter, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(cedelivery.DeadLetter{}, err)
		}
	}
}

// page returns the next letters after one number and up to another, and the number of the last.
func (s letterStore) page(ctx context.Context, after, through int64) (page []cedelivery.DeadLetter, number int64, err error) {
	var letter cedelivery.DeadLetter
	rows := newRowScanner(&number, &letter.Cause, &letter.Attempts, &letter.Time, &letter.Origin)
	err = s.db.query(ctx, func(result scanner) error {
		r, err := rows.scan(result)
		if err != nil {
			return err
		}
		letter.ID, letter.Cause = strconv.FormatInt(number, 10), unquote(letter.Cause)
		letter.Headers, letter.Body = r.headers(), r.payload
		letter.Event, _ = r.event() // The cause says why a row is no event.
		page = append(page, letter)
		return nil
	}, selectLetters, batchLimit.Bytes, s.group, after, through, batchLimit.Events)
	return page, number, err
}

// numbersOf returns the letters' numbers as an SQL array. An ID that is no number names no letter.
func numbersOf(letters ...cedelivery.DeadLetter) string {
	var numbers []int64
	for _, letter := range letters {
		if number, err := strconv.ParseInt(letter.ID, 10, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	return array(numbers)
}

const deleteLetters = `DELETE FROM cloudevents.dead_letters WHERE group_id = $1 AND number = ANY ($2::text::bigint[])`

func (s letterStore) Resend(ctx context.Context, letters []cedelivery.DeadLetter) error {
	return s.db.query(ctx, nil, `
		WITH letters AS (`+deleteLetters+` RETURNING *)
		INSERT INTO cloudevents.resent (group_id, origin, `+eventColumns+`)
		SELECT group_id, origin, `+eventColumns+` FROM letters ORDER BY number`, s.group, numbersOf(letters...))
}

func (s letterStore) Discard(ctx context.Context, letters []cedelivery.DeadLetter) error {
	return s.db.query(ctx, nil, deleteLetters, s.group, numbersOf(letters...))
}

func (s letterStore) Replace(ctx context.Context, letter cedelivery.DeadLetter, fixed *runtime.Event) error {
	r, err := newRow(fixed)
	if err != nil {
		return err
	}
	var replaced bool
	err = s.db.query(ctx, into(&replaced), `
		WITH letters AS (`+deleteLetters+` RETURNING group_id, origin)
		INSERT INTO cloudevents.resent (group_id, origin, `+eventColumns+`)
		SELECT group_id, origin, $3, $4, $5, $6, $7, $8::text::json, $9, $10 FROM letters
		RETURNING true`, append([]any{s.group, numbersOf(letter)}, r.arguments()...)...)
	if err == nil && !replaced {
		return cedelivery.ErrNoSuchLetter
	}
	return err
}
