#include "collect/probe/calls.h"

typedef struct Call {
    Place caller;
    struct Call *outer; /* the call that led here by a tail call */
    CallTally *tally;
    uint64_t *covered; /* the thread's total for this function */
    GList awaited;     /* its link in that queue; `data` is NULL while it is in none */
    struct {
        uint64_t value, covered;
    } at_entry[];
} Call;

struct Calls {
    size_t counters;
    GHashTable *open;    /* Place -> the innermost Call that returns there */
    GHashTable *covered; /* CallTally -> what this thread has added to its totals */
    GQueue awaited;
};

CallTally *call_tally_new(size_t counters)
{
    return g_malloc0(sizeof(CallTally) + counters * sizeof(Spread));
}

static guint place_hash(const void *key)
{
    const Place *place = key;
    return (guint)(place->pc * 31 + place->sp / 16);
}

static gboolean place_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Place)) == 0;
}

Calls *calls_new(size_t counters)
{
    Calls *calls = g_new(Calls, 1);
    *calls = (Calls){.counters = counters,
                     .open = g_hash_table_new(place_hash, place_equal),
                     .covered = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return calls;
}

/* Frees a call that is no longer in the table, and returns its outer one. */
static Call *call_free(Calls *calls, Call *call)
{
    Call *outer = call->outer;
    if (call->awaited.data)
        g_queue_unlink(&calls->awaited, &call->awaited);
    g_free(call);
    return outer;
}

static gboolean free_chain(void *key G_GNUC_UNUSED, void *chain, void *calls)
{
    while (chain)
        chain = call_free(calls, chain);
    return true;
}

void calls_forget(Calls *calls)
{
    g_hash_table_foreach_remove(calls->open, free_chain, calls);
}

void calls_free(Calls *calls)
{
    calls_forget(calls);
    g_hash_table_unref(calls->open);
    g_hash_table_unref(calls->covered);
    g_free(calls);
}

static bool chain_has(const Call *chain, const CallTally *tally)
{
    while (chain && chain->tally != tally)
        chain = chain->outer;
    return chain;
}

static Call *call_new(Calls *calls, CallTally *tally, Place caller, const uint64_t *values)
{
    uint64_t *covered = g_hash_table_lookup(calls->covered, tally);
    if (!covered)
        g_hash_table_insert(calls->covered, tally, covered = g_new0(uint64_t, calls->counters));

    Call *call = g_malloc(sizeof *call + calls->counters * sizeof *call->at_entry);
    *call = (Call){.caller = caller, .tally = tally, .covered = covered};
    for (size_t i = 0; i < calls->counters; i++) {
        call->at_entry[i].value = values[i];
        call->at_entry[i].covered = covered[i];
    }
    return call;
}

void calls_enter(Calls *calls, CallTally *tally, Reentry reentry, Place caller,
                 const uint64_t *values)
{
    Call *chain = g_hash_table_lookup(calls->open, &caller);
    bool again = chain_has(chain, tally);
    if (again && reentry == REENTRY_LOOP)
        return;

    Call *call = call_new(calls, tally, caller, values);
    g_hash_table_replace(calls->open, &call->caller, call);
    tally->calls++;
    /* Only a call that is awaited can have made a tail call. Any other was abandoned. */
    if (chain && chain->awaited.data && (!again || reentry == REENTRY_TAIL_CALL))
        call->outer = chain;
    else
        free_chain(NULL, chain, calls);
}

static void call_finish(const Calls *calls, const Call *call, const uint64_t *values)
{
    bool first = call->tally->returned++ == 0;
    for (size_t i = 0; i < calls->counters; i++) {
        Spread *spread = &call->tally->spreads[i];
        uint64_t count = values[i] - call->at_entry[i].value;
        spread->min = first ? count : MIN(spread->min, count);
        spread->max = MAX(spread->max, count);

        /* The recursive calls within this one have added their part already. */
        uint64_t covered = MAX(call->covered[i], call->at_entry[i].covered + count);
        spread->total += covered - call->covered[i];
        call->covered[i] = covered;
    }
}

void calls_return(Calls *calls, Place caller, const uint64_t *values)
{
    void *chain = NULL;
    g_hash_table_steal_extended(calls->open, &caller, NULL, &chain);
    for (Call *call = chain; call; call = call_free(calls, call))
        call_finish(calls, call, values);
}

static void await_call(void *key G_GNUC_UNUSED, void *value, void *data)
{
    Calls *calls = data;
    Call *call = value;
    if (call && !call->awaited.data) {
        call->awaited.data = call;
        g_queue_push_head_link(&calls->awaited, &call->awaited);
    }
}

void calls_await(Calls *calls, Place caller)
{
    await_call(NULL, g_hash_table_lookup(calls->open, &caller), calls);
}

void calls_await_all(Calls *calls)
{
    g_hash_table_foreach(calls->open, await_call, calls);
}

void calls_arrive(Calls *calls, Place here, const uint64_t *values)
{
    const Call *call = calls->awaited.length ? g_hash_table_lookup(calls->open, &here) : NULL;
    if (call && call->awaited.data)
        calls_return(calls, here, values);
}

size_t calls_awaited(Calls *calls, uint64_t *addresses, size_t room)
{
    size_t count = 0;
    for (GList *link = calls->awaited.head; link && count < room; link = link->next) {
        const Call *call = link->data;
        size_t i = 0;
        addresses[count] = call->caller.pc;
        while (addresses[i] != call->caller.pc)
            i++;
        count += i == count;
    }
    return count;
}
