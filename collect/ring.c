#include "collect/ring.h"

#include "collect/system.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    RECORD_MAX = 64 * 1024,
};

typedef struct {
    GList link;
    size_t used;
    _Alignas(uint64_t) uint8_t data[CHUNK_BYTES];
} Chunk;

typedef struct {
    struct perf_event_header header;
    int64_t until;
    uint64_t trailer[3]; /* its time is 0, so it is handed over as soon as it is reached */
} FullNotice;

struct ChunkPool {
    GMutex lock;
    GQueue spare; /* last in, first out, since that one is still in the cache */
    /* Reserved at once, since mapping memory takes a lock, and a thread that is descheduled while
     * it holds one would stall every drain. */
    Chunk *reserve;
    size_t reserved, used;
};

struct Ring {
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    uint64_t size;
    SampleLayout layout;
    ChunkPool *pool;

    GMutex lock; /* of the queue and the kernel's tail */
    GQueue queue;

    Chunk *reading;
    size_t position;
};

ChunkPool *chunk_pool_new(size_t bytes)
{
    ChunkPool *pool = g_new0(ChunkPool, 1);
    g_mutex_init(&pool->lock);
    pool->reserved = bytes / CHUNK_BYTES;
    while (pool->reserved && !(pool->reserve = g_try_new(Chunk, pool->reserved)))
        pool->reserved /= 2;
    return pool;
}

