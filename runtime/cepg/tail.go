package cepg

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// TailConfig says what [Tail] follows.
type TailConfig struct {
	Topic string
	// StartAtEnd leaves out the events that are stored when the loop begins.
	StartAtEnd bool
	// Started is called, if it is set, once the starting point is fixed. Whatever
	// is sent after that is yielded.
	Started func()
}

// Tail follows a topic, in order, until ctx ends or the loop does. It creates no
// group and holds no event back from being trimmed, so a slow reader can miss
// some. An error ends the sequence.
func Tail(ctx context.Context, db *DB, cfg TailConfig) iter.Seq2[cedelivery.Record, error] {
	return func(yield func(cedelivery.Record, error) bool) {
		err := tail(ctx, db, cfg, func(record cedelivery.Record) bool { return yield(record, nil) })
		if err != nil && ctx.Err() == nil {
			yield(cedelivery.Record{}, fmt.Errorf("cepg: following %q: %w", cfg.Topic, err))
		}
	}
}

var selectRecords = withinBytes(scannedColumns+`, position, sent_at`,
	`SELECT *, position AS place FROM cloudevents.events WHERE topic = $2 AND position > $3 ORDER BY position LIMIT $4`)

func tail(ctx context.Context, db *DB, cfg TailConfig, yield func(cedelivery.Record) bool) (err error) {
	if err := checkName("TailConfig.Topic", cfg.Topic); err != nil {
		return err
	}
	if err := db.connect(ctx); err != nil {
		return err
	}
	log := newTopicLog(db, cfg.Topic)
	var position int64
	if cfg.StartAtEnd {
		if position, err = log.end(ctx); err != nil {
			return err
		}
	}
	if cfg.Started != nil {
		cfg.Started()
	}
	for {
		server := log.server
		if err := log.advance(ctx); err != nil {
			return err
		}
		if server != "" && server != log.server {
			return errors.New("the database has restarted")
		}
		var records []cedelivery.Record
		var record cedelivery.Record
		rows := newRowScanner(&position, &record.Time)
		err := db.query(ctx, func(result scanner) error {
			r, err := rows.scan(result)
			if err != nil {
				return err
			}
			record.Event, record.Err = r.event()
			record.Origin, record.Headers, record.Body = origin(cfg.Topic, r.partition, position), r.headers(), r.payload
			records = append(records, record)
			return nil
		}, selectRecords, batchLimit.Bytes, cfg.Topic, position, batchLimit.Events)
		if err != nil {
			return err
		}
		for _, record := range records {
			if ctx.Err() != nil || !yield(record) {
				return ctx.Err()
			}
		}
		if len(records) == 0 && !sleep(ctx, log.pollDelay()) {
			return nil
		}
	}
}
