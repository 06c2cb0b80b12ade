#include "collect/stream.h"

#include "collect/priority.h"
#include "collect/system.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

enum {
    QUEUE_BYTES = 256 << 20,
    LARGE_RING = 16 << 20,
    RINGS_PER_DRAINER = 16,
    /* Among hundreds of busy threads an ordinary user's thread gets too small a share of a CPU, and
     * waits long after using it. Each wakeup goes to a thread that is still asleep. */
    THREADS_PER_DRAINER = 16,
    SPARE_THREADS = 16, /* in all: they count against the limit that the target has too */
};

typedef struct {
    Ring *ring;
    int fd, cpu;
    void *mapping;
    size_t mapped;
    int64_t time; /* of its first queued record */
} Source;

typedef struct {
    int wakeups; /* an epoll set, whose data are rings, or NULL for the order to stop */
    GThread *threads[THREADS_PER_DRAINER];
} Drainer;

struct Stream {
    ChunkPool *pool;
    GArray *sources;
    GPtrArray *drainers;
    GPtrArray *heap; /* of Source, earliest first */
    int stop;
};

Stream *stream_new(void)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){
        .pool = chunk_pool_new(QUEUE_BYTES),
        .sources = g_array_new(false, false, sizeof(Source)),
        .drainers = g_ptr_array_new(),
        .heap = g_ptr_array_new(),
        .stop = eventfd(0, EFD_CLOEXEC),
    };
    return stream;
}

void stream_free(Stream *stream)
{
    eventfd_write(stream->stop, 1);
    g_ptr_array_unref(stream->drainers);
    for (guint i = 0; i < stream->sources->len; i++) {
        Source *source = &g_array_index(stream->sources, Source, i);
        ring_free(source->ring);
        if (source->mapping)
            munmap(source->mapping, source->mapped);
    }
    if (stream->stop >= 0)
        close(stream->stop);
    g_ptr_array_unref(stream->heap);
    g_array_unref(stream->sources);
    chunk_pool_free(stream->pool);
    g_free(stream);
}

void stream_configure(struct perf_event_attr *attr, size_t bytes)
{
    record_configure(attr);
    attr->watermark = true;
    /* Each wakeup interrupts the target. A small ring needs it early, to leave time for a thread
     * without privilege to get a CPU. */
    attr->wakeup_watermark = (uint32_t)(bytes / (bytes >= LARGE_RING ? 2 : 4));
}

void stream_add(Stream *stream, struct perf_event_mmap_page *page, int fd, int cpu,
                SampleLayout layout)
{
    Source source = {.ring = ring_new(page, layout, stream->pool), .fd = fd, .cpu = cpu};
    g_array_append_val(stream->sources, source);
}

bool stream_map(Stream *stream, int fd, int cpu, size_t bytes, SampleLayout layout, GError **error)
{
    size_t mapped = bytes + (size_t)getpagesize();
    void *mapping = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED)
        return error_fail(error,
                          "cannot lock %zu KB for the kernel's records: %s. Raise 'ulimit -l' or "
                          "kernel.perf_event_mlock_kb, or end this user's other recordings",
                          mapped / 1024, g_strerror(errno));
    stream_add(stream, mapping, fd, cpu, layout);
    Source *source = &g_array_index(stream->sources, Source, stream->sources->len - 1);
    source->mapping = mapping;
    source->mapped = mapped;
    return true;
}

static void *drain_until_stopped(void *data)
{
    const Drainer *drainer = data;
    priority_raise(PRIORITY_URGENT);
    for (;;) {
        struct epoll_event events[RINGS_PER_DRAINER];
        int count = epoll_wait(drainer->wakeups, events, RINGS_PER_DRAINER, -1);
        for (int i = 0; i < count; i++) {
            if (!events[i].data.ptr)
                return NULL;
            ring_drain(events[i].data.ptr);
        }
    }
}

static void drainer_free(void *data)
{
    Drainer *drainer = data;
    for (int i = 0; i < THREADS_PER_DRAINER; i++)
        g_clear_pointer(&drainer->threads[i], g_thread_join);
    if (drainer->wakeups >= 0)
        close(drainer->wakeups);
    g_free(drainer);
}

/* A ring is watched on the edge, because one whose task has gone reports that for ever. */
static bool drainer_watch(Drainer *drainer, int fd, Ring *ring)
{
    struct epoll_event event = {ring ? EPOLLIN | EPOLLET : EPOLLIN, {.ptr = ring}};
    return epoll_ctl(drainer->wakeups, EPOLL_CTL_ADD, fd, &event) == 0;
}

void stream_start(Stream *stream)
{
    GArray *sources = stream->sources;
    g_ptr_array_set_free_func(stream->drainers, drainer_free);
    guint threads =
        MIN(1 + SPARE_THREADS / (sources->len / RINGS_PER_DRAINER + 1), THREADS_PER_DRAINER);
    for (guint first = 0; first < sources->len; first += RINGS_PER_DRAINER) {
        Drainer *drainer = g_new(Drainer, 1);
        *drainer = (Drainer){.wakeups = epoll_create1(EPOLL_CLOEXEC)};
        g_ptr_array_add(stream->drainers, drainer);
        for (guint i = first; i < MIN(first + RINGS_PER_DRAINER, sources->len); i++)
            drainer_watch(drainer, g_array_index(sources, Source, i).fd,
                          g_array_index(sources, Source, i).ring);
        /* Short of descriptors or threads, the reader alone drains these rings. */
        bool stoppable = drainer_watch(drainer, stream->stop, NULL);
        for (guint i = 0; stoppable && i < threads; i++)
            drainer->threads[i] = g_thread_try_new("rec-drain", drain_until_stopped, drainer, NULL);
    }
}

/* Finds a source's next record. The ring is drained again before it is called empty, because the
 * last drain may have stopped for lack of memory. */
static bool source_advance(Source *source, int64_t until)
{
    const struct perf_event_header *header = ring_peek(source->ring);
    if (!header) {
        ring_drain(source->ring);
        header = ring_peek(source->ring);
    }
    source->time = header ? record_time(header) : INT64_MAX;
    return source->time < until;
}

static void sift_down(GPtrArray *heap, guint index)
{
    Source **sources = (Source **)heap->pdata;
    for (guint child; (child = 2 * index + 1) < heap->len; index = child) {
        child += child + 1 < heap->len && sources[child + 1]->time < sources[child]->time;
        Source *parent = sources[index];
        if (parent->time <= sources[child]->time)
            return;
        sources[index] = sources[child];
        sources[child] = parent;
    }
}

void stream_read(Stream *stream, int64_t until, RecordHandler *handle, void *data)
{
    GPtrArray *heap = stream->heap;
    for (guint i = 0; i < stream->sources->len; i++) {
        Source *source = &g_array_index(stream->sources, Source, i);
        if (source_advance(source, until))
            g_ptr_array_add(heap, source);
    }
    for (guint i = heap->len / 2; i-- > 0;)
        sift_down(heap, i);

    while (heap->len) {
        Source *source = heap->pdata[0];
        Record record = record_parse(ring_peek(source->ring), source->cpu);
        handle(&record, data);
        ring_skip(source->ring);
        if (!source_advance(source, until))
            g_ptr_array_remove_index_fast(heap, 0);
        sift_down(heap, 0);
    }
}
