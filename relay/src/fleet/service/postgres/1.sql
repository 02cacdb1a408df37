-- Each name begins with `framelock_`, so the database can hold other things too.

CREATE TABLE framelock_fleet (
    -- The key for the tags of frames.
    secret bytea NOT NULL,
    -- The feed's last position. Its row lock makes outcomes visible in the order of their positions.
    last_outcome bigint NOT NULL DEFAULT 0
);

CREATE TABLE framelock_relays (
    id bigint PRIMARY KEY,
    udp text NOT NULL,
    websocket text,
    http text,
    region text NOT NULL,
    rooms bigint NOT NULL,
    max_rooms bigint NOT NULL,
    is_draining boolean NOT NULL,
    heartbeat_at timestamptz NOT NULL DEFAULT now(),
    -- The first heartbeat since the last gap.
    up_since timestamptz NOT NULL DEFAULT now()
);

-- The matches on which a relay still has work.
CREATE TABLE framelock_matches (
    id bytea PRIMARY KEY,
    room text NOT NULL,
    has_name boolean NOT NULL DEFAULT true,
    owner bigint NOT NULL,
    lease bigint NOT NULL,
    moving_to bigint,
    has_ended boolean NOT NULL DEFAULT false,
    booking bytea,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON framelock_matches (room) WHERE has_name;
CREATE INDEX ON framelock_matches (owner);

-- Logs, in pieces. With an archive, only those of the matches above.
CREATE TABLE framelock_chunks (
    match_id bytea,
    lease bigint,
    start bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (match_id, lease, start)
);

-- The feed. A row outlives its log.
CREATE TABLE framelock_outcomes (
    position bigint PRIMARY KEY,
    match_id bytea NOT NULL,
    room text NOT NULL,
    players text[] NOT NULL,
    -- The match's JSON.
    entry text NOT NULL,
    ended_at timestamptz NOT NULL,
    -- Null once retention has deleted it.
    log_is_in text CHECK (log_is_in IN ('database', 'archive'))
);
CREATE INDEX ON framelock_outcomes (match_id);
CREATE INDEX ON framelock_outcomes (room, position);
CREATE INDEX ON framelock_outcomes USING gin (players);
CREATE INDEX ON framelock_outcomes (ended_at) WHERE log_is_in IS NOT NULL;
