/* The processes and threads that are being recorded, followed through fork, exec and exit.
 *
 * One that was never announced, because it is older than the recording or its record was lost, is
 * read from /proc when it is first asked for. Times are the experiment's. */
#pragma once

#include "collect/sample/blocked.h"
#include "collect/sample/jit.h"
#include "collect/sample/ledger.h"
#include "collect/sample/loader.h"
#include "collect/sample/survey.h"

enum {
    TASK_NAME_SIZE = 16
};

typedef struct {
    Id id; /* of its current program */
    pid_t pid, parent;
    Id family, parent_family; /* the first id of each, which tells a reused pid */
    int64_t started;
    GQueue threads;
    Space space;
    Survey survey;
    Jit *jit;
    bool stale;   /* records were lost, so the space may lack mappings */
    bool in_exec; /* it has not reached its new program's first instruction */
    int64_t cpu_time, children_cpu_time;
} Process;

typedef struct {
    pid_t tid;
    Process *process;
    GList link; /* in its process */
    char name[TASK_NAME_SIZE];
    ThreadRow row;
    Ledger ledger;
    bool exiting;
    bool listed;       /* by the lookout */
    Queueing queueing; /* at its last look */
} Thread;

typedef struct Tasks Tasks;

/* Called as each thread ends, with its ledger closed. */
typedef void ThreadFarewell(const Thread *thread, void *data);

/* `started` is the experiment's time 0, in nanoseconds since 1970. */
Tasks *tasks_new(Books *books, int64_t started, ThreadFarewell *farewell, void *data);
void tasks_free(Tasks *tasks);

/* NULL if the thread is not known. */
Thread *tasks_find(Tasks *tasks, pid_t tid);

/* If the thread is not known it begins now, in `state`. */
Thread *tasks_get(Tasks *tasks, pid_t pid, pid_t tid, EventRole state, int64_t time);

void tasks_fork(Tasks *tasks, Thread *parent, pid_t pid, pid_t tid, int64_t time);
Thread *tasks_exec(Tasks *tasks, pid_t pid, const char *name, int64_t time);
void tasks_rename(Tasks *tasks, Thread *thread, const char *name);
void tasks_end(Tasks *tasks, Thread *thread, int64_t time);
void tasks_map(Tasks *tasks, Process *process, const MappedCode *code);

/* An orphan's time is charged to the process that has adopted it. */
void tasks_set_parent(Tasks *tasks, Process *process, pid_t parent);

/* Records were lost: each address space is read from /proc before its next use. */
void tasks_doubt(Tasks *tasks);
const Space *tasks_space(Tasks *tasks, Process *process);

/* Reads the memory segments of a process, if one is due for it. */
void tasks_survey(Tasks *tasks, int64_t time);

/* Writes what can be written by now. */
void tasks_settle(Tasks *tasks, int64_t time);

typedef struct {
    int64_t all;
    int64_t own;      /* of the given process */
    int64_t children; /* of those that ended before their parents did, from it down */
} CpuTimes;

/* The process whose times tasks_finish tells apart. */
void tasks_follow(Tasks *tasks, pid_t pid);

/* Ends every thread. */
CpuTimes tasks_finish(Tasks *tasks, int64_t time);
