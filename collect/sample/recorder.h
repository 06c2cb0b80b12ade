/* Turns the kernel's records, in order of time, into the rows of an experiment.
 *
 * It opens no event, so tests can feed it records of their own making. */
#pragma once

#include "collect/sample/lookout.h"
#include "collect/sample/stacker.h"

typedef struct {
    Writer *writer;
    int64_t epoch;   /* system_now() at the experiment's time 0 */
    int64_t started; /* the same moment, since 1970 */
    int64_t period;  /* of the clock, in nanoseconds */
    SampleLayout layout;
    bool whole_machine;
    size_t memory;
} RecorderSetup;

/* An event that is sampled beside the clock. */
typedef struct {
    EventRow row;
    Id id;
    uint64_t sampled; /* the weight of its samples so far */
} SampledEvent;

typedef enum {
    CHANNEL_CLOCK,
    CHANNEL_TASKS,  /* switches, mappings, forks and so on */
    CHANNEL_EVENTS, /* this plus N is the Nth sampled event */
} Channel;

typedef struct {
    uint64_t samples, complete;
    uint64_t lost[LOSS_THROTTLED + 1]; /* by LossKind */
    uint64_t threads, switches;        /* of the threads that have ended */
} RecorderCounts;

typedef struct {
    RecorderSetup setup;
    Books books;
    Tasks *tasks;
    Unwinder *unwinder;
    Stacker *stacker;
    Lookout *lookout;
    GArray *events; /* of SampledEvent */
    IdMap channels; /* Channel + 1, by the kernel's id of an event */
    Id switch_counter;
    GArray *running;      /* the tid on each CPU, for the whole machine */
    bool unreported_loss; /* a ring was full, and the kernel has not said what that cost */
    RecorderCounts counts;
} Recorder;

Recorder *recorder_new(const RecorderSetup *setup);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Returns the event's channel. All are added before the first record. */
Channel recorder_add_event(Recorder *recorder, const char *name, EventRole role, uint64_t period);

/* Tells what the records of one of the kernel's events are. */
void recorder_connect(Recorder *recorder, uint64_t event, Channel channel);

/* Begins a thread that is older than the recording. */
void recorder_adopt(Recorder *recorder, pid_t pid, pid_t tid, int64_t now);

/* A RecordHandler. */
void recorder_handle(const Record *record, void *recorder);

/* Writes what can be written by now, ahead of a commit. */
void recorder_settle(Recorder *recorder, int64_t now);

/* Ends every thread. */
CpuTimes recorder_finish(Recorder *recorder, int64_t now);
