#include "collect/sample/deep.h"

#include "collect/system.h"

enum {
    SNAPSHOTS = 4,
    SNAPSHOT_MAX = 2 << 20,
    JOINT_BYTES = 2048,
    BRACKET_NS = 20 * NS_PER_MS, /* the longest time between the two snapshots */
    WATCH_NS = 200 * NS_PER_MS,  /* how long a thread is watched after a cut */
    DUTY = 8,                    /* snapshots take at most one part in this many of a CPU */
};

typedef struct {
    GByteArray *bytes;
    uint64_t address;
    int64_t began, ended;
} Snapshot;

typedef struct {
    pid_t tid;
    int64_t last_cut;
    uint64_t low, high; /* the part of its memory that has been needed */
    Snapshot snapshots[SNAPSHOTS];
    unsigned taken;
} Watched;

struct DeepStacks {
    Unwinder *unwinder;
    GHashTable *watched; /* by tid */
    IdMap ambiguous;     /* a set of joints */
    int64_t next_snapshot;
};

static void watched_free(void *data)
{
    Watched *thread = data;
    for (size_t i = 0; i < SNAPSHOTS; i++)
        g_clear_pointer(&thread->snapshots[i].bytes, g_byte_array_unref);
    g_free(thread);
}

DeepStacks *deep_stacks_new(Unwinder *unwinder)
{
    DeepStacks *deep = g_new(DeepStacks, 1);
    *deep =
        (DeepStacks){unwinder, .watched = g_hash_table_new_full(NULL, NULL, NULL, watched_free)};
    return deep;
}

void deep_stacks_free(DeepStacks *deep)
{
    g_hash_table_unref(deep->watched);
    id_map_clear(&deep->ambiguous);
    g_free(deep);
}

/* Returns whether to stop watching. */
static gboolean take_snapshot(void *tid G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    Watched *thread = data;
    Snapshot *snapshot = &thread->snapshots[thread->taken++ % SNAPSHOTS];
    if (!snapshot->bytes)
        snapshot->bytes = g_byte_array_new();
    snapshot->address = thread->low;
    snapshot->began = system_now();
    system_read_memory(thread->tid, thread->low, thread->high - thread->low, snapshot->bytes);
    snapshot->ended = system_now();
    return snapshot->ended - thread->last_cut > WATCH_NS;
}

bool deep_stacks_snapshot(DeepStacks *deep)
{
    if (g_hash_table_size(deep->watched) == 0)
        return false;
    if (system_now() >= deep->next_snapshot) {
        int64_t before = system_clock(CLOCK_THREAD_CPUTIME_ID);
        g_hash_table_foreach_remove(deep->watched, take_snapshot, NULL);
        deep->next_snapshot =
            system_now() + (system_clock(CLOCK_THREAD_CPUTIME_ID) - before) * DUTY;
    }
    return true;
}

/* `from` is the lowest address that this sample needs. */
static Watched *watch(DeepStacks *deep, pid_t tid, int64_t time, uint64_t from)
{
    Watched *thread = g_hash_table_lookup(deep->watched, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(Watched, 1);
        g_hash_table_insert(deep->watched, GINT_TO_POINTER(thread->tid = tid), thread);
    }
    thread->last_cut = time;
    if (thread->high - from > SNAPSHOT_MAX) { /* another stack, whose end is not known yet */
        thread->low = from;
        thread->high = from + SNAPSHOT_MAX;
    }
    thread->low = MIN(thread->low, from);
    return thread;
}

static bool find_bracket(const Watched *thread, int64_t time, const Snapshot **before,
                         const Snapshot **after)
{
    *before = *after = NULL;
    for (unsigned age = 1; age <= MIN(thread->taken, SNAPSHOTS) && !*before; age++) {
        const Snapshot *snapshot = &thread->snapshots[(thread->taken - age) % SNAPSHOTS];
        if (snapshot->began >= time)
            *after = snapshot;
        else if (snapshot->ended <= time)
            *before = snapshot;
    }
    return *before && *after && (*after)->ended - (*before)->began <= BRACKET_NS;
}

/* Walks with the last `withheld` bytes of the sample's copy, and all beyond, from a snapshot. */
static Walk walk_with(DeepStacks *deep, const Space *space, Cursor cursor, const Snapshot *snapshot,
                      size_t withheld, Trail *trail)
{
    *trail = (Trail){0};
    cursor.trail = trail;
    cursor.stack.size -= MIN(withheld, cursor.stack.size);
    if (snapshot)
        cursor.outer = (Memory){snapshot->bytes->data, snapshot->address, snapshot->bytes->len};
    return unwinder_walk(deep->unwinder, space, cursor);
}

Walk deep_stacks_walk(DeepStacks *deep, pid_t tid, int64_t time, const Space *space, Cursor cursor)
{
    Trail own, early, late, joined;
    Walk cut = walk_with(deep, space, cursor, NULL, 0, &own);
    /* A signal's handler may be on another stack than what it interrupted. */
    bool same_stack = own.sp - cursor.stack.address <= cursor.stack.size;
    Watched *thread = watch(deep, tid, time, same_stack ? cursor.stack.address : own.sp);
    const Snapshot *before, *after;
    if (!find_bracket(thread, time, &before, &after) || id_map_find(&deep->ambiguous, own.last))
        return cut;

    /* The joint holds at least the last frame that the copy had whole. */
    size_t joint = same_stack ? cursor.stack.address + cursor.stack.size - own.sp + JOINT_BYTES : 0;
    joint = MIN(joint, cursor.stack.size / 2);
    if (walk_with(deep, space, cursor, before, joint, &early).complete &&
        walk_with(deep, space, cursor, after, joint, &late).complete) {
        Walk walk = walk_with(deep, space, cursor, after, 0, &joined);
        if (walk.complete && early.all == joined.all && late.all == joined.all) {
            thread->high = MAX(joined.sp, thread->low) + JOINT_BYTES;
            return walk;
        }
        if (late.all == joined.all && walk_with(deep, space, cursor, before, 0, &joined).complete &&
            early.all == joined.all)
            *id_map_slot(&deep->ambiguous, own.last) = true;
    }
    return unwinder_walk(deep->unwinder, space, cursor);
}
