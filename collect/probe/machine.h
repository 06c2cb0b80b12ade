/* What probes need to know of the processor: where a function finds its caller. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A place in a thread's life. A call is known by the place that it will return to, which neither
 * recursion nor a tail call confuses. */
typedef struct {
    uint64_t pc, sp;
} Place;

/* Whether one thread may have a breakpoint where another thread of its process has a uprobe. */
extern const bool MACHINE_MIXES_PROBES;

/* The `bp_len` of an execute breakpoint. */
extern const unsigned MACHINE_BREAKPOINT_LENGTH;

/* Adds to a sample what the next two need. They take the sample's words from its registers on. */
void machine_ask(struct perf_event_attr *attr);
Place machine_here(const uint64_t *words);

/* Where a return would lead. It holds wherever the function has no frame. */
Place machine_caller(const uint64_t *words);

/* Whether the kernel was about to single-step this stopped thread over a breakpoint. PTRACE_CONT
 * would cancel that step, and the thread's breakpoints would stay off for good. */
bool machine_is_stepping(pid_t tid);

/* The system call that a stopped thread is entering or leaving. */
typedef struct {
    int64_t number, result; /* the result is -ENOSYS on the way in */
    uint64_t arguments[6];
} SystemCall;

/* False if there is none, or if it could not be repeated. */
bool machine_system_call(pid_t tid, SystemCall *call);
void machine_set_result(pid_t tid, int64_t result);
