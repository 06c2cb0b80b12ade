/* Rings and their merge, on rings that the test fills as the kernel would. */
#include "collect/stream.h"
#include "collect/system.h"
#include "tests/support/test.h"

#include <sys/eventfd.h>

enum {
    PAGE = 4096,
    REGISTERS = 3
};

static const SampleLayout LAYOUT = {.kernel_chain = true, .registers = REGISTERS};

typedef struct perf_event_mmap_page Page;

static Page *page_new(size_t bytes)
{
    Page *page = g_malloc0(PAGE + bytes);
    page->data_offset = PAGE;
    page->data_size = bytes;
    return page;
}

/* Writes a sample with room for `room` words of stack, of which `filled` hold its time. False if
 * the ring is full. */
static bool put_sample(Page *page, int64_t time, size_t room, size_t filled)
{
    const uint64_t head[] = {
        0,  1,  2,  (uint64_t)time, 2, PERF_CONTEXT_KERNEL, 0xbad, PERF_SAMPLE_REGS_ABI_64,
        10, 11, 12, room * 8};
    size_t count = G_N_ELEMENTS(head) + room + 1, mask = page->data_size / 8 - 1,
           at = page->data_head / 8;
    if (page->data_head + count * 8 - __atomic_load_n(&page->data_tail, __ATOMIC_ACQUIRE) >
        page->data_size)
        return false;
    uint64_t *words = (uint64_t *)((char *)page + PAGE);
    for (size_t i = 0; i < G_N_ELEMENTS(head) + filled; i++)
        words[(at + i) & mask] = i < G_N_ELEMENTS(head) ? head[i] : (uint64_t)time;
    words[(at + count - 1) & mask] = filled * 8;
    struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, (uint16_t)(count * 8)};
    memcpy(&words[at & mask], &header, sizeof header);
    __atomic_store_n(&page->data_head, page->data_head + count * 8, __ATOMIC_RELEASE);
    return true;
}

/* Each sample has the next time, and a stack whose size and words follow from it. */
static size_t filled_at(int64_t time)
{
    return (size_t)time % 100;
}

static void expect_next(const Record *record, void *data)
{
    int64_t *next = data;
    if (record->type == RECORD_RING_FULL)
        return;
    SampleBody body = record_sample(record, LAYOUT);
    assert_int_equal(record->time, (*next)++);
    assert_int_equal(body.kernel_count, 1);
    assert_int_equal(body.kernel[0], 0xbad);
    assert_int_equal(body.registers[REGISTERS - 1], 12);
    assert_int_equal(body.stack_size, filled_at(record->time) * 8);
    for (size_t i = 0; i < body.stack_size / 8; i++)
        assert_int_equal(((const int64_t *)body.stack)[i], record->time);
}

static void merges_128_rings_in_order_across_their_ends(void **state G_GNUC_UNUSED)
{
    enum {
        CPUS = 128,
        ROUNDS = 50,
        PER_ROUND = 1000
    };
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Stream) stream = stream_new();
    for (int cpu = 0; cpu < CPUS; cpu++) {
        g_ptr_array_add(pages, page_new(32 << 10));
        stream_add(stream, pages->pdata[cpu], -1, cpu, LAYOUT);
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int64_t time = 0, next = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PER_ROUND; i++, time++)
            assert_true(put_sample(pages->pdata[g_rand_int_range(random, 0, CPUS)], time, 100,
                                   filled_at(time)));
        stream_read(stream, time - 100, expect_next, &next);
        assert_int_equal(next, time - 100);
    }
    stream_read(stream, time, expect_next, &next);
    assert_int_equal(next, time);
}

static void put_when_there_is_room(Page *page, int wake, int64_t time, size_t room)
{
    int64_t deadline = system_now() + 60 * NS_PER_SECOND;
    while (!put_sample(page, time, room, filled_at(time))) {
        eventfd_write(wake, 1);
        assert_true(system_now() < deadline);
        g_usleep(50);
    }
}

static void drains_many_rings_while_the_reader_is_away(void **state G_GNUC_UNUSED)
{
    enum {
        CPUS = 128,
        SAMPLES = CPUS * 40
    };
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(g_free);
    int wakes[CPUS];
    g_autoptr(Stream) stream = stream_new();
    for (int cpu = 0; cpu < CPUS; cpu++) {
        g_ptr_array_add(pages, page_new(64 << 10));
        stream_add(stream, pages->pdata[cpu], wakes[cpu] = eventfd(0, 0), cpu, LAYOUT);
    }
    stream_start(stream);
    for (int64_t time = 0; time < SAMPLES; time++) {
        put_when_there_is_room(pages->pdata[time % CPUS], wakes[time % CPUS], time, 500);
    }
    int64_t next = 0;
    stream_read(stream, SAMPLES, expect_next, &next);
    for (int cpu = 0; cpu < CPUS; cpu++)
        close(wakes[cpu]);
    assert_int_equal(next, SAMPLES);
}

typedef struct {
    Page *page;
    Ring *ring;
    int done;
} Race;

static void *drain_again_and_again(void *data)
{
    Race *race = data;
    while (!g_atomic_int_get(&race->done)) {
        ring_drain(race->ring);
        g_thread_yield();
    }
    return NULL;
}

static void read_queue(Ring *ring, int64_t *next)
{
    for (const struct perf_event_header *header; (header = ring_peek(ring)); ring_skip(ring)) {
        Record record = record_parse(header, 0);
        expect_next(&record, next);
    }
}

static void rival_drains_neither_lose_nor_repeat(void **state G_GNUC_UNUSED)
{
    enum {
        SAMPLES = 100000
    };
    ChunkPool *pool = chunk_pool_new(4 << 20);
    g_autofree Page *page = page_new(16 << 10);
    Race race = {page, ring_new(page, LAYOUT, pool), false};
    GThread *rival = g_thread_new("rival", drain_again_and_again, &race);
    int64_t next = 0;
    for (int64_t time = 0; next < SAMPLES;) {
        while (time < SAMPLES && put_sample(page, time, 100, filled_at(time)))
            time++;
        ring_drain(race.ring);
        read_queue(race.ring, &next);
    }
    g_atomic_int_set(&race.done, true);
    g_thread_join(rival);
    assert_null(ring_peek(race.ring));
    ring_free(race.ring);
    chunk_pool_free(pool);
}

static void a_full_pool_leaves_records_in_the_ring(void **state G_GNUC_UNUSED)
{
    enum {
        SAMPLES = 4000
    };
    ChunkPool *pool = chunk_pool_new(512 << 10);
    g_autofree Page *page = page_new(4 << 20);
    Ring *ring = ring_new(page, LAYOUT, pool);
    for (int64_t time = 0; time < SAMPLES; time++)
        assert_true(put_sample(page, time, 100, filled_at(time)));
    assert_false(ring_drain(ring));
    assert_true(page->data_tail < page->data_head);

    int64_t next = 0;
    for (int i = 0; i < 10; i++) {
        read_queue(ring, &next);
        ring_drain(ring);
    }
    assert_int_equal(next, SAMPLES);
    ring_free(ring);
    chunk_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_128_rings_in_order_across_their_ends),
        cmocka_unit_test(drains_many_rings_while_the_reader_is_away),
        cmocka_unit_test(rival_drains_neither_lose_nor_repeat),
        cmocka_unit_test(a_full_pool_leaves_records_in_the_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
