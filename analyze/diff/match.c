#include "analyze/diff/match.h"

#include "format/idmap.h"

#include <string.h>

/* A call with fewer samples than this may be missing from the other side by chance. */
#define LEAST_INLINED_SAMPLES 8

/* Inlining saves time, so the caller need not have grown by more than this part of the callee. */
#define LEAST_INLINED_GROWTH 0.25

static Side other_side(Side side)
{
    return side == SIDE_BASE ? SIDE_NEW : SIDE_BASE;
}

/* An offset means nothing in another build, so there an object's nameless functions become one.
 * So do those of all objects that were renamed too. */
static char *lasting_name(const Profile *profile, const Function *function, const Profile *other)
{
    const char *name = function->name, *object = function->object_name;
    if (!g_str_has_prefix(name, object) || !g_str_has_prefix(name + strlen(object), "+0x"))
        return g_strdup(name);
    bool rebuilt = false;
    for (Id id = 1; id <= other->object_count; id++) {
        if (!g_str_equal(profile_object_name(other, id), object))
            continue;
        if (g_str_equal(other->objects[id].identity, profile->objects[function->object].identity))
            return g_strdup(name);
        rebuilt = true;
    }
    return rebuilt ? g_strconcat(object, "+*", NULL) : g_strdup("<Nameless>");
}

static void match_names(Match *match, Side side, GHashTable *known)
{
    const CallTree *tree = match->trees[side];
    const Profile *profile = tree->profile, *other = match->trees[other_side(side)]->profile;
    g_autofree Id *keys = g_new0(Id, profile->function_count + 1);
    for (Id id = 1; id <= profile->function_count; id++) {
        const Function *function = &profile->functions[id];
        g_autofree char *name = lasting_name(profile, function, other);
        keys[id] = GPOINTER_TO_UINT(g_hash_table_lookup(known, name));
        if (keys[id])
            continue;
        keys[id] = match->functions->len;
        MatchedFunction added = {.name = g_steal_pointer(&name), .object = function->object_name};
        g_array_append_val(match->functions, added);
        g_hash_table_insert(known, added.name, GUINT_TO_POINTER(keys[id]));
    }
    match->keys[side] = g_new0(Id, tree->count + 1);
    for (Id node = 1; node <= tree->count; node++)
        match->keys[side][node] = keys[tree->nodes[node].function];
}

/* What the two sides show before any key is changed. */
typedef struct {
    IdMap calls;                 /* a bit for each side on which one key calls another */
    double *of_node[SIDE_COUNT]; /* exclusive weights, in the mean run */
    double *of_key[SIDE_COUNT];
} Evidence;

static void evidence_gather(Evidence *evidence, const Match *match, Side side, const Metric *metric,
                            unsigned runs)
{
    const CallTree *tree = match->trees[side];
    const Id *keys = match->keys[side];
    double *of_node = evidence->of_node[side] = call_tree_exclusive(tree, metric);
    double *of_key = evidence->of_key[side] = g_new0(double, match->functions->len);
    for (Id node = 1; node <= tree->count; node++) {
        of_node[node] /= runs;
        of_key[keys[node]] += of_node[node];
        uint64_t call = id_pair(keys[tree->nodes[node].parent], keys[node]);
        *id_map_slot(&evidence->calls, call) |= 1U << side;
    }
}

static bool evidence_has_call(Evidence *evidence, Side side, Id caller, Id callee)
{
    Id *sides = id_map_slot(&evidence->calls, id_pair(caller, callee));
    *sides |= 1U << SIDE_COUNT; /* a slot may not stay 0 */
    return *sides & 1U << side;
}

/* For each node, the ancestor into which the other side may have inlined it, or else itself. */
static Id *find_hosts(const Match *match, Side side, Evidence *evidence)
{
    const CallTree *tree = match->trees[side];
    const Function *functions = tree->profile->functions;
    const Id *keys = match->keys[side];
    Id *hosts = g_new0(Id, tree->count + 1);
    for (Id node = 1; node <= tree->count; node++) {
        Id parent = tree->nodes[node].parent, host = hosts[parent];
        Id object = functions[tree->nodes[node].function].object;
        bool vanished = object && object == functions[tree->nodes[parent].function].object &&
                        !evidence_has_call(evidence, other_side(side), keys[parent], keys[node]) &&
                        !evidence_has_call(evidence, other_side(side), keys[host], keys[node]);
        hosts[node] = vanished ? host : node;
    }
    return hosts;
}

static void matched_function_include(MatchedFunction *function, char *name)
{
    if (!function->includes)
        function->includes = g_ptr_array_new();
    if (name != function->name && !g_ptr_array_find(function->includes, name, NULL))
        g_ptr_array_add(function->includes, name);
}

/* A call that the other side lacks was inlined if its time turns up there in the caller. If it does
 * not, the call is really new or gone, and keeps its own row. */
static void match_inlining(Match *match, Side side, Evidence *evidence, double period)
{
    Id *keys = match->keys[side], count = match->trees[side]->count;
    g_autofree Id *hosts = find_hosts(match, side, evidence);
    g_autofree double *vanished = g_new0(double, match->functions->len);
    for (Id node = 1; node <= count; node++)
        if (hosts[node] != node)
            vanished[keys[hosts[node]]] += evidence->of_node[side][node];

    for (Id node = 1; node <= count; node++) {
        Id host = keys[hosts[node]];
        double growth = evidence->of_key[other_side(side)][host] - evidence->of_key[side][host];
        if (hosts[node] == node || !evidence->of_node[side][node] ||
            vanished[host] < LEAST_INLINED_SAMPLES * period ||
            growth < LEAST_INLINED_GROWTH * vanished[host])
            continue;
        matched_function_include(match_function(match, host),
                                 match_function(match, keys[node])->name);
        keys[node] = host;
    }
}

static void matched_function_clear(void *data)
{
    MatchedFunction *function = data;
    g_free(function->name);
    g_clear_pointer(&function->includes, g_ptr_array_unref);
}

Match *match_new(const Profile *const profiles[SIDE_COUNT], const Metric *const metrics[SIDE_COUNT],
                 const Measurement *measurement)
{
    Match *match = g_new0(Match, 1);
    match->functions = g_array_new(false, false, sizeof(MatchedFunction));
    g_array_set_clear_func(match->functions, matched_function_clear);
    MatchedFunction total = {.name = g_strdup(NAME_TOTAL), .object = ""};
    g_array_append_val(match->functions, total);
    for (Side side = 0; side < SIDE_COUNT; side++)
        match->trees[side] = call_tree_new(profiles[side]);

    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    match_names(match, SIDE_NEW, known);
    match_names(match, SIDE_BASE, known);

    Evidence evidence = {0};
    for (Side side = 0; side < SIDE_COUNT; side++)
        evidence_gather(&evidence, match, side, metrics[side], measurement->runs[side]);
    for (Side side = 0; side < SIDE_COUNT; side++)
        match_inlining(match, side, &evidence, measurement->period[side]);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_free(evidence.of_node[side]);
        g_free(evidence.of_key[side]);
    }
    id_map_clear(&evidence.calls);
    return match;
}

void match_free(Match *match)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        call_tree_free(match->trees[side]);
        g_free(match->keys[side]);
    }
    g_array_unref(match->functions);
    g_free(match);
}
