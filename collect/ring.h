/* One of the kernel's ring buffers, and the queue of records that have been taken out of it.
 *
 * Any thread may drain a ring, several at once, and none ever waits for another's copying. One
 * thread reads the queue. */
#pragma once

#include "collect/record.h"
#include "format/error.h"

/* The blocks that queued records are kept in, shared by all rings. Its size bounds their memory. */
typedef struct ChunkPool ChunkPool;

ChunkPool *chunk_pool_new(size_t bytes);
void chunk_pool_free(ChunkPool *pool);

typedef struct Ring Ring;

/* `page` is the ring's control page, as the kernel lays it out; the caller keeps it mapped. */
Ring *ring_new(struct perf_event_mmap_page *page, SampleLayout layout, ChunkPool *pool);
void ring_free(Ring *ring);

/* Moves records to the queue, without the unused part of their stacks. Returns false if the pool
 * ran out before the ring was empty. */
bool ring_drain(Ring *ring);

/* The first queued record, or NULL. It stays valid after ring_skip, until the next ring_peek. */
const struct perf_event_header *ring_peek(Ring *ring);
void ring_skip(Ring *ring);