void chunk_pool_free(ChunkPool *pool)
{
    for (GList *link; (link = g_queue_pop_head_link(&pool->spare));) {
        if ((uintptr_t)link->data - (uintptr_t)pool->reserve >= pool->reserved * sizeof(Chunk))
            g_free(link->data);
    }
    g_free(pool->reserve);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

/* With `needed`, even beyond the pool's size. */
static Chunk *chunk_take(ChunkPool *pool, bool needed)
{
    g_mutex_lock(&pool->lock);
    GList *link = g_queue_pop_head_link(&pool->spare);
    Chunk *chunk = link                          ? link->data
                   : pool->used < pool->reserved ? &pool->reserve[pool->used++]
                                                 : NULL;
    g_mutex_unlock(&pool->lock);
    if (!chunk && !needed)
        return NULL;

    chunk = chunk ? chunk : g_new(Chunk, 1);
    chunk->link = (GList){.data = chunk};
    chunk->used = 0;
    return chunk;
}

static void chunk_give_back(ChunkPool *pool, Chunk *chunk)
{
    g_mutex_lock(&pool->lock);
    g_queue_push_head_link(&pool->spare, &chunk->link);
    g_mutex_unlock(&pool->lock);
}

Ring *ring_new(struct perf_event_mmap_page *page, SampleLayout layout, ChunkPool *pool)
{
    Ring *ring = g_new(Ring, 1);
    *ring = (Ring){.page = page,
                   .data = (const uint8_t *)page + page->data_offset,
                   .size = page->data_size,
                   .layout = layout,
                   .pool = pool};
    g_mutex_init(&ring->lock);
    return ring;
}

void ring_free(Ring *ring)
{
    while (ring_peek(ring))
        ring_skip(ring);
    g_mutex_clear(&ring->lock);
    g_free(ring);
}

static uint64_t word_at(const Ring *ring, uint64_t position)
{
    return *(const volatile uint64_t *)(ring->data + (position & (ring->size - 1)));
}

static void copy_out(const Ring *ring, uint64_t position, void *to, size_t size)
{
    size_t offset = position & (ring->size - 1);
    size_t first = MIN(size, ring->size - offset);
    memcpy(to, ring->data + offset, first);
    memcpy((uint8_t *)to + first, ring->data, size - first);
}

/* Where in a sample its stack's size is, or 0 if it has no stack. */
static size_t stack_size_offset(const Ring *ring, uint64_t position, size_t size)
{
    enum {
        WORD = sizeof(uint64_t),
        HEAD = 4 * WORD
    };
    size_t offset = HEAD;
    if (ring->layout.kernel_chain)
        offset += WORD + WORD * (uint16_t)word_at(ring, position + offset);
    if (word_at(ring, position + offset) == PERF_SAMPLE_REGS_ABI_NONE)
        return 0;
    offset += WORD + WORD * ring->layout.registers;
    return offset + WORD + WORD < size ? offset : 0;
}

/* Appends the record at `position` and returns its size in the ring. The kernel may be overwriting
 * it if another thread has drained it meanwhile, so every size is kept within bounds. */
static size_t copy_record(const Ring *ring, uint64_t position, Chunk *chunk)
{
    struct perf_event_header *header = (struct perf_event_header *)(chunk->data + chunk->used);
    copy_out(ring, position, header, sizeof *header);
    size_t size = CLAMP(header->size & ~(size_t)7, sizeof *header, ring->size);
    bool has_stack = header->type == PERF_RECORD_SAMPLE && ring->layout.registers;
    size_t offset = has_stack ? stack_size_offset(ring, position, size) : 0;

    size_t kept = size;
    if (offset) {
        /* The record's last word says how much of the room for a stack the kernel filled. */
        size_t start = offset + sizeof(uint64_t), end = size - sizeof(uint64_t);
        uint64_t filled = word_at(ring, position + end) & ~UINT64_C(7);
        filled = MIN(filled, end - start);
        kept = start + filled;
        copy_out(ring, position, header, kept);
        *(uint64_t *)((uint8_t *)header + offset) = filled;
    } else {
        copy_out(ring, position, header, kept);
    }
    header->size = (uint16_t)kept;
    chunk->used += kept;
    return size;
}

/* Queues the records from `tail` to `end`, unless another thread was quicker. */
static void publish(Ring *ring, Chunk *chunk, uint64_t tail, uint64_t end, size_t largest)
{
    g_mutex_lock(&ring->lock);
    bool first = ring->page->data_tail == tail;
    if (first) {
        uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        __atomic_store_n(&ring->page->data_tail, end, __ATOMIC_RELEASE);
        if (ring->layout.registers && head - tail + largest >= ring->size) {
            FullNotice notice = {{RECORD_RING_FULL, 0, sizeof notice}, system_now(), {0}};
            memcpy(chunk->data + chunk->used, &notice, sizeof notice);
            chunk->used += sizeof notice;
        }
        g_queue_push_tail_link(&ring->queue, &chunk->link);
    }
    g_mutex_unlock(&ring->lock);
    if (!first)
        chunk_give_back(ring->pool, chunk);
}

static bool queue_is_empty(Ring *ring)
{
    g_mutex_lock(&ring->lock);
    bool empty = g_queue_is_empty(&ring->queue);
    g_mutex_unlock(&ring->lock);
    return empty;
}

bool ring_drain(Ring *ring)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail;
         (tail = __atomic_load_n(&ring->page->data_tail, __ATOMIC_ACQUIRE)) < head;) {
        /* An empty queue always gets a chunk, or the reader could not learn this ring's time. */
        Chunk *chunk = chunk_take(ring->pool, queue_is_empty(ring));
        if (!chunk)
            return false;
        uint64_t end = tail;
        size_t largest = 0;
        while (end < head && chunk->used + RECORD_MAX + sizeof(FullNotice) <= CHUNK_BYTES) {
            size_t size = copy_record(ring, end, chunk);
            largest = MAX(largest, size);
            end += size;
        }
        publish(ring, chunk, tail, end, largest);
    }
    return true;
}

const struct perf_event_header *ring_peek(Ring *ring)
{
    if (!ring->reading || ring->position == ring->reading->used) {
        if (ring->reading)
            chunk_give_back(ring->pool, ring->reading);
        g_mutex_lock(&ring->lock);
        GList *link = g_queue_pop_head_link(&ring->queue);
        g_mutex_unlock(&ring->lock);
        ring->reading = link ? link->data : NULL;
        ring->position = 0;
    }
    return ring->reading ? (const struct perf_event_header *)(ring->reading->data + ring->position)
                         : NULL;
}

void ring_skip(Ring *ring)
{
    size_t size = ring_peek(ring)->size;
    ring->position += size;
}
