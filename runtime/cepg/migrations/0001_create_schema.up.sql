-- +goose Up
-- +goose StatementBegin

-- Tables and functions of the Go package cepg, for PostgreSQL 14 and later.
-- Released migrations never change: a later one alters what this one made.

DO $$
BEGIN
    IF current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN
        RAISE 'events need a database with the encoding UTF8, and this one has %', current_setting('server_encoding');
    END IF;
    -- An administrator may have made the schema for a role that cannot create one.
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'cloudevents') THEN
        CREATE SCHEMA cloudevents;
    END IF;
END $$;

CREATE TABLE cloudevents.migrations (
    version         integer PRIMARY KEY,
    -- Code written for this older version still works. NULL means that no older code does.
    compatible_with integer,
    applied_at      timestamptz NOT NULL DEFAULT now()
);

-- Five tables hold events, in the same columns. A JSON or text payload is in data,
-- any other is in binary_data, and both are NULL if there is none. An attribute
-- that has a control character, is not UTF-8 or begins with a double quote is
-- stored as a quoted Go string.

-- Senders only insert here. A row gets its place in the log once it is committed.
CREATE TABLE cloudevents.staged (
    number      bigint GENERATED ALWAYS AS IDENTITY,
    xid         xid8 NOT NULL DEFAULT pg_current_xact_id(),
    sent_at     timestamptz NOT NULL DEFAULT statement_timestamp(),
    size        integer NOT NULL DEFAULT 0,
    partition   smallint NOT NULL DEFAULT 0,
    topic       text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    source      text NOT NULL,
    id          text NOT NULL,
    attributes  json NOT NULL,
    data        text,
    binary_data bytea,
    PRIMARY KEY (topic, number)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
CREATE INDEX staged_by_transaction ON cloudevents.staged (topic, xid);

-- Events that are staged when they are due.
CREATE TABLE cloudevents.scheduled (
    number      bigint GENERATED ALWAYS AS IDENTITY,
    due_at      timestamptz NOT NULL,
    size        integer NOT NULL DEFAULT 0,
    partition   smallint NOT NULL DEFAULT 0,
    topic       text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    source      text NOT NULL,
    id          text NOT NULL,
    attributes  json NOT NULL,
    data        text,
    binary_data bytea,
    PRIMARY KEY (topic, due_at, number)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000);

-- The log. A topic's positions count from 1 without gaps, and become visible in order.
CREATE TABLE cloudevents.events (
    position    bigint NOT NULL,
    sent_at     timestamptz NOT NULL,
    logged_at   timestamptz NOT NULL DEFAULT now(),
    size        integer NOT NULL,
    partition   smallint NOT NULL,
    topic       text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    source      text NOT NULL,
    id          text NOT NULL,
    attributes  json NOT NULL,
    data        text,
    binary_data bytea,
    PRIMARY KEY (topic, position)
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 1000);

-- A topic has a row here from its first group on.
CREATE TABLE cloudevents.topics (
    name            text COLLATE "C" PRIMARY KEY,
    trimmed_through bigint NOT NULL DEFAULT 0
);

CREATE TABLE cloudevents.groups (
    group_id  bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    topic     text COLLATE "C" NOT NULL REFERENCES cloudevents.topics,
    name      text COLLATE "C" NOT NULL,
    retention interval NOT NULL,
    UNIQUE (topic, name)
);

-- The processes that are at work for a group. A lease ends at expires_at, or
-- when the server restarts or fails over, since the log may then have lost its end.
CREATE TABLE cloudevents.members (
    member     uuid PRIMARY KEY,
    group_id   bigint NOT NULL REFERENCES cloudevents.groups ON DELETE CASCADE,
    -- Each write of a member has a higher epoch, so one that arrives late is refused.
    epoch      bigint NOT NULL DEFAULT 0,
    server     text NOT NULL,
    expires_at timestamptz NOT NULL
);

-- When one of its processes crashes, a server recovers but keeps its start time. It also
-- empties every unlogged table, so the one row of this table tells those runs apart.
CREATE UNLOGGED TABLE cloudevents.server_run (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id       uuid NOT NULL DEFAULT gen_random_uuid()
);

-- A group has finished a partition's events up to position, except those in pending.
CREATE TABLE cloudevents.partitions (
    group_id      bigint NOT NULL REFERENCES cloudevents.groups ON DELETE CASCADE,
    partition     smallint NOT NULL,
    position      bigint NOT NULL,
    pending       bigint[] NOT NULL DEFAULT '{}',
    -- Attempts and delays, by position. A resent letter's position is minus its number.
    retries       jsonb NOT NULL DEFAULT '{}',
    owner         uuid REFERENCES cloudevents.members ON DELETE SET NULL,
    -- How many owners in a row crashed soon after they claimed the partition.
    interruptions integer NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, partition)
) WITH (fillfactor = 30);

