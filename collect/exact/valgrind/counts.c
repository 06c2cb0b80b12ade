#include "collect/exact/valgrind/tool.h"

enum {
    NAME_SIZE = 16,
    MIN_CAPACITY = 1 << 16,
    REPORT_INTERVAL_MS = 500,
    SITES_PER_MS = 100, /* a report reads every site, so a large program makes fewer */
};

typedef struct {
    Int tid; /* the kernel's; 0 while Valgrind's slot is unused */
    UInt capacity;
    ULong *counters;
} Thread;

/* A site whose counter has moved. */
typedef struct {
    const Site *site;
    ULong count;
} Hit;

/* A counter that stands for the rest of a run, from an instruction that has faulted. */
typedef struct {
    Addr address;
    UInt counter;
} Remainder;

static struct {
    UInt counter_count, reported_ms;
    XArray *sites, *remainders;
    Thread *threads; /* by ThreadId */
} counts;

ULong *counters_new(UWord count)
{
    ULong *counters = VG_(am_shadow_alloc)(count * sizeof(ULong));
    if (!counters)
        VG_(out_of_memory_NORETURN)("counters", count * sizeof(ULong));
    return counters;
}

void counts_init(void)
{
    counts.sites = ARRAY_NEW(Site);
    counts.remainders = ARRAY_NEW(Remainder);
    counts.threads = VG_(calloc)("threads", VG_N_THREADS, sizeof(Thread));
}

UInt counts_new_counter(void)
{
    return counts.counter_count++;
}

void counts_add_site(const Site *site)
{
    VG_(addToXA)(counts.sites, site);
}

static void thread_clear(Thread *thread)
{
    if (thread->counters)
        VG_(am_munmap_valgrind)((Addr)thread->counters, thread->capacity * sizeof(ULong));
    *thread = (Thread){0};
}

static void thread_grow(Thread *thread)
{
    Thread grown = {.tid = thread->tid, .capacity = MIN_CAPACITY};
    while (grown.capacity < counts.counter_count)
        grown.capacity *= 2;
    grown.counters = counters_new(grown.capacity);
    for (UInt i = 0; i < thread->capacity; i++)
        if (thread->counters[i])
            grown.counters[i] = thread->counters[i];
    thread_clear(thread);
    *thread = grown;
}

static void thread_announce(const Thread *thread)
{
    HChar path[64], name[NAME_SIZE + 1] = "";
    VG_(sprintf)(path, "/proc/self/task/%d/comm", thread->tid);
    Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
    if (fd >= 0) {
        Int length = VG_(read)(fd, name, NAME_SIZE);
        name[length > 0 ? length - 1 : 0] = '\0';
        VG_(close)(fd);
    }
    channel_begin(WIRE_THREAD, name)->tid = thread->tid;
    channel_send();
}

void counts_enter_thread(ThreadId tid)
{
    Thread *thread = &counts.threads[tid];
    if (!thread->tid) {
        thread->tid = VG_(gettid)();
        thread_announce(thread);
        memory_add_stack(tid);
    }
    if (thread->capacity < counts.counter_count)
        thread_grow(thread);
    VG_(set_shadow_regs_area)(tid, 1, 0, sizeof(Addr), (const UChar *)&thread->counters);
}

static Site site_at(Word index)
{
    return *(Site *)VG_(indexXA)(counts.sites, index);
}

/* Any run that the thread has made through the address will do, as they go on alike. */
static UInt remainder_counter(const Thread *thread, Addr address)
{
    for (Word i = 0; i < VG_(sizeXA)(counts.remainders); i++) {
        const Remainder *known = VG_(indexXA)(counts.remainders, i);
        if (known->address == address)
            return known->counter;
    }
    Remainder remainder = {address, counts_new_counter()};
    Word end = VG_(sizeXA)(counts.sites), first = end - 1;
    for (; first >= 0; first--) {
        Site site = site_at(first);
        if (site.address == address && site.events & 1 << WIRE_EXECUTED &&
            site.counter < thread->capacity && thread->counters[site.counter])
            break;
    }
    for (Word i = first; i >= 0 && i < end && site_at(i).counter == site_at(first).counter; i++) {
        Site site = site_at(i);
        site.counter = remainder.counter;
        counts_add_site(&site);
    }
    VG_(addToXA)(counts.remainders, &remainder);
    return remainder.counter;
}

