-- The columns of `ana --export table`, in its order. A column store keeps the repeated text cheaply.
CREATE TABLE IF NOT EXISTS samples (
    run String,         -- names one experiment, whatever its file is called
    sample UInt64,      -- unique in the run
    host String,
    rank Int32,         -- MPI rank, or -1
    night Date,         -- the day, in UTC, on which the run began
    started UInt32,     -- seconds since 1970
    program String,
    pid Int32,
    tid Int32,
    thread String,
    cpu UInt16,
    time Float64,       -- seconds since the run began
    event String,       -- cpu, runnable, blocked, lock, or the name of a counter
    weight Int64,       -- nanoseconds, or events
    wall Int64,         -- the nanoseconds of wall time that the row stands for
    function String,    -- the leaf
    object String,
    stack String        -- root;...;leaf
)
ENGINE = ReplacingMergeTree  -- a merge keeps one of the rows that were loaded twice
PARTITION BY toYYYYMM(night)
ORDER BY (night, event, run, stack, sample)
