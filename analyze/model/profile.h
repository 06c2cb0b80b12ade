/* The model that every report reads: merged experiments, with names, metrics and a selection.
 *
 * A sample has a stack, a stack is a path of frames, and a frame is one or more sites: the function
 * that was called, then those inlined into it. Arrays are indexed by id, from 1 to their count, and
 * row 0 is blank. Text comes from other people: escape it for wherever it goes. Whatever a profile
 * returns lives as long as the profile, unless it says otherwise. */
#pragma once

#include "analyze/model/filter.h"
#include "analyze/model/metric.h"
#include "format/object/object.h"

#define NAME_TOTAL "<Total>"
#define NAME_UNKNOWN "<Unknown>"
#define NAME_TRUNCATED "<Truncated-stack>"

/* One for each pair of name and object name. */
typedef struct {
    const char *name;        /* demangled, as reports show it */
    const char *object_name; /* without its folder; "" for a row such as <Unknown> */
    const char *file;        /* its source file; "" if that is unknown, or without `lines` */
    Id object;               /* the first of that name; or 0 */
} Function;

typedef struct {
    Id function, frame;
    const char *file; /* interned, so compare pointers; "" if unknown, or without `lines` */
    uint32_t line;
    bool inlined;
    bool part; /* in code that the compiler split off the function */
} Site;

typedef struct {
    bool inlines, lines; /* without both, only a stripped object's file may be opened */
    bool split_outlined;
    bool files; /* each function's source file, which an exact experiment then gives by `lines` */
} Naming;

typedef struct {
    Experiment *experiment; /* has the other tables, and every sample */
    const RunRow *runs;
    const EventRow *events; /* each run has its own, so the same name may recur */
    const ProcessRow *processes;
    const ThreadRow *threads;
    const ObjectRow *objects;
    const SymbolRow *symbols;
    const FrameRow *frames;
    const StackRow *stacks;
    Id run_count, event_count, process_count, thread_count, object_count, symbol_count, frame_count,
        stack_count;

    Naming naming;
    Function *functions;
    Site *sites;
    Id function_count, site_count;
    Id *first_site; /* a frame's sites are from first_site[frame] up to first_site[frame + 1] */

    GPtrArray *metrics;

    /* What the filter passed, with spans cut to fit it. Unlike the rest these count from 0. They
     * are in the order of their runs, and within a run only roughly in the order of time. */
    const SampleRow *samples;
    size_t sample_count;
    bool filtered;

    struct ProfileCache *cache;
} Profile;

/* `paths` ends with NULL. All samples are selected. Remarks for the user go to g_message. */
Profile *profile_load(const char *const *paths, Naming naming, GError **error);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Replaces the selection. A name in the filter that matches nothing is an error. */
bool profile_select(Profile *profile, const Filter *filter, GError **error);

/* Whether the filter's ranks, processes and threads leave anything of a run. */
bool profile_selects_run(const Profile *profile, Id run);

/* Whether --rank, --process and --thread pass a thread. */
bool profile_selects_thread(const Profile *profile, Id thread);

/* The marks of a run as `const MarkRow *`, in the order of time: element N - 1 ends interval N, and
 * one more interval lasts until the end of the run. The caller frees the array. */
GPtrArray *profile_marks(const Profile *profile, Id run);

/* NULL if there is none of this name. `error` may be NULL. */
const Metric *profile_metric(const Profile *profile, const char *name, GError **error);

/* CPU time if there is any, else the first event that has samples; NULL if there are no events. */
const Metric *profile_main_metric(const Profile *profile);

/* The sum over the selected samples. */
double profile_total(const Profile *profile, const Metric *metric);

/* The sum over the selected samples of each stack, by its id. The caller frees it. */
double *profile_stack_weights(const Profile *profile, const Metric *metric);

/* Fills `sites`, an array of Id, with the sites of a stack from its root to its leaf. */
void profile_stack_sites(const Profile *profile, Id stack, GArray *sites);

/* Flags by function id, for the caller to free: the functions that a user means by `name`, which
 * may leave out C++ parameters and may end in @OBJECT. Without any, the error offers near names. */
bool *profile_match_functions(const Profile *profile, const char *name, GError **error);

/* The very build that was profiled, or its debug file. NULL if it is gone, or not an ELF file. */
Object *profile_open_object(const Profile *profile, Id object);

/* The name without its folder; "" for object 0. */
const char *profile_object_name(const Profile *profile, Id object);

/* Its MPI rank or, if it has none, its position among the runs from 0. */
int profile_rank(const Profile *profile, Id run);

/* How long a run took or, if it is unfinished, how far its samples reach. */
int64_t profile_duration(const Profile *profile, Id run);

static inline Id profile_thread_run(const Profile *profile, Id thread)
{
    return experiment_run_of(profile->experiment, TABLE_THREAD, thread);
}

/* The innermost site of a stack. */
static inline Id profile_leaf_site(const Profile *profile, Id stack)
{
    return profile->first_site[profile->stacks[stack].frame + 1] - 1;
}
