/* What the BPF program and its loader agree on. */
#pragma once

#include "collect/count/reading.h"

/* Each thread has a slot, with a Counted and one Reading per event. */
enum {
    SLOT_NONE,   /* not one of ours */
    SLOT_OTHERS, /* whatever has no slot of its own */
    SLOT_FIRST,
    SLOTS = 16384,
    SUMMED_EVENTS = 32,
};

/* The program's read-only data. */
typedef struct {
    __u32 events;
    __u32 pid_namespace; /* the inode of rec's, in which it wants all ids */
    __s32 recorder;      /* rec's process */
    __u32 switch_events; /* a bit for each event that counts context switches */
    __u32 untimed;       /* the kernel tells a counter's value, and not how long it ran */
} SumsSettings;

/* Its variables, which rec maps. */
typedef struct {
    __s32 pid;         /* the process to follow; -1 for everything; 0 until it is known */
    __u32 awaits_exec; /* the next child of rec to call exec becomes `pid` */
    __u32 threads;     /* how many asked for a slot */
    __u32 failures;    /* readings or threads that were missed */
    __u32 unnoticed;   /* times that a thread left a CPU on which it was not seen to arrive */
    Counted counted[SLOTS];
} SumsState;
