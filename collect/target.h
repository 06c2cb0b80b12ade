/* What is being recorded: a command that rec starts, a running process, or the whole machine.
 *
 * The target also owns rec's signals. It passes them to a command, and without one they end the
 * recording. Make it before any thread, so that all threads inherit its signal mask. A command
 * starts with the signal state and limits that rec itself was given. */
#pragma once

#include "collect/options.h"
#include "collect/system.h"

#include <linux/perf_event.h>

typedef struct Target Target;

Target *target_new(const Options *options, GError **error);

/* A command that is still held is killed; one that runs is left to run. */
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/* The `pid` arguments with which to open an event, as an array of pid_t: each thread of -p, -1 for
 * -a, and for a command 0, rec itself, whose events the command inherits. */
GArray *target_tasks(const Target *target);

/* Whether a thread has begun since `before` was listed. It may or may not have inherited the events
 * that were opened meanwhile, so the caller starts afresh, a few times at most. */
bool target_has_new_tasks(const Target *target, const GArray *before);
#define TARGET_ATTACH_TRIES 5

/* Sets how an event that is opened on those tasks starts and spreads. It starts at the command's
 * exec; under -p and -a it starts disabled, and the caller enables it. */
void target_aim(const Target *target, struct perf_event_attr *attr);

/* Starts `argv`, which is NULL if there is no command, and the time for --duration. It may be
 * called again once the command has exited. */
bool target_start(Target *target, char **argv, GError **error);

/* The same, but the command stops before its first instruction until it is released. It is traced
 * by the calling thread meanwhile. */
bool target_start_held(Target *target, char **argv, GError **error);
void target_release(Target *target);

/* Waits up to `timeout` nanoseconds, or without limit if that is negative, and deals with signals.
 * Returns false once the recording should end. */
bool target_wait(Target *target, int64_t timeout);

/* For a mode that traces the target. Meanwhile target_wait only wakes when a tracee changes state,
 * and target_reap, a waitpid for any thread that does not block, is the way to learn of it. */
void target_set_traced(Target *target, bool traced);
pid_t target_reap(Target *target, int *status);

/* Kills a command that has done nothing yet, and counts the target as never started. */
void target_abandon(Target *target);

/* Waits for a command that has outlived the recording. */
void target_join(Target *target);

bool target_has_started(const Target *target);

/* Whether rec was told to stop, by Ctrl-C or the like. */
bool target_was_interrupted(const Target *target);

/* The command's or -p's process id, or 0. */
pid_t target_pid(const Target *target);

/* The command's exit code, or 128 + its signal; 0 without a command. */
int target_status(const Target *target);

typedef struct {
    int64_t user, system; /* nanoseconds */
    uint64_t switches;
} TargetUsage;

/* The kernel's account of the command that exited last, and of the descendants that it waited for.
 * False if no command has exited. */
bool target_usage(const Target *target, TargetUsage *usage);
