#include "collect/sample/ledger.h"

#include "collect/system.h"

enum {
    TICK_DELAY_NS = 20000, /* how late a timer may fire on a CPU that takes interrupts */
    LONG_WAIT_NS = 500 * NS_PER_MS,
    EVIDENCE_FACTOR = 4, /* how many times more than expected a seen wait may stand for */
};

/* A stack at which the thread has waited. */
typedef struct {
    Id stack;
    EventRole role;
    Waited own;       /* waits that were seen here */
    int64_t evidence; /* how much unseen waiting those suggest */
    Waited unseen;    /* waits of which only this much of the stack is known */
} Place;

void ledger_init(Ledger *ledger, Books *books, Id thread, EventRole state, int64_t time)
{
    *ledger = (Ledger){.books = books,
                       .thread = thread,
                       .state = state,
                       .since = time,
                       .has_run = state != ROLE_RUNNABLE,
                       .last_tick = time,
                       .usual_role = ROLE_BLOCKED,
                       .places = g_array_new(false, false, sizeof(Place))};
}

static void post(Ledger *ledger, EventRole role, int64_t time, Id stack, int64_t weight,
                 uint64_t hits)
{
    if (role == ROLE_RUNNING)
        ledger->cpu_time += weight;
    /* A row holds only so many waits. */
    for (uint64_t rows = hits / UINT16_MAX + 1; rows > 0 && (weight > 0 || hits > 0); rows--) {
        SampleRow row = {.time = time,
                         .weight = weight / (int64_t)rows,
                         .thread = ledger->thread,
                         .event = ledger->books->events[role],
                         .stack = stack,
                         .cpu = (uint16_t)ledger->cpu,
                         .hits = (uint16_t)(hits / rows)};
        writer_add(ledger->books->writer, TABLE_SAMPLE, &row);
        weight -= row.weight;
        hits -= row.hits;
    }
}

static Id named_stack(const Ledger *ledger, Id parent, FrameKind kind)
{
    Catalog *catalog = ledger->books->catalog;
    return catalog_stack(catalog, parent, catalog_named_frame(catalog, kind));
}

/* Takes the share `part` / `whole` out of `waited`. */
static Waited take_share(Waited *waited, int64_t part, int64_t whole)
{
    double share = part < whole ? (double)part / (double)whole : 1;
    Waited taken = {(int64_t)((double)waited->time * share),
                    (uint64_t)((double)waited->waits * share + 0.5)};
    waited->time -= taken.time;
    waited->waits -= taken.waits;
    return taken;
}

static void add_waited(Waited *to, Waited more)
{
    to->time += more.time;
    to->waits += more.waits;
}

/* Gives a stack some of the running time since the last sample. Preemption strikes at any point
 * of that time alike, so the stack gets the same share of it. */
static void post_running(Ledger *ledger, Id stack, Id preempted_stack, int64_t weight,
                         uint64_t hits)
{
    Waited preempted = take_share(&ledger->preempted, weight, ledger->ran.total);
    ledger->ran.total -= weight;
    post(ledger, ROLE_RUNNING, ledger->last_ran, stack, weight, hits);
    post(ledger, ROLE_RUNNABLE, ledger->last_ran, preempted_stack, preempted.time, preempted.waits);
}

static bool samples_were_lost(const Ledger *ledger)
{
    return ledger->books->last_loss > ledger->last_tick;
}

/* Whether a missing tick was dropped. Otherwise it was only late, and the next sample is right. */
static bool ticks_were_dropped(const Ledger *ledger)
{
    return !ledger->books->kernel_visible || samples_were_lost(ledger);
}

static void post_dropped(Ledger *ledger, Id next_stack, int64_t weight)
{
    if (weight <= 0)
        return;
    ledger->books->lost_time += samples_were_lost(ledger) ? weight : 0;
    Id stack = samples_were_lost(ledger)
                   ? named_stack(ledger, 0, FRAME_UNSAMPLED)
                   : named_stack(ledger,
                                 catalog_common_stack(ledger->books->catalog, ledger->last_stack,
                                                      next_stack),
                                 FRAME_KERNEL);
    post_running(ledger, stack, stack, weight, 0);
}

static Place *place_at(Ledger *ledger, Id stack, EventRole role)
{
    enum {
        RECENT = 16
    }; /* a place that is entered twice only costs a row */
    GArray *places = ledger->places;
    for (guint i = places->len; i-- > 0 && places->len - i <= RECENT;) {
        Place *place = &g_array_index(places, Place, i);
        if (place->stack == stack && place->role == role)
            return place;
    }
    Place place = {.stack = stack, .role = role};
    return &g_array_index(g_array_append_val(places, place), Place, places->len - 1);
}

