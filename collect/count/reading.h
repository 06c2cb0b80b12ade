/* What counting yields, whichever way it is done. The BPF program includes this too. */
#pragma once

#include <linux/types.h>

/* An event's count, the nanoseconds that it was meant to count, and those that it did. */
typedef struct {
    __u64 value, enabled, running;
} Reading;

/* A thread that was counted. Times are CLOCK_MONOTONIC. */
typedef struct {
    __s32 pid, tid;
    __s64 started; /* 0 if it was there before counting began */
    __s64 ended;   /* 0 while it lives */
    char name[16];
} Counted;

static inline void reading_add(Reading *sum, const Reading *more)
{
    sum->value += more->value;
    sum->enabled += more->enabled;
    sum->running += more->running;
}

static inline void reading_subtract(Reading *sum, const Reading *part)
{
    sum->value -= part->value;
    sum->enabled -= part->enabled < sum->enabled ? part->enabled : sum->enabled;
    sum->running -= part->running;
}
