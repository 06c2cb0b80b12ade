#include "collect/sample/ledger.h"

#include "collect/system.h"

enum {
    TICK_DELAY_NS = 20000, /* how late a timer may fire on a CPU that takes interrupts */
    BRIEF_RUN_NS = 50000, /* a thread that gives up its CPU this soon was not preempted by chance */
    UNEVEN_TICKS = 4,     /* how many ticks a thread may lack by chance */
    LONG_WAIT_NS = 500 * NS_PER_MS,
};

void ledger_init(Ledger *ledger, Books *books, Id thread, EventRole state, int64_t time)
{
    *ledger = (Ledger){.books = books,
                       .thread = thread,
                       .state = state,
                       .since = time,
                       .has_run = state != ROLE_RUNNABLE,
                       .last_tick = time};
}

void ledger_adopt(Ledger *ledger)
{
    ledger->wait_counted = ledger->presumed = true;
}

static Stamp stamp_at(const Ledger *ledger, int64_t time)
{
    return (Stamp){ledger->thread, ledger->cpu, time};
}

/* Takes out some of the running time since the last sample. Preemption strikes at any point of
 * that time alike, so the same share of it goes along. */
static Waited take_running(Ledger *ledger, int64_t weight)
{
    Waited preempted = waited_take(&ledger->preempted, weight, ledger->ran.total);
    ledger->ran.total -= weight;
    ledger->cpu_time += weight;
    return preempted;
}

static void post_unsampled(Ledger *ledger, Id parent, int64_t weight)
{
    Stamp stamp = stamp_at(ledger, ledger->last_ran);
    Id stack = books_named_stack(ledger->books, parent, FRAME_UNSAMPLED);
    books_post_run(ledger->books, stamp, stack, weight, false, 0);
    books_post_wait(ledger->books, stamp, ROLE_RUNNABLE, stack, take_running(ledger, weight));
}

/* The thread is known to be at `stack`, or nowhere if that is 0, which bounds what came before.
 * Where the kernel can be sampled, a tick that was not lost was only late, and stays in `missed`
 * for the sample that it became. */
static void reach(Ledger *ledger, Id stack)
{
    Books *books = ledger->books;
    int64_t *missed = &ledger->ran.missed;
    if (*missed && books->last_loss > ledger->last_tick) {
        books->lost_time += *missed;
        post_unsampled(ledger, 0, *missed);
        *missed = 0;
    }
    bool has_gap = !books->kernel_visible && (*missed || gaps_are_open(ledger->gaps));
    if (!has_gap && !ledger->unseen.time && !ledger->yielded.time)
        return;

    Stamp stamp = stamp_at(ledger, ledger->last_ran);
    Id common = catalog_common_stack(books->catalog, ledger->last_stack, stack);
    if (has_gap) {
        gaps_add(
            &ledger->gaps, books,
            (Gap){stamp, common, *missed, *missed ? take_running(ledger, *missed) : (Waited){0}});
        *missed = 0;
    }
    Id known = common ? common : books_named_stack(books, 0, FRAME_UNSAMPLED);
    if (ledger->unseen.time)
        short_waits_add_unseen(&ledger->short_waits, known, ledger->unseen);
    books_post_wait(books, stamp, ROLE_RUNNABLE, known, ledger->yielded);
    ledger->unseen = ledger->yielded = (Waited){0};
}

static void run_until(Ledger *ledger, int64_t time, bool tick)
{
    Ran *ran = &ledger->ran;
    int64_t period = ledger->books->period, length = MAX(time - ledger->since, 0);
    int64_t slack = ran->ticked && tick ? period / 2 : MIN(period / 4, TICK_DELAY_NS);
    int64_t missed = MAX(length - slack, 0) / period * period;
    ran->total += length;
    ran->missed += missed;
    ran->balance += length - missed;
    if (!ran->ticked && !tick)
        ran->unsure += length - missed;
    ran->ticked = tick;
    ledger->last_ran = ledger->since += length;
}

/* A thread that does I/O may pass many waits before a tick finds it in user mode. The ticks that it
 * lacks by now belong before this wait, and not wherever it is when one comes. */
static void miss_overdue_ticks(Ledger *ledger)
{
    Ran *ran = &ledger->ran;
    int64_t period = ledger->books->period;
    if (ledger->books->kernel_visible || ran->balance <= period + period / 2)
        return;
    int64_t overdue = MIN(ran->balance - period, ran->unsure);
    ran->missed += overdue;
    ran->unsure -= overdue;
    ran->balance -= overdue;
}

static void post_seen_wait(Ledger *ledger, int64_t time, Waited waited)
{
    const Look *look = &ledger->look;
    miss_overdue_ticks(ledger);
    reach(ledger, look->stack);
    ledger->last_stack = look->stack;
    if (!ledger_sees_whole_wait(ledger, time)) {
        short_waits_add_seen(&ledger->short_waits, look->stack, look->role, waited, look->interval);
        return;
    }
    Waited queued = {ledger->woken ? CLAMP(time - ledger->woken, 0, waited.time) : 0, 0};
    waited.time -= queued.time;
    books_post_wait(ledger->books, stamp_at(ledger, time - queued.time), look->role, look->stack,
                    waited);
    books_post_wait(ledger->books, stamp_at(ledger, time), ROLE_RUNNABLE, look->stack, queued);
}

