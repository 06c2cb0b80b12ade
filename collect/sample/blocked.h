/* Reads where a blocked thread is, without stopping, waking or signalling it.
 *
 * It takes the right to trace the thread, which a user has for the programs that rec starts. */
#pragma once

#include "collect/unwind/unwind.h"

#include <sys/types.h>

/* How long a thread has queued for a CPU in all, and how often it has got one. */
typedef struct {
    int64_t delay;
    uint64_t arrivals;
} Queueing;

/* Zeros if the thread is gone, or the kernel does not keep count. */
Queueing queueing_read(pid_t pid, pid_t tid);

typedef struct {
    Walk walk;
    int64_t copied; /* system_now() just after its stack was read */
    EventRole role; /* ROLE_LOCK if its system call waits for a lock; else ROLE_BLOCKED */
    /* Zeros for a lock, the wait for which lasts until the thread runs, as its own clock has it. */
    Queueing queueing;
} BlockedThread;

/* False if the thread is running, gone or out of reach. `buffer` is scratch space. */
bool blocked_thread_read(BlockedThread *thread, pid_t pid, pid_t tid, Unwinder *unwinder,
                         const Space *space, GByteArray *buffer);
