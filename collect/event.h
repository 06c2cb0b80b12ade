/* Events: from the names that users type to what perf_event_open takes, and its refusals. */
#pragma once

#include "format/error.h"
#include "format/rows.h"

#include <linux/perf_event.h>
#include <sys/types.h>

typedef struct {
    char *name;                  /* for reports: /name=/, or as it was typed */
    struct perf_event_attr attr; /* what to count and where; sample_period only if it was given */
    EventRole role;              /* ROLE_COUNT or ROLE_CLOCK */
    uint64_t default_period;     /* a prime that gives a sensible rate for its kind of event */
    bool follows_leader;         /* in one group with the event before it */
    bool levels_given;           /* :u or :k was typed, so it must not be narrowed to user mode */
    bool bpf;                    /* the b modifier */
    bool kernel_only;            /* it never happens in user mode */
    char *watched_symbol;        /* mem:SYMBOL; event_list_locate sets attr.bp_addr from it */
    char *cpus;                  /* for a PMU that CPUs share, the list of those that read it */
} Event;

/* An array of Event pointers that owns them. */
GPtrArray *event_list_new(void);

/* Appends the events of an -e argument. */
bool event_list_parse(GPtrArray *events, const char *text, GError **error);

/* Refuses an event that could be sampled as it was asked for, but not counted so. */
bool event_list_check_countable(const GPtrArray *events, GError **error);

/* Whether an event watches a symbol, so that it cannot be opened until the program is loaded. */
bool event_list_needs_program(const GPtrArray *events);

/* Finds each watched symbol in the files that process `pid` has mapped now. */
bool event_list_locate(GPtrArray *events, pid_t pid, GError **error);

/* Whether this user may count and sample in kernel mode. */
bool event_kernel_is_visible(void);

/* perf_event_open with close-on-exec, for an `attr` that the caller built from `event->attr`.
 * Leaves out kernel mode where the user may not see it, unless the event would then count nothing
 * or the user asked for it. On failure returns -1, with the cause and the cure in `error` and the
 * kernel's answer in errno. */
int event_open(const Event *event, struct perf_event_attr *attr, pid_t pid, int cpu, int group,
               GError **error);

/* Right after event_open has failed: whether that is only because its thread has ended since it
 * was listed. Then the error is cleared. */
bool event_task_has_ended(GError **error);

/* Whether it needs one of the PMU's counters, and so may have to wait for its turn. */
bool event_can_wait(const Event *event);

/* Whether the processor has several kinds of core. An event such as cycles then counts on one kind
 * alone, unless it is opened on each CPU. */
bool event_cores_differ(void);

/* The CPUs on which to open the event to count the whole machine, as an array of int. */
GArray *event_cpus(const Event *event);

/* Whether the event can be counted here, by this user. */
bool event_try(const Event *event, GError **error);

/* The text of --list-events, as a new string. */
char *event_catalogue(void);
