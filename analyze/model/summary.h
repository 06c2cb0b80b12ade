/* The totals of a profile, and how far they can be trusted. */
#pragma once

#include "analyze/model/profile.h"

typedef struct {
    /* Of the selection. Times are nanoseconds. */
    uint64_t samples;               /* of the main metric */
    double complete_stacks;         /* a fraction of those; 1 if there are none */
    uint64_t cut[FRAME_KIND_COUNT]; /* the other samples, by the kind of their root */
    double cpu, thread_wall;        /* summed over threads */
    Id processes, threads;

    /* Of the whole runs. */
    uint64_t lost, lost_records, throttled;
    int64_t wall;    /* from start to end of the longest run */
    int64_t charged; /* CPU time by the kernel's own accounts */
    bool finished;
} Summary;

Summary summary_of(const Profile *profile);