CREATE TABLE cloudevents.dead_letters (
    number      bigint GENERATED ALWAYS AS IDENTITY,
    group_id    bigint NOT NULL REFERENCES cloudevents.groups ON DELETE CASCADE,
    -- The position that it last had, which keeps a delivery from being stored twice.
    position    bigint NOT NULL,
    failed_at   timestamptz NOT NULL,
    attempts    integer NOT NULL,
    size        integer NOT NULL,
    partition   smallint NOT NULL,
    origin      text NOT NULL,
    cause       text NOT NULL,
    type        text NOT NULL,
    source      text NOT NULL,
    id          text NOT NULL,
    attributes  json NOT NULL,
    data        text,
    binary_data bytea,
    PRIMARY KEY (group_id, number),
    UNIQUE (group_id, position)
);

-- Dead letters that were handed back to their group. A row goes when it is acknowledged.
CREATE TABLE cloudevents.resent (
    number      bigint GENERATED ALWAYS AS IDENTITY,
    group_id    bigint NOT NULL REFERENCES cloudevents.groups ON DELETE CASCADE,
    sent_at     timestamptz NOT NULL DEFAULT now(),
    size        integer NOT NULL,
    partition   smallint NOT NULL,
    origin      text NOT NULL,
    type        text NOT NULL,
    source      text NOT NULL,
    id          text NOT NULL,
    attributes  json NOT NULL,
    data        text,
    binary_data bytea,
    PRIMARY KEY (group_id, number)
);

-- The events that each user of Once has handled.
CREATE TABLE cloudevents.inbox (
    handled_at   timestamptz NOT NULL DEFAULT now(),
    -- A hash of the consumer, source, id and type, which can be too long for an index.
    key          bytea PRIMARY KEY,
    payload_hash bytea NOT NULL,
    consumer     text COLLATE "C" NOT NULL,
    type         text NOT NULL,
    source       text NOT NULL,
    id           text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX inbox_by_age ON cloudevents.inbox (consumer, handled_at);

-- The default compression is several times slower. A copied value keeps its compression.
DO $$
BEGIN
    ALTER TABLE cloudevents.staged ALTER data SET COMPRESSION lz4, ALTER binary_data SET COMPRESSION lz4;
    ALTER TABLE cloudevents.scheduled ALTER data SET COMPRESSION lz4, ALTER binary_data SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;

-- Each step of a consumer is one call of a function, so a client that freezes holds no lock.
-- Queue tables go from empty to large faster than statistics follow, and the SET
-- clauses keep a plan that was made for an empty table from reading all of a large one.

-- server names this run of this server. After a crash it is NULL, which equals no
-- earlier name, until name_server is called.
CREATE FUNCTION cloudevents.server() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || id FROM cloudevents.server_run WHERE only_row);
END $$;

-- name_server is like server, but gives the run a name if it has none.
CREATE FUNCTION cloudevents.name_server() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO cloudevents.server_run DEFAULT VALUES ON CONFLICT DO NOTHING;
    RETURN cloudevents.server();
END $$;

-- head returns the last position that a topic has given out.
CREATE FUNCTION cloudevents.head(of_topic text) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    trimmed bigint := coalesce((SELECT trimmed_through FROM cloudevents.topics WHERE name = of_topic), 0);
BEGIN
    RETURN coalesce((
        SELECT position FROM cloudevents.events WHERE topic = of_topic AND position > trimmed
        ORDER BY position DESC LIMIT 1), trimmed);
END $$;