/* The thread is known to be at `stack`, or nowhere if that is 0, which bounds what came before. */
static void reach(Ledger *ledger, Id stack)
{
    if (ticks_were_dropped(ledger))
        post_dropped(ledger, stack, ledger->ran.missed);
    ledger->ran.missed = 0;
    if (ledger->unseen.time > 0) {
        Id common = catalog_common_stack(ledger->books->catalog, ledger->last_stack, stack);
        Place *place = place_at(ledger, common ? common : named_stack(ledger, 0, FRAME_UNSAMPLED),
                                ROLE_BLOCKED);
        add_waited(&place->unseen, ledger->unseen);
        ledger->unseen = (Waited){0};
    }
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

static void post_seen_wait(Ledger *ledger, int64_t time, Waited waited)
{
    const Look *look = &ledger->look;
    reach(ledger, look->stack);
    ledger->last_stack = look->stack;
    if (waited.waits && waited.time < look->interval) {
        Place *place = place_at(ledger, look->stack, look->role);
        add_waited(&place->own, waited);
        place->evidence += look->interval - waited.time;
    } else {
        post(ledger, look->role, time, look->stack, waited.time, waited.waits);
    }
}

static void wait_until(Ledger *ledger, int64_t time)
{
    Waited waited = {MAX(time - ledger->since, 0), !ledger->wait_counted && ledger->has_run};
    if (!ledger->has_run)
        post(ledger, ROLE_RUNNABLE, time, named_stack(ledger, 0, FRAME_UNSAMPLED), waited.time, 0);
    else if (ledger->state == ROLE_RUNNABLE)
        add_waited(&ledger->preempted, waited);
    else if (ledger->look.stack && ledger->look.finished <= time)
        post_seen_wait(ledger, time, waited);
    else
        add_waited(&ledger->unseen, waited);
    ledger->since += waited.time;
    ledger->wait_counted = true;
}

/* If the thread is thought to be running, a record was lost, and its time counts as a wait. */
void ledger_switch_in(Ledger *ledger, int64_t time, int cpu)
{
    wait_until(ledger, time);
    ledger->state = ROLE_RUNNING;
    ledger->has_run = true;
    ledger->cpu = cpu;
    ledger->look.stack = 0;
    ledger->ran.ticked = false;
}

void ledger_switch_out(Ledger *ledger, int64_t time, int cpu, bool preempted)
{
    if (ledger->state != ROLE_RUNNING)
        ledger_switch_in(ledger, time, cpu);
    run_until(ledger, time, false);
    ledger->state = preempted ? ROLE_RUNNABLE : ROLE_BLOCKED;
    ledger->wait_counted = false;
    ledger->switches++;
}

void ledger_sample(Ledger *ledger, int64_t time, int cpu, Id user_stack, Id stack)
{
    int64_t period = ledger->books->period;
    if (ledger->state != ROLE_RUNNING)
        ledger_switch_in(ledger, MAX(time - period, ledger->since), cpu);
    run_until(ledger, time, true);
    ledger->cpu = cpu;

    /* When threads take turns on a CPU the kernel hands one timer among them, so a thread's ticks
     * come unevenly. Short runs are called dropped only as far as ticks are lacking overall. */
    Ran *ran = &ledger->ran;
    ran->balance -= period;
    if (ran->balance > period / 2) {
        int64_t dropped = MIN(ran->balance, ran->unsure);
        ran->missed += dropped;
        ran->balance = MIN(ran->balance - dropped, period);
    }
    ran->unsure = 0;

    reach(ledger, user_stack);
    post_running(ledger, stack, user_stack ? user_stack : stack, ran->total, 1);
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
    ledger->usual_role = look.role;
}

/* Looks sample the short waits as ticks sample running time, so those that were not seen are
 * shared among those that were. What the evidence does not cover stays where it is known to be. */
static void settle_places(Ledger *ledger, int64_t time)
{
    Place *places = (Place *)ledger->places->data;
    int64_t evidence = 0, unseen = 0;
    for (guint i = 0; i < ledger->places->len; i++) {
        evidence += places[i].evidence;
        unseen += places[i].unseen.time;
    }
    Waited shared = {0};
    for (guint i = 0; i < ledger->places->len && evidence > 0; i++)
        add_waited(&shared, take_share(&places[i].unseen, EVIDENCE_FACTOR * evidence, unseen));

    for (guint i = 0; i < ledger->places->len; i++) {
        Place *place = &places[i];
        if (place->evidence > 0)
            add_waited(&place->own, take_share(&shared, place->evidence, evidence));
        evidence -= place->evidence;
        post(ledger, place->role, time, place->stack, place->own.time, place->own.waits);
        post(ledger, ledger->usual_role, time, place->stack, place->unseen.time,
             place->unseen.waits);
    }
    g_array_set_size(ledger->places, 0);
}

void ledger_settle(Ledger *ledger, int64_t time)
{
    settle_places(ledger, ledger->since);
    if (ledger->look.stack && ledger->look.finished <= time && time - ledger->since > LONG_WAIT_NS)
        wait_until(ledger, time);
}

void ledger_close(Ledger *ledger, int64_t time)
{
    if (ledger->state == ROLE_RUNNING)
        run_until(ledger, time, false);
    else
        wait_until(ledger, time);
    reach(ledger, 0);
    settle_places(ledger, ledger->since);
    Id unsampled = named_stack(ledger, 0, FRAME_UNSAMPLED);
    ledger->last_ran = ledger->since;
    post_running(ledger, unsampled, unsampled, ledger->ran.total, 0);
    g_clear_pointer(&ledger->places, g_array_unref);
}
