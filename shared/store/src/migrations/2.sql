-- The bulk of a goal's rounds, which its state names by hash. States that version 1 wrote hold theirs inline. They are
-- left as they are, since the record has their hashes, and are split when their goal takes its next step.
CREATE TABLE details (
    goal_id  TEXT NOT NULL REFERENCES goals,
    hash     BLOB NOT NULL,
    is_reply INTEGER NOT NULL,
    json     TEXT NOT NULL,
    PRIMARY KEY (goal_id, hash)
) STRICT;