-- advance moves one batch of a topic's committed events to its log, in the order
-- of their numbers. complete is true if none is left.
--
-- The INOUT arguments are a hint from the caller's last call, or empty: every row that
-- the snapshot seen could see has been moved, except from the number resume on. With it
-- the search skips moved rows, which cannot be vacuumed while an old transaction is open.
CREATE FUNCTION cloudevents.advance(
    of_topic text, max_events integer, max_bytes bigint,
    INOUT server text, INOUT seen text, INOUT resume bigint, OUT head bigint, OUT complete boolean
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    none_left CONSTANT bigint := 9223372036854775807;
    previous pg_snapshot;
    moved bigint;
    moved_bytes bigint;
    last_moved bigint;
BEGIN
    IF server = cloudevents.server() THEN
        previous := nullif(seen, '')::pg_snapshot;
    ELSE
        server := cloudevents.name_server();
        seen := '';
    END IF;
    IF previous IS NULL THEN
        resume := 0;
    END IF;
    complete := pg_try_advisory_xact_lock(hashtextextended('cloudevents.advance ' || of_topic, 0));
    head := cloudevents.head(of_topic);
    IF NOT complete THEN
        RETURN;
    END IF;

    IF (SELECT due_at FROM cloudevents.scheduled WHERE topic = of_topic ORDER BY due_at LIMIT 1) <= now() THEN
        WITH due AS (
            DELETE FROM cloudevents.scheduled WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM (
                    SELECT ctid, sum(size) OVER (ORDER BY due_at, number ROWS UNBOUNDED PRECEDING) - size AS bytes_before
                    FROM cloudevents.scheduled WHERE topic = of_topic AND due_at <= now()
                    ORDER BY due_at, number LIMIT max_events
                ) batch WHERE bytes_before < max_bytes))
            RETURNING *
        ), added AS (
            INSERT INTO cloudevents.staged (sent_at, size, partition, topic, type, source, id, attributes, data, binary_data)
            SELECT due_at, size, partition, topic, type, source, id, attributes, data, binary_data
            FROM due ORDER BY due_at, number
            RETURNING number
        )
        SELECT least(resume, min(number)) INTO resume FROM added;
    END IF;

    -- This is one statement, because finding the first row and moving the rows need one snapshot.
    WITH newly_ended (low, high) AS (
        SELECT pg_snapshot_xmax(previous), pg_snapshot_xmax(pg_current_snapshot())
        UNION ALL
        SELECT open, open FROM pg_snapshot_xip(previous) open WHERE pg_visible_in_snapshot(open, pg_current_snapshot())
    ), batch AS (
        SELECT ctid, sum(size) OVER (ORDER BY number ROWS UNBOUNDED PRECEDING) - size AS bytes_before
        FROM cloudevents.staged
        WHERE topic = of_topic AND number >= (
            SELECT least(resume, min(found.number)) FROM newly_ended, LATERAL (
                SELECT number FROM cloudevents.staged WHERE topic = of_topic AND xid BETWEEN low AND high ORDER BY xid
            ) found)
        ORDER BY number LIMIT max_events
    ), taken AS (
        DELETE FROM cloudevents.staged WHERE ctid = ANY (ARRAY(SELECT ctid FROM batch WHERE bytes_before < max_bytes))
        RETURNING *
    ), logged AS (
        INSERT INTO cloudevents.events (position, sent_at, size, partition, topic, type, source, id, attributes, data, binary_data)
        SELECT head + row_number() OVER (ORDER BY number ROWS UNBOUNDED PRECEDING),
               sent_at, size, partition, topic, type, source, id, attributes, data, binary_data
        FROM taken
    )
    SELECT count(*), coalesce(sum(size), 0), max(number), pg_current_snapshot()::text
    INTO moved, moved_bytes, last_moved, seen FROM taken;

    head := head + moved;
    complete := moved < max_events AND moved_bytes < max_bytes;
    resume := CASE WHEN complete THEN none_left ELSE last_moved + 1 END;
    -- A move need not wait for the disk. If a crash undoes it, the events are staged
    -- again, and no progress that counted on it can be stored: see the members table.
    PERFORM set_config('synchronous_commit', 'off', true);
END $$;

