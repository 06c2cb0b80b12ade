-- The experiment. format/rows.h has the same tables as C structures.
-- Ids count from 1 without gaps, and NULL means none. Times are nanoseconds since the run began.

CREATE TABLE run (          -- exactly one row
    id INTEGER PRIMARY KEY,
    mode TEXT NOT NULL,     -- sample, count, probe or exact
    command TEXT NOT NULL,
    host TEXT NOT NULL,
    rank INTEGER NOT NULL,  -- MPI rank, or -1
    arch TEXT NOT NULL,     -- x86_64 or aarch64
    kernel TEXT NOT NULL,
    version TEXT NOT NULL,  -- of rec
    cpus INTEGER NOT NULL,
    mhz INTEGER NOT NULL,   -- 0 if unknown
    started INTEGER NOT NULL,   -- nanoseconds since 1970
    duration INTEGER NOT NULL,
    charged INTEGER NOT NULL,   -- CPU time by the kernel's own accounts, or 0 if unknown
    status INTEGER NOT NULL,    -- the command's exit code, or 128 + signal
    finished INTEGER NOT NULL   -- 0 while rec runs, and for good if it was killed
);

CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    role INTEGER NOT NULL,      -- 0 counts things, 1 counts nanoseconds; the states of a thread:
                                -- 2 running, 3 runnable, 4 blocked, 5 blocked on a lock
    period INTEGER NOT NULL,    -- 0 if it was not sampled
    scale REAL NOT NULL         -- multiplies its weights: above 1 if it was multiplexed; below 1 for
                                -- CPU time of which a hypervisor took the rest, which is runnable
);

CREATE TABLE process (      -- one program in one process: exec begins a new row
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES process,
    pid INTEGER NOT NULL,
    name TEXT NOT NULL
);

CREATE TABLE thread (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES process,
    tid INTEGER NOT NULL,
    name TEXT NOT NULL,     -- its last name
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL  -- 0 if rec did not finish
);

CREATE TABLE object (
    id INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,  -- 0 ELF file, 1 vDSO, 2 kernel, 3 JIT code, 4 a file that could not be read
    path TEXT NOT NULL,
    identity TEXT NOT NULL, -- the build id in hex, or a digest of the code; empty if it has neither
    stripped INTEGER NOT NULL   -- rec found no full symbol table, so a debug file may add names
);

CREATE TABLE symbol (       -- only the functions that frames lie in
    id INTEGER PRIMARY KEY,
    object INTEGER NOT NULL REFERENCES object,
    address INTEGER NOT NULL,
    size INTEGER NOT NULL,
    name TEXT NOT NULL      -- as the linker spells it; empty if only an unwind entry bounds it
);

CREATE TABLE frame (
    id INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,  -- FrameKind in rows.h
    object INTEGER REFERENCES object,
    symbol INTEGER REFERENCES symbol,
    address INTEGER NOT NULL,   -- as linked; in the kernel, the offset in its function
    other INTEGER NOT NULL      -- the second address of a frame known to lie between two samples
);

CREATE TABLE stack (        -- a prefix tree; a parent's id is lower than its child's
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES stack,
    frame INTEGER NOT NULL REFERENCES frame
);

CREATE TABLE sample (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,  -- for a thread's state, the end of the span that the weight measures
    weight INTEGER NOT NULL,
    thread INTEGER NOT NULL REFERENCES thread,
    event INTEGER NOT NULL REFERENCES event,
    stack INTEGER NOT NULL REFERENCES stack,
    cpu INTEGER NOT NULL,   -- where the thread last ran
    hits INTEGER NOT NULL   -- 1 for a sample and 0 for weight placed without one;
                            -- for a wait, the context switches that it stands for
);

CREATE TABLE loss (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    kind INTEGER NOT NULL,  -- 0 samples lost, 1 other records lost, 2 the kernel throttled an event
    cpu INTEGER NOT NULL,
    count INTEGER NOT NULL
);

CREATE TABLE mark (         -- recana_mark() in the program; mark N ends interval N
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    thread INTEGER NOT NULL REFERENCES thread,
    label TEXT NOT NULL
);

CREATE TABLE counter (      -- what an event counted, unscaled
    id INTEGER PRIMARY KEY,
    event INTEGER NOT NULL REFERENCES event,
    thread INTEGER REFERENCES thread,   -- NULL: all threads together
    repeat INTEGER NOT NULL,    -- which run of --repeat, from 0
    time INTEGER NOT NULL,      -- the end of an --interval, or 0 for the whole run
    value INTEGER NOT NULL,
    enabled INTEGER NOT NULL,
    running INTEGER NOT NULL,
    source TEXT NOT NULL,       -- perf, bpf or rusage
    user_only INTEGER NOT NULL  -- kernel mode was left out, for lack of permission
);