/* Counters wrap around, so one that has gone below zero takes away. */
void counts_undo_from(ThreadId tid, Addr address)
{
    Thread *thread = &counts.threads[tid];
    UInt counter = remainder_counter(thread, address);
    if (thread->capacity < counts.counter_count)
        thread_grow(thread);
    thread->counters[counter]--;
}

static Int hit_compare(const void *a, const void *b)
{
    Addr left = ((const Hit *)a)->site->address, right = ((const Hit *)b)->site->address;
    return (left > right) - (left < right);
}

/* Takes the thread's counts, in the order of their addresses. */
static XArray *thread_take_hits(Thread *thread)
{
    XArray *hits = ARRAY_NEW(Hit);
    Site *sites;
    Word count;
    VG_(getContentsXA_UNSAFE)(counts.sites, (void **)&sites, &count);
    for (const Site *site = sites; site < sites + count; site++)
        if (site->counter < thread->capacity && thread->counters[site->counter])
            VG_(addToXA)(hits, &(Hit){site, thread->counters[site->counter]});
    for (Word i = 0; i < VG_(sizeXA)(hits); i++)
        thread->counters[((Hit *)VG_(indexXA)(hits, i))->site->counter] = 0;
    VG_(setCmpFnXA)(hits, hit_compare);
    VG_(sortXA)(hits);
    return hits;
}

static void add_hit(WireCount *total, const Hit *hit)
{
    const Site *site = hit->site;
    for (int event = 0; event < WIRE_EVENTS; event++) {
        if (!(site->events & 1 << event))
            continue;
        total->counts[event] += hit->count;
        if (event == WIRE_EXECUTED)
            pages_refer(site->address, hit->count);
        else if (event != WIRE_TAKEN && site->operand)
            pages_refer(site->operand, hit->count);
    }
    if (site->events & SITE_NOT_TAKEN)
        total->counts[WIRE_TAKEN] -= hit->count;
}

static WireCount count_new(const Site *site)
{
    WireCount count = {.address = site->address};
    if (site->length <= sizeof count.code &&
        (site->code || VG_(am_is_valid_for_client)(site->address, site->length, VKI_PROT_READ))) {
        count.length = site->length;
        VG_(memcpy)
        (count.code, site->code ? site->code : (const UChar *)site->address, site->length);
    }
    return count;
}

/* Sends as many hits as lie in one mapping and fit in one message, and returns the next. */
static const Hit *send_hits(const Thread *thread, const Hit *hit, const Hit *end)
{
    const NSegment gone = {.start = hit->site->address, .end = hit->site->address, .fnIdx = -1};
    const NSegment *segment = VG_(am_find_nsegment)(hit->site->address);
    WireMessage *message = channel_begin_mapping(WIRE_CODE, segment ? segment : &gone);
    message->tid = thread->tid;

    while (hit < end && hit->site->address < message->mapping.end &&
           message->count < WIRE_COUNTS_MAX) {
        WireCount *total = &message->counts[message->count++];
        *total = count_new(hit->site);
        for (; hit < end && hit->site->address == total->address; hit++)
            add_hit(total, hit);
    }
    channel_send();
    return hit;
}

static void thread_report(Thread *thread)
{
    if (!thread->tid)
        return;
    XArray *hits = thread_take_hits(thread);
    Hit *first;
    Word count;
    VG_(getContentsXA_UNSAFE)(hits, (void **)&first, &count);
    for (const Hit *hit = first; hit < first + count;)
        hit = send_hits(thread, hit, first + count);
    VG_(deleteXA)(hits);
    thread_announce(thread);
}

void counts_end_thread(ThreadId tid)
{
    thread_report(&counts.threads[tid]);
    thread_clear(&counts.threads[tid]);
}

void counts_report(void)
{
    /* Other code may be about to take these addresses. */
    VG_(dropTailXA)(counts.remainders, VG_(sizeXA)(counts.remainders));
    for (ThreadId tid = 0; tid < VG_N_THREADS; tid++)
        thread_report(&counts.threads[tid]);
    counts.reported_ms = VG_(read_millisecond_timer)();
}

void counts_report_if_due(void)
{
    Word interval = VG_MAX(REPORT_INTERVAL_MS, VG_(sizeXA)(counts.sites) / SITES_PER_MS);
    if (VG_(read_millisecond_timer)() - counts.reported_ms >= interval)
        counts_report();
}

void counts_reset(void)
{
    for (ThreadId tid = 0; tid < VG_N_THREADS; tid++)
        thread_clear(&counts.threads[tid]);
}
