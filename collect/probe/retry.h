/* Repeats a wait that only tracing has interrupted.
 *
 * The kernel drops an ignored signal unless its receiver is traced. Most waits then carry on by
 * themselves, but a few fail with EINTR. Repeating one begins its timeout anew, so a stream of such
 * signals would make it endless: it is ended one timeout after the first of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One for each thread, zeroed at first. */
typedef struct {
    int64_t deadline; /* while it is not 0, the thread must stop at system calls */
    int64_t result;   /* of the call when it times out */
    enum {
        RETRY_DUE,
        RETRY_WAITING,
        RETRY_INTERRUPTED, /* it is repeated only if the signal's own stop follows */
    } state;
} Retry;

/* The thread has stopped for a signal that it ignores. */
void retry_after_signal(Retry *retry, pid_t tid);

/* The thread has stopped on its way into or out of a system call. */
void retry_at_system_call(Retry *retry, pid_t tid);

/* Interrupts the wait if its time is up. */
void retry_poll(const Retry *retry, pid_t tid, int64_t now);