CREATE TABLE probe (        -- what an event counted inside a probed function, in all threads
    id INTEGER PRIMARY KEY,
    function TEXT NOT NULL,
    object TEXT NOT NULL,       -- the path of the file that holds it
    event INTEGER NOT NULL REFERENCES event,
    calls INTEGER NOT NULL,
    unreturned INTEGER NOT NULL,    -- calls that never returned, which the next three leave out
    total INTEGER NOT NULL,     -- with its callees; a recursive call is not added again
    min INTEGER NOT NULL,       -- of one call
    max INTEGER NOT NULL
);

CREATE TABLE segment (      -- a mapping, or the part of one that has a use of its own
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES process,
    kind INTEGER NOT NULL,  -- 0 text, 1 read-only data, 2 data, 3 bss, 4 heap, 5 stack, 6 anonymous
    path TEXT NOT NULL,     -- of the file that it belongs to, or empty
    base INTEGER NOT NULL,
    [end] INTEGER NOT NULL,
    resident INTEGER NOT NULL,  -- the most bytes that were seen in memory, or -1 if unknown
    refs INTEGER NOT NULL   -- instruction fetches, loads and stores; -1 without --exact
);

-- The next four tables are what `ana --archive` keeps of the binaries and their sources.

CREATE TABLE code (         -- a function; under --exact, also an instruction that is in none
    id INTEGER PRIMARY KEY,
    object INTEGER NOT NULL REFERENCES object,
    address INTEGER NOT NULL,
    size INTEGER NOT NULL,
    name TEXT NOT NULL,
    bytes BLOB NOT NULL     -- empty for a function that is kept only as the target of a branch
);

CREATE TABLE source (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,     -- as the debug information has it
    newer INTEGER NOT NULL, -- it was changed after the binary was built
    text BLOB NOT NULL      -- empty if it was not found
);

CREATE TABLE place (        -- a line of a function, which may be inlined at another place
    id INTEGER PRIMARY KEY,
    caller INTEGER REFERENCES place,
    function TEXT NOT NULL,
    source INTEGER REFERENCES source,
    line INTEGER NOT NULL
);

CREATE TABLE span (         -- neighbouring instructions that come from one place;
                            -- each archived object also has an empty one
    id INTEGER PRIMARY KEY,
    object INTEGER NOT NULL REFERENCES object,
    address INTEGER NOT NULL,
    size INTEGER NOT NULL,
    place INTEGER NOT NULL REFERENCES place
);

-- Views for people who write SQL. Names are the linker's: ana alone demangles them, joins outlined
-- parts to their functions and adds inlined calls.

CREATE VIEW frame_names AS
SELECT frame.id AS frame,
       CASE WHEN frame.kind > 6 THEN '<Truncated-stack>'
            WHEN frame.kind = 6 THEN '<Memory-cap>'
            WHEN frame.kind = 5 THEN '<Unsampled>'
            WHEN frame.kind = 4 THEN '<Kernel>'
            WHEN object.id IS NULL THEN '<Unknown>'
            WHEN symbol.name <> '' THEN symbol.name
            ELSE printf('%s+0x%x', substr(path, 1 + length(rtrim(path, replace(path, '/', '')))),
                        coalesce(symbol.address, frame.address))
       END AS function,
       coalesce(path, '') AS object,
       frame.address
FROM frame
LEFT JOIN symbol ON symbol.id = frame.symbol
LEFT JOIN object ON object.id = frame.object;

CREATE VIEW samples AS      -- with the innermost function, and the weight scaled
SELECT sample.id, time, event.name AS event, weight * scale AS weight, hits, pid, tid,
       thread.name AS thread, cpu, function, object, stack
FROM sample
JOIN event ON event.id = sample.event
JOIN thread ON thread.id = sample.thread
JOIN process ON process.id = thread.process
JOIN stack ON stack.id = sample.stack
JOIN frame_names USING (frame);

CREATE VIEW stack_frames AS -- every frame of each sampled stack; depth 0 is the innermost
WITH RECURSIVE walk (stack, depth, parent, frame) AS (
    SELECT id, 0, parent, frame FROM stack WHERE id IN (SELECT stack FROM sample)
    UNION ALL
    SELECT walk.stack, depth + 1, caller.parent, caller.frame
    FROM walk JOIN stack AS caller ON caller.id = walk.parent)
SELECT stack, depth, function, object, address FROM walk JOIN frame_names USING (frame);

CREATE VIEW functions AS    -- a sample counts once in `inclusive`, however deep it recurses
SELECT function, object, event, total(weight * innermost) AS exclusive, total(weight) AS inclusive
FROM (SELECT stack, function, object, min(depth) = 0 AS innermost
      FROM stack_frames GROUP BY stack, function, object)
JOIN (SELECT stack, event, total(weight) AS weight FROM samples GROUP BY stack, event) USING (stack)
GROUP BY function, object, event;
