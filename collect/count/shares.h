/* Each thread's share of inherited counters.
 *
 * A counter tells only the sum over a task and its descendants, but the kernel reports each
 * descendant's count as it exits. What is left belongs to the threads that made no report. */
#pragma once

#include "collect/count/counters.h"
#include "collect/count/roster.h"

typedef struct Shares Shares;

/* `event` is an index into the counters' events. */
typedef void ShareHandler(const Member *member, guint event, const Reading *reading, void *data);

/* Borrows `counters`, which must not have started, and `roster`, which it keeps current. `pid` is
 * the process of the counters' tasks. */
Shares *shares_new(const Counters *counters, Roster *roster, pid_t pid, ShareHandler *handle,
                   void *data, GError **error);
void shares_free(Shares *shares);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shares, shares_free)

/* Hands over the shares of the threads that have exited. */
void shares_collect(Shares *shares);

/* Also those of living threads, where they can be told apart, and fills in one total per event. */
void shares_finish(Shares *shares, Reading *totals);