static void wait_until(Ledger *ledger, int64_t time)
{
    Waited waited = {MAX(time - ledger->since, 0), !ledger->wait_counted && ledger->has_run};
    if (!ledger->has_run)
        books_post_wait(ledger->books, stamp_at(ledger, time), ROLE_RUNNABLE,
                        books_named_stack(ledger->books, 0, FRAME_UNSAMPLED), waited);
    else if (ledger->state == ROLE_RUNNABLE && waited.time > ledger->books->period &&
             ledger->ran_briefly)
        waited_add(&ledger->yielded, waited);
    else if (ledger->state == ROLE_RUNNABLE)
        waited_add(&ledger->preempted, waited);
    else if (ledger->look.stack && ledger->look.finished <= time)
        post_seen_wait(ledger, time, waited);
    else
        waited_add(&ledger->unseen, waited);
    ledger->since += waited.time;
    ledger->wait_counted = true;
}

/* If the thread is thought to be running, a record was lost, and its time counts as a wait. */
void ledger_switch_in(Ledger *ledger, int64_t time, int cpu)
{
    wait_until(ledger, time);
    ledger->state = ROLE_RUNNING;
    ledger->has_run = true;
    ledger->presumed = false;
    ledger->cpu = cpu;
    ledger->look.stack = 0;
    ledger->woken = 0;
    ledger->ran.ticked = false;
}

/* The thread is running, but no switch has said so. One that was adopted has been all along. */
static void find_running(Ledger *ledger, int64_t since, int cpu)
{
    ledger_switch_in(ledger, ledger->presumed ? ledger->since : since, cpu);
}

void ledger_switch_out(Ledger *ledger, int64_t time, int cpu, bool preempted)
{
    if (ledger->state != ROLE_RUNNING)
        find_running(ledger, time, cpu);
    ledger->ran_briefly = !ledger->ran.ticked && time - ledger->since < BRIEF_RUN_NS;
    run_until(ledger, time, false);
    ledger->state = preempted ? ROLE_RUNNABLE : ROLE_BLOCKED;
    ledger->wait_counted = false;
    ledger->switches++;
}

/* When threads take turns on a CPU the kernel hands one timer among them, so a thread's ticks come
 * unevenly, and one that only starts others may get none. Its short runs are taken from the sample
 * that follows them only as far as ticks are lacking overall. */
static void settle_short_runs(Ledger *ledger, Id next_stack)
{
    Books *books = ledger->books;
    Ran *ran = &ledger->ran;
    ran->balance -= books->period;
    int64_t tolerance = books->kernel_visible ? UNEVEN_TICKS * books->period : books->period / 2;
    if (ran->balance > tolerance) {
        int64_t tickless = MIN(ran->balance, ran->unsure);
        if (books->kernel_visible)
            post_unsampled(ledger,
                           catalog_common_stack(books->catalog, ledger->last_stack, next_stack),
                           tickless);
        else
            ran->missed += tickless;
        ran->balance = MIN(ran->balance - tickless, books->period);
    }
    ran->unsure = 0;
}

void ledger_sample(Ledger *ledger, int64_t time, int cpu, Id user_stack, Id stack)
{
    int64_t period = ledger->books->period;
    if (ledger->state != ROLE_RUNNING)
        find_running(ledger, MAX(time - period, ledger->since), cpu);
    run_until(ledger, time, true);
    ledger->cpu = cpu;

    Ran *ran = &ledger->ran;
    settle_short_runs(ledger, user_stack);

    reach(ledger, user_stack);
    Stamp stamp = stamp_at(ledger, ledger->last_ran);
    books_post_run(ledger->books, stamp, stack, ran->total, true, ran->missed);
    books_post_wait(ledger->books, stamp, ROLE_RUNNABLE, user_stack ? user_stack : stack,
                    take_running(ledger, ran->total));
    ran->missed = 0;
    ledger->last_stack = user_stack;
    ledger->last_tick = time;
}

bool ledger_wants_look(const Ledger *ledger)
{
    return ledger->state == ROLE_BLOCKED && !ledger->look.stack;
}

void ledger_look(Ledger *ledger, Look look)
{
    ledger->look = look;
}

bool ledger_sees_whole_wait(const Ledger *ledger, int64_t time)
{
    const Look *look = &ledger->look;
    return look->stack && look->finished <= time &&
           (ledger->wait_counted || time - ledger->since >= look->interval);
}

void ledger_wake(Ledger *ledger, int64_t time)
{
    ledger->woken = time;
}

void ledger_settle(Ledger *ledger, int64_t time)
{
    short_waits_settle(&ledger->short_waits, ledger->books, stamp_at(ledger, ledger->since));
    if (ledger->look.stack && ledger->look.finished <= time && time - ledger->since > LONG_WAIT_NS)
        wait_until(ledger, time);
    if (time - ledger->last_tick > LONG_WAIT_NS)
        gaps_flush(&ledger->gaps, ledger->books);
}

void ledger_close(Ledger *ledger, int64_t time)
{
    if (ledger->state == ROLE_RUNNING)
        run_until(ledger, time, false);
    else
        wait_until(ledger, time);
    reach(ledger, 0);
    gaps_flush(&ledger->gaps, ledger->books);
    ledger->last_ran = ledger->since;
    short_waits_settle(&ledger->short_waits, ledger->books, stamp_at(ledger, ledger->since));
    post_unsampled(ledger, 0, ledger->ran.total);
}
