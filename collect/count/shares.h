/* Each thread's share of inherited counters.
 *
 * A counter tells only the sum over a task and its descendants, but one that is tied to a CPU
 * reports each descendant's count as it exits. What is left belongs to the threads that made no
 * report. */
#pragma once

#include "collect/count/counters.h"
#include "collect/count/roster.h"

typedef struct Shares Shares;

/* Gets one reading per event. */
typedef void ShareHandler(const Member *member, const Reading *readings, void *data);

/* The `ring_bytes` for so many counters. */
size_t shares_ring_bytes(size_t counters);

/* Borrows `counters`, which must not have started, and `roster`, which it keeps current. `pid` is
 * the process of the counters' tasks. */
Shares *shares_new(const Counters *counters, Roster *roster, pid_t pid, ShareHandler *handle,
                   void *data, GError **error);
void shares_free(Shares *shares);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shares, shares_free)

/* Hands over the shares of the threads that have exited. */
void shares_collect(Shares *shares);

/* Hands over those of the other threads, where they can be told apart. `families` is what
 * counters_read gave after the last shares_collect. */
void shares_finish(Shares *shares, const Reading *families);

/* Whether several threads have exited and the kernel has reported on none, as some never do. */
bool shares_go_unreported(const Shares *shares);
