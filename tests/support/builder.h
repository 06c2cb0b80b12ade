/* Writes an experiment from a few lines of a test, without recording anything.
 *
 * It begins with one run, one thread and the four events of a thread's states. Stacks are written
 * "main;work;leaf". A name may end in @OBJECT (the default is /no/such/prog, which is gone) and
 * then in +OFFSET; <Unknown>, <Kernel>, <Unsampled> and <Truncated-stack> are those frames. For
 * anything else, add rows to `writer`. */
#pragma once

#include "format/writer.h"

enum {
    BUILDER_RUNNING = 1, /* the ids of the first events */
    BUILDER_RUNNABLE,
    BUILDER_BLOCKED,
    BUILDER_LOCK,
    BUILDER_PERIOD = 1000000,
};

typedef struct {
    Writer *writer;
    RunRow run; /* written again at the end */
    Id thread;  /* of the rows to come */
    uint16_t cpu;
    int64_t now; /* each row moves it on, by its weight if that is a time */
    GHashTable *ids;
} Builder;

Builder *builder_new(const char *path);

/* Closes the file and frees the builder. */
void builder_finish(Builder *builder);

/* Starts a process with one thread, which becomes the current one. */
Id builder_process(Builder *builder, int32_t pid, const char *name);

Id builder_event(Builder *builder, const char *name, uint64_t period, double scale);
Id builder_stack(Builder *builder, const char *stack);

/* Samples of CPU time, a millisecond each. */
void builder_run(Builder *builder, const char *stack, int milliseconds);

/* One row of any event. */
void builder_add(Builder *builder, Id event, const char *stack, int64_t weight);

void builder_mark(Builder *builder, const char *label);
