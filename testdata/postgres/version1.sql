--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: cloudevents; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA cloudevents;


--
-- Name: advance(text, integer, bigint, text, text, bigint); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.advance(of_topic text, max_events integer, max_bytes bigint, INOUT server text, INOUT seen text, INOUT resume bigint, OUT head bigint, OUT complete boolean) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: balance(uuid, bigint, smallint[]); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.balance(me uuid, my_epoch bigint, known smallint[], OUT share integer, OUT owned json) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: checkpoint(uuid, bigint, interval, jsonb); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.checkpoint(me uuid, my_epoch bigint, lease interval, progress jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: head(text); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.head(of_topic text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    trimmed bigint := coalesce((SELECT trimmed_through FROM cloudevents.topics WHERE name = of_topic), 0);
BEGIN
    RETURN coalesce((
        SELECT position FROM cloudevents.events WHERE topic = of_topic AND position > trimmed
        ORDER BY position DESC LIMIT 1), trimmed);
END $$;


--
-- Name: name_server(); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.name_server() RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO cloudevents.server_run DEFAULT VALUES ON CONFLICT DO NOTHING;
    RETURN cloudevents.server();
END $$;


--
-- Name: open_group(text, text, interval, bigint); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.open_group(of_topic text, group_name text, keep interval, start_after bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: events; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.events (
    "position" bigint NOT NULL,
    sent_at timestamp with time zone NOT NULL,
    logged_at timestamp with time zone DEFAULT now() NOT NULL,
    size integer NOT NULL,
    partition smallint NOT NULL,
    topic text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    source text NOT NULL,
    id text NOT NULL,
    attributes json NOT NULL,
    data text,
    binary_data bytea
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_threshold='1000');


--
-- Name: read_log(text, bigint, bigint, bigint[], bigint); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.read_log(of_topic text, after bigint, through bigint, cursors bigint[], max_bytes bigint) RETURNS SETOF cloudevents.events
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: record(bytea, bytea, text, text, text, text, integer); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.record(event_key bytea, event_hash bytea, by_consumer text, event_type text, event_source text, event_id text, idle_limit integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: server(); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents.server() RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || id FROM cloudevents.server_run WHERE only_row);
END $$;


--
-- Name: trim(text, integer, bigint); Type: FUNCTION; Schema: cloudevents; Owner: -
--

CREATE FUNCTION cloudevents."trim"(of_topic text, max_events integer, max_bytes bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: dead_letters; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.dead_letters (
    number bigint NOT NULL,
    group_id bigint NOT NULL,
    "position" bigint NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    attempts integer NOT NULL,
    size integer NOT NULL,
    partition smallint NOT NULL,
    origin text NOT NULL,
    cause text NOT NULL,
    type text NOT NULL,
    source text NOT NULL,
    id text NOT NULL,
    attributes json NOT NULL,
    data text,
    binary_data bytea
);


--
-- Name: dead_letters_number_seq; Type: SEQUENCE; Schema: cloudevents; Owner: -
--

ALTER TABLE cloudevents.dead_letters ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cloudevents.dead_letters_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: groups; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.groups (
    group_id bigint NOT NULL,
    topic text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    retention interval NOT NULL
);


--
-- Name: groups_group_id_seq; Type: SEQUENCE; Schema: cloudevents; Owner: -
--

ALTER TABLE cloudevents.groups ALTER COLUMN group_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cloudevents.groups_group_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: inbox; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.inbox (
    handled_at timestamp with time zone DEFAULT now() NOT NULL,
    key bytea NOT NULL,
    payload_hash bytea NOT NULL,
    consumer text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    source text NOT NULL,
    id text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');


--
-- Name: members; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.members (
    member uuid NOT NULL,
    group_id bigint NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    server text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: migrations; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.migrations (
    version integer NOT NULL,
    compatible_with integer,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: partitions; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.partitions (
    group_id bigint NOT NULL,
    partition smallint NOT NULL,
    "position" bigint NOT NULL,
    pending bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    retries jsonb DEFAULT '{}'::jsonb NOT NULL,
    owner uuid,
    interruptions integer DEFAULT 0 NOT NULL
)
WITH (fillfactor='30');


--
-- Name: resent; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.resent (
    number bigint NOT NULL,
    group_id bigint NOT NULL,
    sent_at timestamp with time zone DEFAULT now() NOT NULL,
    size integer NOT NULL,
    partition smallint NOT NULL,
    origin text NOT NULL,
    type text NOT NULL,
    source text NOT NULL,
    id text NOT NULL,
    attributes json NOT NULL,
    data text,
    binary_data bytea
);


--
-- Name: resent_number_seq; Type: SEQUENCE; Schema: cloudevents; Owner: -
--

ALTER TABLE cloudevents.resent ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cloudevents.resent_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: scheduled; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.scheduled (
    number bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    size integer DEFAULT 0 NOT NULL,
    partition smallint DEFAULT 0 NOT NULL,
    topic text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    source text NOT NULL,
    id text NOT NULL,
    attributes json NOT NULL,
    data text,
    binary_data bytea
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000');
ALTER TABLE ONLY cloudevents.scheduled ALTER COLUMN data SET COMPRESSION lz4;
ALTER TABLE ONLY cloudevents.scheduled ALTER COLUMN binary_data SET COMPRESSION lz4;


--
-- Name: scheduled_number_seq; Type: SEQUENCE; Schema: cloudevents; Owner: -
--

ALTER TABLE cloudevents.scheduled ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cloudevents.scheduled_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: server_run; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE UNLOGGED TABLE cloudevents.server_run (
    only_row boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    CONSTRAINT server_run_only_row_check CHECK (only_row)
);


--
-- Name: staged; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.staged (
    number bigint NOT NULL,
    xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    sent_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    size integer DEFAULT 0 NOT NULL,
    partition smallint DEFAULT 0 NOT NULL,
    topic text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    source text NOT NULL,
    id text NOT NULL,
    attributes json NOT NULL,
    data text,
    binary_data bytea
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', vacuum_truncate=off);
ALTER TABLE ONLY cloudevents.staged ALTER COLUMN data SET COMPRESSION lz4;
ALTER TABLE ONLY cloudevents.staged ALTER COLUMN binary_data SET COMPRESSION lz4;


--
-- Name: staged_number_seq; Type: SEQUENCE; Schema: cloudevents; Owner: -
--

ALTER TABLE cloudevents.staged ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cloudevents.staged_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: topics; Type: TABLE; Schema: cloudevents; Owner: -
--

CREATE TABLE cloudevents.topics (
    name text NOT NULL COLLATE pg_catalog."C",
    trimmed_through bigint DEFAULT 0 NOT NULL
);


--
-- Name: effects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.effects (
    applied bigint NOT NULL,
    number integer,
    key text
);


--
-- Name: effects_applied_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.effects_applied_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: effects_applied_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.effects_applied_seq OWNED BY public.effects.applied;


--
-- Name: effects applied; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.effects ALTER COLUMN applied SET DEFAULT nextval('public.effects_applied_seq'::regclass);


--
-- Data for Name: dead_letters; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.dead_letters (number, group_id, "position", failed_at, attempts, size, partition, origin, cause, type, source, id, attributes, data, binary_data) FROM stdin;
1	1	10	2027-01-04 17:50:10.658827+00	1	138	15	orders/15@10	"refused\\x00"	com.example.order.created	/shop	9	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key4"}}	{"number":9}	\N
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.events ("position", sent_at, logged_at, size, partition, topic, type, source, id, attributes, data, binary_data) FROM stdin;
1	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	6	orders	com.example.order.created	/shop	0	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key0"}}	{"number":0}	\N
2	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	0	orders	com.example.order.created	/shop	1	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key1"}}	{"number":1}	\N
3	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	10	orders	com.example.order.created	/shop	2	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key2"}}	{"number":2}	\N
4	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	12	orders	com.example.order.created	/shop	3	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key3"}}	{"number":3}	\N
5	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	15	orders	com.example.order.created	/shop	4	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key4"}}	{"number":4}	\N
6	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	6	orders	com.example.order.created	/shop	5	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key0"}}	{"number":5}	\N
7	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	0	orders	com.example.order.created	/shop	6	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key1"}}	{"number":6}	\N
8	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	10	orders	com.example.order.created	/shop	7	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key2"}}	{"number":7}	\N
9	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	12	orders	com.example.order.created	/shop	8	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key3"}}	{"number":8}	\N
10	2027-01-04 17:50:10.610926+00	2027-01-04 17:50:10.634639+00	138	15	orders	com.example.order.created	/shop	9	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key4"}}	{"number":9}	\N
\.


--
-- Data for Name: groups; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.groups (group_id, topic, name, retention) FROM stdin;
1	orders	billing	24:00:00
\.


--
-- Data for Name: inbox; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.inbox (handled_at, key, payload_hash, consumer, type, source, id) FROM stdin;
2027-01-04 17:50:10.64476+00	\\x45688f8ec3786d9b500ccfe459d3060b	\\x2eca4c4e2c07d84e1e807b92ab771fca	billing	com.example.order.created	/shop	4
2027-01-04 17:50:10.644683+00	\\x1b3b8657e4d1a2cfcb64f3483e32405d	\\x37e0043fa06b9c3790cd32d713dfda30	billing	com.example.order.created	/shop	0
2027-01-04 17:50:10.645922+00	\\x343d90c0cbff5e54de10788d57217fec	\\x3d6a916e86efba9105154ea95dda8d8d	billing	com.example.order.created	/shop	1
2027-01-04 17:50:10.652164+00	\\xb25573d9e0a6f574e2cdeb904095e902	\\xb10faebab83cfeb34bfb9e0fdff88054	billing	com.example.order.created	/shop	3
2027-01-04 17:50:10.655517+00	\\x782b366d65dc2402a0c315caca74f96f	\\x5d2cc830e679a1a37cffbf42d87549ea	billing	com.example.order.created	/shop	5
2027-01-04 17:50:10.658893+00	\\x9fc25d03338f17a056595ef44e32394a	\\xeaf20cb977394ac089d7f74f8244c1b3	billing	com.example.order.created	/shop	6
\.


--
-- Data for Name: members; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.members (member, group_id, epoch, server, expires_at) FROM stdin;
\.


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.migrations (version, compatible_with, applied_at) FROM stdin;
1	\N	2027-01-04 17:50:10.579321+00
\.


--
-- Data for Name: partitions; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.partitions (group_id, partition, "position", pending, retries, owner, interruptions) FROM stdin;
1	0	10	{}	{}	\N	0
1	1	10	{}	{}	\N	0
1	2	10	{}	{}	\N	0
1	3	10	{}	{}	\N	0
1	4	10	{}	{}	\N	0
1	5	10	{}	{}	\N	0
1	6	10	{}	{}	\N	0
1	7	10	{}	{}	\N	0
1	8	10	{}	{}	\N	0
1	9	10	{}	{}	\N	0
1	10	7	{3}	{"3": {"attempts": 1, "failures": 1, "requested": true, "not_before": "2027-01-04T17:50:11.652097161Z"}}	\N	0
1	11	10	{}	{}	\N	0
1	12	10	{}	{}	\N	0
1	13	10	{}	{}	\N	0
1	14	10	{}	{}	\N	0
1	15	10	{}	{}	\N	0
\.


--
-- Data for Name: resent; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.resent (number, group_id, sent_at, size, partition, origin, type, source, id, attributes, data, binary_data) FROM stdin;
1	1	2027-01-04 17:50:10.833789+00	138	12	orders/12@9	com.example.order.created	/shop	8	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key3"}}	{"number":8}	\N
\.


--
-- Data for Name: scheduled; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.scheduled (number, due_at, size, partition, topic, type, source, id, attributes, data, binary_data) FROM stdin;
1	2027-01-04 17:50:10.835073+00	140	0	orders	com.example.order.created	/shop	11	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key1"}}	{"number":11}	\N
2	2999-01-01 00:00:00+00	140	0	orders	com.example.order.created	/shop	99	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key1"}}	{"number":99}	\N
\.


--
-- Data for Name: server_run; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.server_run (only_row, id) FROM stdin;
t	9ea1746c-5616-4bc2-bb85-240fc33ee87f
\.


--
-- Data for Name: staged; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.staged (number, xid, sent_at, size, partition, topic, type, source, id, attributes, data, binary_data) FROM stdin;
11	900000003	2027-01-04 17:50:10.834916+00	138	6	orders	com.example.order.created	/shop	0	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key0"}}	{"number":0}	\N
12	3	2027-01-04 17:50:10.834916+00	140	6	orders	com.example.order.created	/shop	10	{"specversion":"1.0","datacontenttype":"application/json","extensions":{"partitionkey":"key0"}}	{"number":10}	\N
13	900000003	2027-01-04 17:50:10.842323+00	519	1	awkward	"\\"quoted\\""	/shop	0	{"specversion":"1.0","time":"2026-03-01T09:30:00.123456789+05:45","subject":"'); --\\\\","datacontenttype":"application/json","dataschema":"https://example.com/a?b=c&d","extensions":{"blob":"AP8=","count":"-5","due":"2026-03-01T03:45:00.123456789Z","empty":"","flag":"true","link":"urn:a","partitionkey":"one","ref":"../a","types":"\\"\\\\\\"x\\\\\\"\\""},"types":{"blob":"Binary","count":"Integer","due":"Timestamp","flag":"Boolean","link":"URI","ref":"URI-reference"}}	{"b": 1.0, "a": "größe \\u0000 '$1' \\\\"}	\N
14	3	2027-01-04 17:50:10.842323+00	133	1	awkward	com.example.order.created	/shop	1	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	\N	\N
15	900000003	2027-01-04 17:50:10.842323+00	133	1	awkward	com.example.order.created	/shop	2	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}		\N
16	3	2027-01-04 17:50:10.842323+00	134	1	awkward	com.example.order.created	/shop	3	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	\N	\\x00
17	900000003	2027-01-04 17:50:10.842323+00	136	1	awkward	com.example.order.created	/shop	4	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	\N	\\x610062
18	3	2027-01-04 17:50:10.842323+00	135	1	awkward	com.example.order.created	/shop	5	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	\N	\\xfffe
19	900000003	2027-01-04 17:50:10.842323+00	139	1	awkward	com.example.order.created	/shop	6	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	\\x41\r\n	\N
20	3	2027-01-04 17:50:10.842323+00	136	1	awkward	com.example.order.created	/shop	7	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	\N	\\xeda080
21	900000003	2027-01-04 17:50:10.842323+00	137	1	awkward	com.example.order.created	/shop	8	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	NULL	\N
22	3	2027-01-04 17:50:10.842323+00	3133	1	awkward	com.example.order.created	/shop	9	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	\N	\\x6ae6783f4fbde91b6eb88b73a48ed247dbe5882e2579683432c1bfc525454add0cd87274d67084caaf0e0d36c8496db7fef55fe0e125750aa608d5e20ffc2d1212f4a4654efa2bd11e3a9e97e2e230e1ee635acca8a1e2d7676663f3d41572473a311de85bcdb3207b7c831d1c902015740489ea155426385fb678d710f367fb289d04f4291941fe374303f2209ea4533c7518dbb4996558145171bb9af2b29856eb44337c4fdfe2f9404220e7c5010fe498a12319cf0ec18b1552d077866cff8cd8464d31a6cd4dfc928ac8812b65af3763ddbbc067392e77d1000930f8eecd9222ee3b67982fe5e68ec4fe9d17472fd8fae3c83278c0b4ef9dd60334dc47bce640a1be4658fc73ce7d28a6c6fb35ca3f55024a62f15d81137de81348dd325dffb9da32cbf3c17bd96d5088db91b4bda70e2b99f3fd848130685b0020f829280003eeb7bf4146fb0ce1b146bece598b9f8e0cd0ea3236752f1b683fd92dd62a6dfec284257a82cf288cda576ae5e2045f25ac37a0dee5d04bbfaf082a0e3c3cb1efae9f96d79409c78a82d452f99c8e2aaee7010384d7f0594247bcfd10b30554f54b2767c4d14c695a27a641057b19d4545e34e106fc59d7b998d6639690eaa1b21dbf348bbf59d33e57303265b83c8f4b692d55e1147ff612dd79f70c661abbd4f6963efabac9a8af8c4b2fdaffd63ee1ac7c8125a5af9ff4fae277ec58fd9c0d081693f00a297bb70b210f0312b13c485fb6fcf881fdff090e813b04c3cbeba7b8e0bfcda3545a716664059ee341be6a5ed5c4115c453e45871d72ea3d6fd83e9f187924382beadad4bd26d083e9b2654468436be6a2a40d536604f4ba22417ff62ea183cb0053689948feed813ab7f839ee808f3c625f638e055026d4fed6e89196f0041e7155c06c4e2c0ff719026be55c569c9af468bf38325143e0e2eccfa5e88e7d42ee38c9dae05404773b4ab58aca5f75de78192ad3108ea4c90b0c418cc429c9e87964c52b6b65db36cbcae753ba8c2e5cf5bb9c3e3e9742523653557e9e96f2fbd636898c48db30b7aae965310c829fe1f3031066a233a4e425e4a72c060da6e28e8ff820dfb6880a8d2b1b91a4c6d397777b91eae13ee2f857c25626c9adb82d82dfab6b426457126cb24a5f1da766b13af3ea4dc8afc0c3e9d57d2e7ac543764716461ac2406a942c9642da966928f9b98d6fb5cc65a0e5a72002cb79872a3f608e94512e9e2635a773e7390c90a9defc0a9607351327a147b68ece290d9fd542c63edecebf9c8541b9cf06d7e96eff9c86886431b1d45325e2989f7603a5a65f3d230f1e148585a6c474e22a740f0a50416ce351245549ffe059afb4aab10186b38e3a3e4043220dd16de92a7c8c87dc6e9adb76accccb759eaaa947130acbae5a9c59746e00ae9a9ab2bcd46afc55db3cadf8f4b9af154e092d3745e392fda7c2c58f9f06c15b8cdcf1e535b2f1eb854b9248900764ab0ed3981b258706695946b960dbbe4a08c398c29f020eca289426deba23f7cb5594dc909cebd45b7ef73448347cd9223516087575db8dc65dc93087577b6d577dfc83d672eedbbb5b33a732828ac1a6746c0a919ab25ea991dc398aa183fe6899d412b33e96824715b00ddd345365e43718aa4d04188de1598b1ab668040c7a82473b507d2d97ae257314e3fa01e43eaa9a6934feb7365113705cca65d16cd953be98d055e50acc5ab75b64b111eec7e0bc4e10422fa739dfdade321bbc500319644c1e0b46eb32b0ffda42919a586f9febc5478cfc14502eab7c723b853c2e0131be709048edc5927c6343b2d8c2c45ccfd99614dd2749786caa065aac61f02ed3bf449a5d318f84d7adf1d51ffd70e1a18ae299a53cea45f67baf2476c5f49529f4067ae49e63e542fd54c6587a1c952cfd0917f685391bef0070bc7c879c9fd6d3f6007ea973e80fc1559889ab92f6856f1caf84fc5195998ed63f2074ec9cf65bcce7be303f405aa5082ad1c84a809da3057a9b0a6ac8f6124f98a956a426bac7e6247a6f996fa7bcb21791d5d035808a1895579150845ba6767cf7a3298dfca53b24a8b5f2435359bc53f2235ee896f7764a20bf2a7442273a4cd58738ea289dd4a25518f26da71cccbfde3d42231cb63910639ff929bfd48545c2059a2c11f439dbb987dadc3a74deae23fca47314b24ecb8c8829d77bb3a5425e76f4dfd92a23a7aa3824627734b6e903129fbee3c25f1d43cb97c7a33c1a3a18f10f92c4b881cb3d9be4871bdb0fc94a1ea2699657371aa4e6ef3ead8adde7c13fe185f95eac1661ba0eae2dd3e2abc606fbe274a340505c4e6bfbc7e988bb804d435d346fce6b8800c8acc6c665f889f985457abb794e4c15a92fe786e2b00d56bc5d5bc37ea62e8ed01f93852bb62033c18f0178e4b8e6fe0f0ff710a1b5bf4367f9782b6b77adb7ab4dd9644984ee45cc1a80603c096740ad47dc39494594602b8ef510cd87f4f100b6970bcf272bc01a97d7eb52c761f1f9fb2166cab171d33425c13c56cef5799a14dce162411a404411fe7c8d00297b2f2636dd361e59f0008974b863f41352ffc53ecfcc9cf3008af93a9801acc7d48df21ddabfa50ee480ae73e684aa1cfef542674dbc088ef4d0f87d66e4abe7be73248843f5f839ff9ff0c551b459730ea0bf40d74a3f575dba42109faa93316aa662e182edeebe1054633f8bce17347dfca7e6ff9cfad31baa59b41849d9f6a56bea369507839f1248c0e36463f0c310d33fa16a7bed337ad05b97506de5908ba9d3b237a0259c5e869e4d2707d5f4b99eb543312cb7acf0a5792ae6132a7cc14f156fdb1ef0b9a382e74670819699af4509d744979965b04906f346bca4cbe9427c2e7b1aa627aff565b5380b145da9ee76647312dfddb7cb95fb91acccd2de1f66ca78be58843eb2985b3411959928617a40bee8c17ec16ddc3b52e71589e58770b4728c539f4969ba023d446a952ce898ab548612509b9ea4f0f6fc31b524f53fe506bdc11dd79cba014fbeff3d7ade7b2b018998552461aec122a7556419226baac769297aa4b34f68ef070206f39f8344811c65a026ee5b0408ab144442588b094febfdec671c97a765139bc26a195cb1e5c9f2c8732991798a544f2a4dc19e7a3ee4676d5dec8cc06af6c2fbdee9776c37cdc7dd7e98163030c644d7e9089b0eebd760631422ad8d8b9eb23ab7db125848a1ddb95de0f226465346835d266f94ddde6785e48b78ecab2b7111ec9382518f1ff74d26e0023925d604fead7d826fee248055cc8352b1d9ffea2aa5212fc078682a2e68f6c922e0d86c72b5d2921424f63d886953dbc0afb544a2911215ab81a27822ac1a153c0e17273d69309524ea29fc91786ea9aedac4733bcecf2381f7ba44ecc963886bd497381c7b6219df3025d36599503b0001ece65904740855555185d66516099aac0647163dc00171f57015082f5f5d7d104360c1a381e23279c53998df8db764a3fd498b9cbbb497b288294075c30c642fca0eefd24226fc1e79ae86d71646e3664841c07f54c43dc49eac8925bf85c8726b940ca2d6dd951b5c80e9209828249f6481eff98f787c1a395b81352460f126731bfa50c22ef428b95b66ed88bb10f979ab6a96683493a14990e2b7b8f345def1648611c6f49213e244528cfd3733a77c493711c735846158aa82dbd219c18a5a3e8741a36c8064f70db87f8ec733d42cc7c184a969142cb1ed0ef963b1e14588b282472a04a96c28c455d9fbe8eaefae3c9511cd0dd9fadfaf991d43a93095c8451154c365c1547bba3965fe5935e8a966ab4d65fccc881a532d7a98bb07553688572435c390d2d0798ecef6b7f6eef8069a2c2611b5a6cd7931d041dffa8c4fc847c01d4f001f896bb2da44cbf5ba4782d43800c1b19de3d358fcff9a2fcdadcd26c3d8baf87a7fe160f2bbef5389ad659ec9d040faec8ef9739feee30d0ede7e7d63ffc0b135607d3baf04ce3b367d18f25290cb5b4ce304fcef1ca6e1c5b3819198af0382ecabe4008df1e7e05fefa0499852d4d7942b187a24f9330d190a1d93f6895edce050e6a86183547ec3ff7f74158756a9e29e838c56bc97402fb5a636c3330391cbb51b835b9b32e5faf78058025e9d7f149b3f74796469755db0afaccd5c3a58bae594023b5e74cd72219971cc97553330eaf55c4a2c4da36953f7783cf21e4dbd7321536b3c7fd6aff88c30581b62c3
23	900000003	2027-01-04 17:50:10.842323+00	10134	1	awkward	com.example.order.created	/shop	10	{"specversion":"1.0","datacontenttype":"application/octet-stream","extensions":{"partitionkey":"one"}}	éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé	\N
24	3	2027-01-04 17:50:10.842323+00	200	1	awkward	"a\\nb"	Order Service	11	{"specversion":"0","subject":"\\"\\\\x00\\"","datacontenttype":"application/json","dataschema":"#","extensions":{"partitionkey":"one","rawtime":"noon","\\"x_y\\\\r\\\\n\\"":"{\\"a\\":1}"}}	"x"	\N
25	900000003	2027-01-04 17:50:10.842323+00	134	1	awkward	t	a b	12	{"specversion":"0.3","datacontenttype":"no type","dataschema":"../a b","extensions":{"dataschema":"kept","partitionkey":"one"}}	x	\N
26	3	2027-01-04 17:50:10.842323+00	133	1	awkward	t	a b	13	{"specversion":"0.2","time":"2026-03-01T09:30:00Z","datacontenttype":"application/json","extensions":{"partitionkey":"one"}}	"x"	\N
27	900000003	2027-01-04 17:50:10.842323+00	121	1	awkward	t	s	14	{"specversion":"0.1","datacontenttype":"application/json","extensions":{"compartmentid":"c","partitionkey":"one"}}	"x"	\N
\.


--
-- Data for Name: topics; Type: TABLE DATA; Schema: cloudevents; Owner: -
--

COPY cloudevents.topics (name, trimmed_through) FROM stdin;
orders	0
\.


--
-- Data for Name: effects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.effects (applied, number, key) FROM stdin;
1	4	key4
2	0	key0
3	3	key3
4	1	key1
5	5	key0
6	6	key1
\.


--
-- Name: dead_letters_number_seq; Type: SEQUENCE SET; Schema: cloudevents; Owner: -
--

SELECT pg_catalog.setval('cloudevents.dead_letters_number_seq', 2, true);


--
-- Name: groups_group_id_seq; Type: SEQUENCE SET; Schema: cloudevents; Owner: -
--

SELECT pg_catalog.setval('cloudevents.groups_group_id_seq', 1, true);


--
-- Name: resent_number_seq; Type: SEQUENCE SET; Schema: cloudevents; Owner: -
--

SELECT pg_catalog.setval('cloudevents.resent_number_seq', 1, true);


--
-- Name: scheduled_number_seq; Type: SEQUENCE SET; Schema: cloudevents; Owner: -
--

SELECT pg_catalog.setval('cloudevents.scheduled_number_seq', 2, true);


--
-- Name: staged_number_seq; Type: SEQUENCE SET; Schema: cloudevents; Owner: -
--

SELECT pg_catalog.setval('cloudevents.staged_number_seq', 27, true);


--
-- Name: effects_applied_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.effects_applied_seq', 6, true);


--
-- Name: dead_letters dead_letters_group_id_position_key; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.dead_letters
    ADD CONSTRAINT dead_letters_group_id_position_key UNIQUE (group_id, "position");


--
-- Name: dead_letters dead_letters_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (group_id, number);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (topic, "position");


--
-- Name: groups groups_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.groups
    ADD CONSTRAINT groups_pkey PRIMARY KEY (group_id);


--
-- Name: groups groups_topic_name_key; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.groups
    ADD CONSTRAINT groups_topic_name_key UNIQUE (topic, name);


--
-- Name: inbox inbox_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (key);


--
-- Name: members members_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (member);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);


--
-- Name: partitions partitions_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.partitions
    ADD CONSTRAINT partitions_pkey PRIMARY KEY (group_id, partition);


--
-- Name: resent resent_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.resent
    ADD CONSTRAINT resent_pkey PRIMARY KEY (group_id, number);


--
-- Name: scheduled scheduled_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.scheduled
    ADD CONSTRAINT scheduled_pkey PRIMARY KEY (topic, due_at, number);


--
-- Name: server_run server_run_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.server_run
    ADD CONSTRAINT server_run_pkey PRIMARY KEY (only_row);


--
-- Name: staged staged_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (topic, number);


--
-- Name: topics topics_pkey; Type: CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.topics
    ADD CONSTRAINT topics_pkey PRIMARY KEY (name);


--
-- Name: inbox_by_age; Type: INDEX; Schema: cloudevents; Owner: -
--

CREATE INDEX inbox_by_age ON cloudevents.inbox USING btree (consumer, handled_at);


--
-- Name: staged_by_transaction; Type: INDEX; Schema: cloudevents; Owner: -
--

CREATE INDEX staged_by_transaction ON cloudevents.staged USING btree (topic, xid);


--
-- Name: dead_letters dead_letters_group_id_fkey; Type: FK CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.dead_letters
    ADD CONSTRAINT dead_letters_group_id_fkey FOREIGN KEY (group_id) REFERENCES cloudevents.groups(group_id) ON DELETE CASCADE;


--
-- Name: groups groups_topic_fkey; Type: FK CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.groups
    ADD CONSTRAINT groups_topic_fkey FOREIGN KEY (topic) REFERENCES cloudevents.topics(name);


--
-- Name: members members_group_id_fkey; Type: FK CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.members
    ADD CONSTRAINT members_group_id_fkey FOREIGN KEY (group_id) REFERENCES cloudevents.groups(group_id) ON DELETE CASCADE;


--
-- Name: partitions partitions_group_id_fkey; Type: FK CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.partitions
    ADD CONSTRAINT partitions_group_id_fkey FOREIGN KEY (group_id) REFERENCES cloudevents.groups(group_id) ON DELETE CASCADE;


--
-- Name: partitions partitions_owner_fkey; Type: FK CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.partitions
    ADD CONSTRAINT partitions_owner_fkey FOREIGN KEY (owner) REFERENCES cloudevents.members(member) ON DELETE SET NULL;


--
-- Name: resent resent_group_id_fkey; Type: FK CONSTRAINT; Schema: cloudevents; Owner: -
--

ALTER TABLE ONLY cloudevents.resent
    ADD CONSTRAINT resent_group_id_fkey FOREIGN KEY (group_id) REFERENCES cloudevents.groups(group_id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


