/* Gives the functions of two profiles common keys, although the program was rebuilt between them.
 *
 * Functions match by name. Where one build inlined a call without saying so in its debug
 * information, the other build's callee takes the key of its caller. */
#pragma once

#include "analyze/diff/noise.h"
#include "analyze/model/calltree.h"

typedef struct {
    char *name;
    const char *object;
    GPtrArray *includes; /* the names of the callees that took this key; or NULL */
} MatchedFunction;

typedef struct {
    GArray *functions; /* of MatchedFunction, by key; key 0 is the total */
    CallTree *trees[SIDE_COUNT];
    Id *keys[SIDE_COUNT]; /* by node */
} Match;

/* The profiles must outlive the result. */
Match *match_new(const Profile *const profiles[SIDE_COUNT], const Metric *const metrics[SIDE_COUNT],
                 const Measurement *measurement);
void match_free(Match *match);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Match, match_free)

static inline MatchedFunction *match_function(const Match *match, Id key)
{
    return &g_array_index(match->functions, MatchedFunction, key);
}
