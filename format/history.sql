-- The history that `ana --acct FILE --history FILE --label NAME` appends to.

CREATE TABLE run (              -- one verdict
    id INTEGER PRIMARY KEY,     -- rises in the order of writing
    label TEXT NOT NULL,
    time INTEGER NOT NULL,      -- seconds since 1970
    host TEXT NOT NULL,
    strict INTEGER NOT NULL,    -- 1 if it was judged with --strict
    status INTEGER NOT NULL,    -- ana's exit code: 0 agrees
    verdict TEXT NOT NULL       -- the line that ana printed
);

CREATE INDEX run_by_label ON run (label, id);

CREATE TABLE cell (             -- one row of the accounting file under one comparison rule
    run INTEGER NOT NULL REFERENCES run,
    name TEXT NOT NULL,         -- the function
    metric TEXT NOT NULL,       -- the rule's label
    acct REAL NOT NULL,         -- seconds, or a count
    profile REAL NOT NULL,
    error REAL NOT NULL,        -- 100 * (acct - profile) / acct; where acct is 0, 0 or +-100
    range REAL NOT NULL,        -- the largest difference that passes, in acct's unit
    advisory INTEGER NOT NULL,  -- 1 for a Y row, which never fails
    failed INTEGER NOT NULL
);

CREATE INDEX cell_by_run ON cell (run);
