CREATE TABLE goals (
    id       TEXT PRIMARY KEY,
    created  TEXT NOT NULL,
    contract TEXT NOT NULL,
    setup    TEXT NOT NULL,
    status   TEXT NOT NULL,
    state    TEXT NOT NULL
) STRICT;

CREATE INDEX goals_by_status ON goals (status);

CREATE TRIGGER contract_is_frozen BEFORE UPDATE OF id, created, contract, setup ON goals
BEGIN SELECT RAISE(ABORT, 'goal_contract_frozen'); END;

-- REPLACE would get round the trigger above, and fires no trigger for what it deletes.
CREATE TRIGGER goal_is_not_replaced BEFORE INSERT ON goals
WHEN EXISTS (SELECT 1 FROM goals WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'goal_contract_frozen'); END;

CREATE TRIGGER goal_is_not_deleted BEFORE DELETE ON goals
BEGIN SELECT RAISE(ABORT, 'goal_contract_frozen'); END;

CREATE TABLE events (
    seq             INTEGER PRIMARY KEY,
    time            TEXT NOT NULL,
    kind            TEXT NOT NULL,
    goal_id         TEXT REFERENCES goals,
    data            TEXT NOT NULL,
    transcript_hash BLOB,
    hash            BLOB NOT NULL
) STRICT;

CREATE INDEX events_by_goal ON events (goal_id);
CREATE INDEX events_by_kind ON events (kind);

-- Apart from their events, so that they can be pruned.
CREATE TABLE transcripts (
    seq  INTEGER PRIMARY KEY,
    text TEXT NOT NULL
) STRICT;

CREATE TRIGGER event_is_not_changed BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events_append_only'); END;

CREATE TRIGGER event_is_not_replaced BEFORE INSERT ON events
WHEN NEW.seq <= (SELECT max(seq) FROM events)
BEGIN SELECT RAISE(ABORT, 'events_append_only'); END;

CREATE TRIGGER event_is_not_deleted BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events_append_only'); END;

-- An event's row is here until that channel has been told of it.
CREATE TABLE unsent_notices (
    seq     INTEGER NOT NULL REFERENCES events,
    channel TEXT NOT NULL,
    PRIMARY KEY (seq, channel)
) STRICT;

CREATE TABLE eval_results (
    key    BLOB PRIMARY KEY,
    second INTEGER NOT NULL DEFAULT (unixepoch()),
    result TEXT NOT NULL
) STRICT;

CREATE TABLE dispatches (
    bucket      TEXT NOT NULL,
    millisecond INTEGER NOT NULL,
    is_trip     INTEGER NOT NULL
) STRICT;

CREATE TABLE rotations (
    category TEXT PRIMARY KEY,
    turn     INTEGER NOT NULL
) STRICT;

CREATE TABLE transitions (
    goal_id    TEXT NOT NULL REFERENCES goals,
    round      INTEGER NOT NULL,
    key        TEXT NOT NULL,
    kind       TEXT NOT NULL,
    teaches    INTEGER NOT NULL,
    transition TEXT NOT NULL,
    PRIMARY KEY (goal_id, round)
) STRICT;

CREATE INDEX transitions_by_key ON transitions (key) WHERE teaches;
CREATE INDEX transitions_by_kind ON transitions (kind);

-- The goals that are worked on through Temporal. One with a trip is away, and nothing here may move it.
CREATE TABLE postings (
    goal_id TEXT PRIMARY KEY REFERENCES goals,
    address TEXT NOT NULL,
    trip    TEXT
) STRICT;
