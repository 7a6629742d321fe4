package cepg

import (
	"context"
	"database/sql"

	"github.com/protocgencloudevents/protoc-gen-cloudevents/runtime/cedelivery"
)

// selectStatus counts rows of the log only between the group's lowest and highest
// positions. After the highest, every position is an event that nobody has finished.
const selectStatus = `
	WITH own AS (
		SELECT * FROM cloudevents.partitions WHERE group_id = $1
	), span AS (
		SELECT min(position) AS low, max(position) AS high, array_agg(position ORDER BY partition) AS positions FROM own
	), backlog (events, oldest) AS (
		SELECT cloudevents.head($2) - high, (SELECT sent_at FROM cloudevents.events WHERE topic = $2 AND position = high + 1) FROM span
		UNION ALL
		SELECT count(*), min(sent_at) FROM cloudevents.events
		WHERE topic = $2 AND position > (SELECT low FROM span) AND position <= (SELECT high FROM span)
			AND position > ((SELECT positions FROM span))[partition + 1]
		UNION ALL
		SELECT count(*), min(sent_at) FROM cloudevents.events WHERE topic = $2 AND position = ANY (ARRAY(SELECT unnest(pending) FROM own))
		UNION ALL
		SELECT count(*), min(sent_at) FROM cloudevents.resent WHERE group_id = $1
		UNION ALL
		SELECT count(*), (SELECT sent_at FROM cloudevents.staged WHERE topic = $2 ORDER BY number LIMIT 1)
		FROM cloudevents.staged WHERE topic = $2
		UNION ALL
		SELECT count(*), min(due_at) FROM cloudevents.scheduled WHERE topic = $2 AND due_at <= now()
	)
	SELECT sum(events)::bigint, min(oldest), (SELECT count(*) FROM cloudevents.dead_letters WHERE group_id = $1) FROM backlog`

func (t *transport) Status(ctx context.Context) (cedelivery.Status, error) {
	var status cedelivery.Status
	group, err := t.findGroup(ctx)
	if err != nil {
		return status, err
	}
	var oldest sql.NullTime
	err = t.db.query(ctx, into(&status.Backlog, &oldest, &status.DeadLetters), selectStatus, group, t.cfg.Topic)
	status.Oldest = oldest.Time
	return status, err
}
