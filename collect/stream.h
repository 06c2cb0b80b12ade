/* The records of many rings, merged in order of time.
 *
 * The reader drains the rings itself each time it reads. While it is busy or asleep, threads of the
 * stream's own drain any ring that fills, so that the kernel need not drop records. */
#pragma once

#include "collect/ring.h"

typedef struct Stream Stream;

Stream *stream_new(void);
void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* Sets up an event for a ring of `bytes`, a power of two. */
void stream_configure(struct perf_event_attr *attr, size_t bytes);

/* Maps the ring of an event, which the caller keeps open. Fails if locked memory runs out. */
bool stream_map(Stream *stream, int fd, int cpu, size_t bytes, SampleLayout layout, GError **error);

/* Adds a ring that the caller has made. `fd` becomes readable when it fills, or is -1. */
void stream_add(Stream *stream, struct perf_event_mmap_page *page, int fd, int cpu,
                SampleLayout layout);

/* Starts the draining threads, once all rings are in. */
void stream_start(Stream *stream);

typedef void RecordHandler(const Record *record, void *data);

/* Hands over every record stamped before `until`, which is system_now() or earlier.
 *
 * A record is published a moment after it is stamped, so a straggler may come in a later call. It
 * cannot be the cause of one that has been handed over: a cause is published before its effect is
 * stamped, and that was before this call began. */
void stream_read(Stream *stream, int64_t until, RecordHandler *handle, void *data);
