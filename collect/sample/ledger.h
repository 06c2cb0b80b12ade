/* Accounts for every moment of one thread's life, and writes it as rows of the sample table.
 *
 * Context switches give the exact length of each run and each wait. Samples and looks at a blocked
 * thread give stacks. The ledger joins the two; doc/recording.md has the rules. All times are the
 * experiment's. */
#pragma once

#include "collect/sample/gaps.h"
#include "collect/sample/waits.h"

/* Running time since the last sample. */
typedef struct {
    int64_t total;
    int64_t missed;  /* whole periods without a tick, so the tick was dropped */
    int64_t unsure;  /* in runs too short to say whether they had a tick */
    int64_t balance; /* how far all running time is ahead of the ticks that account for it */
    bool ticked;     /* the current run has had a sample */
} Ran;

/* A look at the stack of a blocked thread. */
typedef struct {
    Id stack;
    EventRole role;   /* ROLE_BLOCKED or ROLE_LOCK */
    int64_t finished; /* it is of this wait only if the wait lasted until then */
    int64_t interval; /* since the looks before these: a shorter wait could have been missed */
} Look;

typedef struct {
    Books *books;
    Id thread;
    int cpu;
    EventRole state; /* ROLE_RUNNING, ROLE_RUNNABLE or ROLE_BLOCKED */
    int64_t since;
    bool has_run;
    bool presumed; /* to be blocked, for want of any record */

    Id last_stack;     /* the last that is known, without kernel frames */
    int64_t last_tick; /* the last sample's time */
    int64_t last_ran;
    Ran ran;
    Waited preempted; /* since the last sample */
    Waited yielded;   /* since the last known stack: runnable for far longer than it had run */
    bool ran_briefly;
    Gaps *gaps;

    Look look;     /* at the current wait, if it has a stack */
    int64_t woken; /* when it began to queue for a CPU; 0 if that is not known */
    bool wait_counted;
    Waited unseen; /* since the last known stack */
    ShortWaits short_waits;

    int64_t cpu_time;
    uint64_t switches;
} Ledger;

void ledger_init(Ledger *ledger, Books *books, Id thread, EventRole state, int64_t time);

/* For a thread that is older than the recording, and begins as blocked. */
void ledger_adopt(Ledger *ledger);

/* Writes all that is left, up to the thread's end, and releases the ledger. */
void ledger_close(Ledger *ledger, int64_t time);

void ledger_switch_in(Ledger *ledger, int64_t time, int cpu);
void ledger_switch_out(Ledger *ledger, int64_t time, int cpu, bool preempted);

/* A clock sample. `stack` is `user_stack` with any kernel frames below it. */
void ledger_sample(Ledger *ledger, int64_t time, int cpu, Id user_stack, Id stack);

/* Whether the thread is blocked at a place that is not known yet. */
bool ledger_wants_look(const Ledger *ledger);
void ledger_look(Ledger *ledger, Look look);

/* Whether a wait that ends at `time` has been looked at, and gets a row of its own. */
bool ledger_sees_whole_wait(const Ledger *ledger, int64_t time);

/* From `time` until its next switch, such a wait was for a CPU. */
void ledger_wake(Ledger *ledger, int64_t time);

/* Writes the waits that can be placed by now, with the part so far of a long one. */
void ledger_settle(Ledger *ledger, int64_t time);