-- read_log returns events after one position and up to another, until they reach max_bytes.
-- cursors has each partition's own lower limit, or NULL to leave the partition out.
CREATE FUNCTION cloudevents.read_log(of_topic text, after bigint, through bigint, cursors bigint[], max_bytes bigint)
RETURNS SETOF cloudevents.events LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF (SELECT sum(size) FROM cloudevents.events WHERE topic = of_topic AND position > after AND position <= through) > max_bytes THEN
        SELECT max(position) INTO through FROM (
            SELECT position, sum(size) OVER (ORDER BY position) - size AS bytes_before FROM cloudevents.events
            WHERE topic = of_topic AND position > after AND position <= through AND position > cursors[partition + 1]
        ) batch WHERE bytes_before < max_bytes;
    END IF;
    RETURN QUERY SELECT * FROM cloudevents.events
    WHERE topic = of_topic AND position > after AND position <= through AND position > cursors[partition + 1]
    ORDER BY position;
END $$;

-- trim deletes one batch of the events that every group has finished and that are
-- older than every group's retention. It returns how many.
CREATE FUNCTION cloudevents.trim(of_topic text, max_events integer, max_bytes bigint) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    trimmed bigint;
    finished bigint;
    logged_before timestamptz;
    through bigint;
    locked boolean := false;
BEGIN
    -- Taking the lock is a write, so look first. A new group takes the same lock.
    LOOP
        SELECT min(t.trimmed_through), min(least(p.position, p.pending[1] - 1)), now() - max(g.retention)
        INTO trimmed, finished, logged_before
        FROM cloudevents.topics t JOIN cloudevents.groups g ON g.topic = t.name JOIN cloudevents.partitions p USING (group_id)
        WHERE t.name = of_topic;
        IF NOT EXISTS (
            SELECT FROM cloudevents.events
            WHERE topic = of_topic AND position = trimmed + 1 AND position <= finished AND logged_at < logged_before
        ) THEN
            RETURN 0;
        END IF;
        EXIT WHEN locked;
        PERFORM FROM cloudevents.topics WHERE name = of_topic FOR NO KEY UPDATE SKIP LOCKED;
        IF NOT FOUND THEN
            RETURN 0;
        END IF;
        locked := true;
    END LOOP;

    SELECT max(position) INTO through FROM (
        SELECT position, max(logged_at) OVER w AS newest, sum(size) OVER w - size AS bytes_before FROM cloudevents.events
        WHERE topic = of_topic AND position > trimmed AND position <= least(finished, trimmed + max_events)
        WINDOW w AS (ORDER BY position ROWS UNBOUNDED PRECEDING)
    ) batch WHERE newest < logged_before AND bytes_before < max_bytes;
    DELETE FROM cloudevents.events WHERE topic = of_topic AND position > trimmed AND position <= through;
    UPDATE cloudevents.topics SET trimmed_through = through WHERE name = of_topic;
    RETURN through - trimmed;
END $$;

