/* Turns a sample into stacks of the catalog: the program's frames, and the kernel's below them. */
#pragma once

#include "collect/record.h"
#include "collect/sample/tasks.h"
#include "collect/unwind/unwind.h"

typedef struct Stacker Stacker;

Stacker *stacker_new(Books *books, Tasks *tasks, Unwinder *unwinder);
void stacker_free(Stacker *stacker);

typedef struct {
    Id user; /* 0 if the thread is the kernel's, or is changing programs */
    Id whole;
    bool complete;
} SampleStacks;

/* `time` is by system_now(). */
SampleStacks stacker_stack(Stacker *stacker, Thread *thread, int64_t time, const SampleBody *body);

/* As deep_stacks_snapshot. */
bool stacker_snapshot(Stacker *stacker);

/* Names the kernel's frames that are new since the last call. */
void stacker_name_kernel_frames(Stacker *stacker);
