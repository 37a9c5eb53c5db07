CREATE TABLE eval_results (
    key    BLOB PRIMARY KEY,
    result TEXT NOT NULL
) STRICT;

CREATE INDEX events_by_kind ON events (kind);