-- open_group returns the id of a group, which it creates if there is none.
-- A new group starts after the position start_after, or at the oldest event that is left.
CREATE FUNCTION cloudevents.open_group(of_topic text, group_name text, keep interval, start_after bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    opened bigint;
    trimmed bigint;
BEGIN
    INSERT INTO cloudevents.topics (name) VALUES (of_topic) ON CONFLICT DO NOTHING;
    SELECT trimmed_through INTO trimmed FROM cloudevents.topics WHERE name = of_topic FOR NO KEY UPDATE;
    UPDATE cloudevents.groups SET retention = keep WHERE topic = of_topic AND name = group_name RETURNING group_id INTO opened;
    IF NOT FOUND THEN
        INSERT INTO cloudevents.groups (topic, name, retention) VALUES (of_topic, group_name, keep) RETURNING group_id INTO opened;
        INSERT INTO cloudevents.partitions (group_id, partition, position)
        SELECT opened, generate_series(0, 15), greatest(trimmed, least(start_after, cloudevents.head(of_topic)));
    END IF;
    RETURN opened;
END $$;

-- balance gives a member free partitions, up to its share, and returns those that it
-- owns but does not know of. share is NULL if the member's lease is lost.
CREATE FUNCTION cloudevents.balance(me uuid, my_epoch bigint, known smallint[], OUT share integer, OUT owned json)
LANGUAGE plpgsql AS $$
DECLARE
    my_group bigint;
    missing integer;
BEGIN
    owned := '[]';
    SELECT group_id INTO my_group FROM cloudevents.members
    WHERE member = me AND epoch < my_epoch AND server = cloudevents.server();
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- Deleting a member frees its partitions, and cannot pass a renewal of its lease.
    DELETE FROM cloudevents.members WHERE member IN (
        SELECT member FROM cloudevents.members
        WHERE group_id = my_group AND member <> me AND expires_at < clock_timestamp() FOR UPDATE SKIP LOCKED);
    SELECT 16 / count(*) + (count(*) FILTER (WHERE member < me) < 16 % count(*))::integer INTO share
    FROM cloudevents.members WHERE group_id = my_group HAVING bool_or(member = me);

    SELECT least(share - count(*) FILTER (WHERE owner = me), count(*) FILTER (WHERE owner IS NULL)) INTO missing
    FROM cloudevents.partitions WHERE group_id = my_group;
    IF share IS NOT NULL AND missing > 0 THEN
        UPDATE cloudevents.members SET epoch = my_epoch WHERE member = me AND epoch < my_epoch;
        IF NOT FOUND THEN
            share := NULL;
            RETURN;
        END IF;
        UPDATE cloudevents.partitions SET owner = me, interruptions = interruptions + 1
        WHERE group_id = my_group AND partition = ANY (ARRAY(
            SELECT partition FROM cloudevents.partitions WHERE group_id = my_group AND owner IS NULL
            ORDER BY partition LIMIT missing FOR UPDATE SKIP LOCKED));
    END IF;
    SELECT coalesce(json_agg(p), '[]') INTO owned FROM (
        SELECT partition, position, pending, retries, interruptions FROM cloudevents.partitions
        WHERE group_id = my_group AND owner = me AND partition <> ALL (known)) p;
END $$;

-- checkpoint renews a member's lease and stores its progress. It returns false, and
-- stores nothing, if the lease is lost.
CREATE FUNCTION cloudevents.checkpoint(me uuid, my_epoch bigint, lease interval, progress jsonb) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    my_group bigint;
    step record;
BEGIN
    UPDATE cloudevents.members SET epoch = my_epoch, expires_at = clock_timestamp() + lease
    WHERE member = me AND epoch < my_epoch AND server = cloudevents.server()
    RETURNING group_id INTO my_group;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    FOR step IN SELECT * FROM jsonb_to_recordset(progress) AS (
        partition smallint, position bigint, pending bigint[], retries jsonb, interruptions integer,
        finished_resent bigint[], release boolean)
    LOOP
        UPDATE cloudevents.partitions
        SET position = step.position, pending = step.pending, retries = step.retries,
            interruptions = step.interruptions, owner = CASE WHEN NOT step.release THEN me END
        WHERE group_id = my_group AND partition = step.partition AND owner = me;
        IF FOUND AND step.finished_resent <> '{}' THEN
            DELETE FROM cloudevents.resent WHERE group_id = my_group AND number = ANY (step.finished_resent);
        END IF;
    END LOOP;
    RETURN true;
END $$;

-- record adds an event to the inbox. It returns 'new', 'duplicate', 'different' if the
-- event was handled with another payload, or 'busy' if an open transaction has added it.
-- The server ends the session if the transaction is then idle for idle_limit milliseconds.
CREATE FUNCTION cloudevents.record(
    event_key bytea, event_hash bytea, by_consumer text, event_type text, event_source text, event_id text, idle_limit integer
) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended(encode(event_key, 'hex'), 0)) THEN
        RETURN 'busy';
    END IF;
    INSERT INTO cloudevents.inbox (key, payload_hash, consumer, type, source, id)
    VALUES (event_key, event_hash, by_consumer, event_type, event_source, event_id) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN coalesce((
            SELECT CASE WHEN payload_hash = event_hash THEN 'duplicate' ELSE 'different' END
            FROM cloudevents.inbox WHERE key = event_key), 'busy');
    END IF;
    IF idle_limit > 0 AND current_setting('idle_in_transaction_session_timeout') = '0' THEN
        PERFORM set_config('idle_in_transaction_session_timeout', idle_limit::text, true);
    END IF;
    RETURN 'new';
END $$;

INSERT INTO cloudevents.migrations (version) VALUES (1);

-- +goose StatementEnd
