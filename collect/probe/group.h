/* One thread's counters, and the probes that read them, as one perf group with a ring of its own.
 *
 * A group that is bound to a thread follows it from CPU to CPU, which inherited events do not. A
 * probe records all the counters in the kernel, at one instant, and the thread runs on. Everything
 * here is a file descriptor, so none of it can outlive rec. */
#pragma once

#include "collect/probe/probe_set.h"
#include "collect/ring.h"

/* What all groups share. */
typedef struct {
    GPtrArray *events; /* of Event: the counters */
    ChunkPool *chunks;
    GThreadPool *closer; /* of uprobes, for which the kernel takes tens of milliseconds */
    size_t ring_bytes;   /* that may still be locked in memory */
    int uprobe_type;     /* 0 if uprobes cannot be had */
    unsigned uprobes;    /* opened so far */
    uint64_t lost;       /* records */
    bool multiplexed;    /* some group had to share the PMU, and was blind meanwhile */
    bool starved;        /* some return address had to wait for a breakpoint */
} Supplies;

void supplies_init(Supplies *supplies, GPtrArray *events);
void supplies_clear(Supplies *supplies);

typedef struct {
    bool follows_gap; /* records were lost before it */
    uint64_t id;      /* the probe's, as in Trap */
    Place here, caller;
    const uint64_t *values; /* by counter, if the group counts; valid until the next hit */
} Hit;

typedef struct Group Group;

/* Without `counts` it has no counters. Its ring is a single page then, and also when locked
 * memory runs short. */
Group *group_new(Supplies *supplies, pid_t tid, bool counts, GError **error);
void group_free(Group *group);

/* How many hits the ring can hold. */
size_t group_capacity(const Group *group);

/* Takes the hits so far out of the ring, for group_next. */
void group_drain(Group *group);
bool group_next(Group *group, Hit *hit);

/* A uprobe or an execute breakpoint in a group. */
typedef struct {
    Group *group; /* NULL while it is closed */
    int fd;
    uint64_t id; /* outlasts it, for its last hits */
    bool is_uprobe, stops;
} Trap;

/* A uprobe needs privilege and a spot with an image; failing that, it takes a breakpoint. With
 * `prefer_breakpoint` the order is reversed. The trap records every `period`th hit. */
bool trap_open(Trap *trap, Group *group, const Spot *spot, uint64_t period, bool prefer_breakpoint,
               GError **error);

/* A trap that records nothing, and is hit after each `nanoseconds` that the thread runs. */
bool trap_open_timer(Trap *trap, Group *group, uint64_t nanoseconds);

void trap_close(Trap *trap);

/* Sets whether a recorded hit also stops the thread, with a SIGSTOP that its tracer swallows. */
void trap_set_stopping(Trap *trap, bool stops);

/* Whether trap_open failed because every breakpoint slot is taken. */
#define TRAP_ERROR_NO_SLOT g_quark_from_static_string("recana-no-slot")
