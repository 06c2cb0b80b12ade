#include "collect/sample/deep.h"

#include "collect/system.h"

enum {
    SNAPSHOTS = 8,
    WITNESSES = 6, /* how many of them must have been heard */
    SNAPSHOT_MAX = 2 << 20,
    JOINT_BYTES = 2048,
    BRACKET_NS = 20 * NS_PER_MS, /* the longest time between the two snapshots */
    WATCH_NS = 2000 * NS_PER_MS, /* how long a thread is watched after a cut */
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
    IdMap fickle;        /* the set of frames beyond which callers come and go between snapshots */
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
    id_map_clear(&deep->fickle);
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

static const Snapshot *snapshot_at(const Watched *thread, unsigned age)
{
    return &thread->snapshots[(thread->taken - 1 - age) % SNAPSHOTS];
}

static bool find_bracket(const Watched *thread, int64_t time, unsigned *before, unsigned *after)
{
    *after = SNAPSHOTS;
    for (*before = 0; *before < MIN(thread->taken, SNAPSHOTS); ++*before) {
        const Snapshot *snapshot = snapshot_at(thread, *before);
        if (snapshot->began >= time)
            *after = *before;
        else if (snapshot->ended <= time)
            return *after < SNAPSHOTS &&
                   snapshot_at(thread, *after)->ended - snapshot->began <= BRACKET_NS;
    }
    return false;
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

/* What the snapshots say of a sample's callers. */
typedef struct {
    uint64_t trails[SNAPSHOTS]; /* by age; 0 if it does not hold the joint, or lead to the start */
    unsigned spells;            /* runs of snapshots that do */
    unsigned changes;           /* of callers, among those */
} Testimony;

static uint64_t digest_frames(Walk walk)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < walk.count; i++)
        digest = digest * UINT64_C(0x100000001b3) + walk.frames[i];
    return digest;
}

/* A snapshot with other bytes where the sample's copy ends is of other calls, whoever made them. */
static bool holds_joint(const Snapshot *snapshot, const Memory *copy, size_t joint)
{
    size_t size = MIN(joint, JOINT_BYTES);
    uint64_t offset = copy->address + copy->size - joint - snapshot->address;
    return size == 0 ||
           (offset < snapshot->bytes->len && size <= snapshot->bytes->len - offset &&
            memcmp(snapshot->bytes->data + offset, copy->bytes + copy->size - joint, size) == 0);
}

static Testimony hear(DeepStacks *deep, const Watched *thread, const Space *space, Cursor cursor,
                      size_t joint)
{
    Testimony testimony = {0};
    uint64_t last = 0;
    for (unsigned age = 0; age < MIN(thread->taken, SNAPSHOTS); age++) {
        Trail trail;
        const Snapshot *snapshot = snapshot_at(thread, age);
        if (!holds_joint(snapshot, &cursor.stack, joint))
            continue;
        Walk walk = walk_with(deep, space, cursor, snapshot, joint, &trail);
        if (!walk.complete)
            continue;
        uint64_t frames = digest_frames(walk);
        testimony.trails[age] = trail.all;
        testimony.changes += testimony.spells && frames != last;
        testimony.spells += age == 0 || !testimony.trails[age - 1];
        last = frames;
    }
    return testimony;
}

Walk deep_stacks_walk(DeepStacks *deep, pid_t tid, int64_t time, const Space *space, Cursor cursor)
{
    Trail own, joined;
    Walk cut = walk_with(deep, space, cursor, NULL, 0, &own);
    Id outermost = cut.frames[cut.count - 2];
    if (id_map_find(&deep->fickle, outermost))
        return cut;
    /* A signal's handler may be on another stack than what it interrupted. */
    bool same_stack = own.sp - cursor.stack.address <= cursor.stack.size;
    Watched *thread = watch(deep, tid, time, same_stack ? cursor.stack.address : own.sp);
    unsigned before, after;
    if (!find_bracket(thread, time, &before, &after))
        return cut;

    /* The joint holds at least the last frame that the copy had whole. */
    size_t joint = same_stack ? cursor.stack.address + cursor.stack.size - own.sp + JOINT_BYTES : 0;
    Testimony said = hear(deep, thread, space, cursor, MIN(joint, cursor.stack.size / 2));
    if (said.changes > 1)
        *id_map_slot(&deep->fickle, outermost) = true;
    if (said.changes == 0 && said.trails[after]) {
        Walk walk = walk_with(deep, space, cursor, snapshot_at(thread, after), 0, &joined);
        if (walk.complete && said.trails[before] == joined.all &&
            said.trails[after] == joined.all) {
            thread->high = MAX(joined.sp, thread->low) + JOINT_BYTES;
            if (thread->taken >= WITNESSES && said.spells == 1)
                return walk;
        }
    }
    return unwinder_walk(deep->unwinder, space, cursor);
}
