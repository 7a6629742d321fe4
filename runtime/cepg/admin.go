package cepg

import (
	"context"
	"errors"
	"fmt"
)

// Topics returns the topics that have events or have had a group, sorted.
func Topics(ctx context.Context, db *DB) ([]string, error) {
	// Each step finds the next name in an index, so this does not read every event.
	names, err := db.names(ctx, `
		WITH RECURSIVE found (name) AS (
			SELECT '' COLLATE "C"
			UNION ALL
			SELECT least(
				(SELECT min(t.name) FROM cloudevents.topics t WHERE t.name > found.name),
				(SELECT min(topic) FROM cloudevents.events WHERE topic > found.name),
				(SELECT min(topic) FROM cloudevents.staged WHERE topic > found.name),
				(SELECT min(topic) FROM cloudevents.scheduled WHERE topic > found.name))
			FROM found WHERE name IS NOT NULL)
		SELECT name FROM found WHERE name <> '' ORDER BY name`)
	if err != nil {
		return nil, fmt.Errorf("cepg: listing topics: %w", err)
	}
	return names, nil
}

// Consumers returns the names of a topic's groups, sorted. A group that nobody
// runs any more shows in its [cedelivery.Status] as a backlog that grows old.
func Consumers(ctx context.Context, db *DB, topic string) ([]string, error) {
	if err := checkName("the topic", topic); err != nil {
		return nil, fmt.Errorf("cepg: %w", err)
	}
	names, err := db.names(ctx, `SELECT name FROM cloudevents.groups WHERE topic = $1 ORDER BY name`, topic)
	if err != nil {
		return nil, fmt.Errorf("cepg: listing the groups of %q: %w", topic, err)
	}
	return names, nil
}

func (db *DB) names(ctx context.Context, statement string, args ...any) (names []string, err error) {
	if err := db.connect(ctx); err != nil {
		return nil, err
	}
	err = db.query(ctx, func(result scanner) error {
		names = append(names, "")
		return result.Scan(&names[len(names)-1])
	}, statement, args...)
	return names, err
}

// DeleteConsumer deletes an abandoned group with its dead letters, so that it no
// longer keeps the topic's events from being trimmed. It refuses while a process
// is at work for the group. One that is running but idle stops with [ErrNoSuchConsumer].
func DeleteConsumer(ctx context.Context, db *DB, topic, group string) error {
	if err := deleteGroup(ctx, &transport{db, ConsumerConfig{Topic: topic, Group: group}}); err != nil {
		return fmt.Errorf("cepg: deleting group %q of %q: %w", group, topic, err)
	}
	return nil
}

func deleteGroup(ctx context.Context, t *transport) error {
	if err := errors.Join(checkName("the topic", t.cfg.Topic), checkName("the group", t.cfg.Group)); err != nil {
		return err
	}
	group, err := t.findGroup(ctx)
	if err != nil {
		return err
	}
	var deleted bool
	err = t.db.query(ctx, into(&deleted), `
		DELETE FROM cloudevents.groups WHERE group_id = $1
		AND NOT EXISTS (SELECT FROM cloudevents.members WHERE group_id = $1 AND expires_at > now())
		RETURNING true`, group)
	if err == nil && !deleted {
		return errors.New("a consumer is running; stop it first, or if it has crashed, wait until its lease has run out")
	}
	return err
}
