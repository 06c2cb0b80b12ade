/* The threads and processes of one counted run, which it keeps up to date in the experiment. */
#pragma once

#include "collect/count/reading.h"
#include "collect/record.h"
#include "collect/session.h"

typedef struct {
    Id id;
    Counted thread;
    guint family;       /* which of the tasks that events were opened on it descends from */
    bool reported;      /* the kernel has told its counts */
    Id process, parent; /* rows of its process, and of the one that started it */
} Member;

typedef struct Roster Roster;

Roster *roster_new(Session *session);

/* Threads that still live are written as ending now. */
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

/* The latest thread with this id, or NULL. */
Member *roster_find(Roster *roster, pid_t tid);

/* The member that is this thread, which is added if there is none. */
Member *roster_enter(Roster *roster, const Counted *thread);

/* Follows FORK, COMM and EXIT records, and ignores the rest. */
void roster_update(Roster *roster, const Record *record);

/* The latest thread of each id, for the caller to free. */
GList *roster_members(Roster *roster);
