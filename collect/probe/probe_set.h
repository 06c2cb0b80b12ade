/* The functions that --probe names, and where they lie in each process. */
#pragma once

#include "collect/probe/calls.h"

typedef struct {
    char *function; /* a name or an address, as it was typed */
    char *object;   /* what followed the @, or NULL */
    char *path;     /* of the file that holds it; NULL until that is known */
    bool is_placed; /* in some process, at some time */
    CallTally *tally;
} Probe;

/* An ELF file that some process has mapped. */
typedef struct {
    int fd; /* for uprobes */
    char *path;
    Object *object;
    GHashTable *functions; /* the set's own */
} Image;

/* An instruction in a process. */
typedef struct {
    uint64_t address;
    const Image *image; /* NULL if it is not known */
    uint64_t bias;      /* what loading has added to the image's addresses */
} Spot;

typedef struct {
    Probe *probe;
    Spot entry;
    const Exits *exits; /* with the image's addresses */
} Placement;

typedef struct {
    GArray *placements;
    Spot loader; /* run whenever libraries come or go; at 0 if they do not matter */

} Layout;

void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

bool layout_equal(const Layout *a, const Layout *b);

/* How far a process has got with its libraries. */
typedef enum {
    STAGE_STARTING,
    STAGE_STARTED, /* it has those that it starts with, which stay for good */
    STAGE_LOADING, /* it may have loaded others, and may unload them */
} Stage;

typedef struct ProbeSet ProbeSet;

/* Checks at once the probes that name a file. */
ProbeSet *probe_set_new(char **probes, size_t counters, GError **error);
void probe_set_free(ProbeSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeSet, probe_set_free)

/* Of Probe, in the order given. */
const GPtrArray *probe_set_list(const ProbeSet *set);

/* Fills `layout` with what a task has mapped now. A probe without @ binds to the first file that
 * has it: the program or the libraries that it starts with. It is an error if none does. */
bool probe_set_place(ProbeSet *set, pid_t tid, Stage stage, Layout *layout, GError **error);
