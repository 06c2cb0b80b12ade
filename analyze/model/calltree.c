#include "analyze/model/calltree.h"

#include "format/idmap.h"

#include <math.h>

typedef struct {
    GArray *nodes;
    IdMap children;
} Growth;

static Growth growth_begin(void)
{
    Growth growth = {.nodes = g_array_new(FALSE, TRUE, sizeof(CallNode))};
    g_array_set_size(growth.nodes, 1);
    return growth;
}

static Id growth_child(Growth *growth, Id parent, Id function)
{
    Id *id = id_map_slot(&growth->children, id_pair(parent, function));
    if (!*id) {
        *id = growth->nodes->len;
        g_array_append_vals(growth->nodes, (&(CallNode){parent, function}), 1);
    }
    return *id;
}

static CallTree *growth_end(Growth *growth, const Profile *profile, Id *of_stack)
{
    id_map_clear(&growth->children);
    CallTree *tree = g_new(CallTree, 1);
    *tree = (CallTree){.profile = profile, .count = growth->nodes->len - 1, .of_stack = of_stack};
    tree->nodes = (CallNode *)g_array_free(growth->nodes, FALSE);
    return tree;
}

/* For a tree that was made from `old`, whose node N is now `ends[N]`. */
static CallTree *growth_end_from(Growth *growth, const CallTree *old, const Id *ends)
{
    Id *of_stack = g_new(Id, old->profile->stack_count + 1);
    for (Id stack = 0; stack <= old->profile->stack_count; stack++)
        of_stack[stack] = ends[old->of_stack[stack]];
    return growth_end(growth, old->profile, of_stack);
}

static bool *selected_stacks(const Profile *profile)
{
    bool *selected = g_new0(bool, profile->stack_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++)
        selected[profile->samples[i].stack] = true;
    for (Id id = profile->stack_count; id > 0; id--)
        selected[profile->stacks[id].parent] |= selected[id];
    return selected;
}

CallTree *call_tree_new(const Profile *profile)
{
    return call_tree_new_by(profile, NULL);
}

CallTree *call_tree_new_by(const Profile *profile, const Id *keys)
{
    g_autofree bool *selected = selected_stacks(profile);
    Id *of_stack = g_new0(Id, profile->stack_count + 1);
    Growth growth = growth_begin();
    for (Id id = 1; id <= profile->stack_count; id++) {
        if (!selected[id])
            continue;
        const StackRow *stack = &profile->stacks[id];
        Id node = of_stack[stack->parent];
        const Site *caller = &profile->sites[profile_leaf_site(profile, stack->parent)];
        for (Id i = profile->first_site[stack->frame]; i <= profile_leaf_site(profile, id); i++) {
            const Site *site = &profile->sites[i];
            if (!site->part || caller->part || site->function != caller->function)
                node = growth_child(&growth, node, keys ? keys[i] : site->function);
            caller = site;
        }
        of_stack[id] = node;
    }
    return growth_end(&growth, profile, of_stack);
}

/* A stack that is being read from its leaf upwards. */
typedef struct {
    Id leaf, at;
} Climber;

/* All stacks climb a level at a time, so that a node's weight is known before it has children. */
CallTree *call_tree_new_inverted(const CallTree *tree, const Metric *metric, double least)
{
    g_autofree double *weights = call_tree_exclusive(tree, metric);
    g_autofree Id *ends = g_new0(Id, tree->count + 1);
    g_autofree Climber *climbers = g_new(Climber, tree->count);
    g_autofree double *level = g_new(double, tree->count); /* weights of the newest nodes */
    size_t count = 0;
    for (Id id = 1; id <= tree->count; id++)
        if (weights[id] != 0)
            climbers[count++] = (Climber){id, id};

    Growth growth = growth_begin();
    while (count) {
        Id first = growth.nodes->len;
        memset(level, 0, count * sizeof *level);
        id_map_clear(&growth.children);
        for (Climber *c = climbers; c < climbers + count; c++) {
            ends[c->leaf] = growth_child(&growth, ends[c->leaf], tree->nodes[c->at].function);
            level[ends[c->leaf] - first] += weights[c->leaf];
            c->at = tree->nodes[c->at].parent;
        }
        size_t kept = 0;
        for (const Climber *c = climbers; c < climbers + count; c++)
            if (c->at && fabs(level[ends[c->leaf] - first]) >= least)
                climbers[kept++] = *c;
        count = kept;
    }
    return growth_end_from(&growth, tree, ends);
}

CallTree *call_tree_new_without_recursion(const CallTree *tree)
{
    g_autofree Id *ends = g_new0(Id, tree->count + 1);
    Growth growth = growth_begin();
    for (Id id = 1; id <= tree->count; id++) {
        CallNode node = tree->nodes[id];
        ends[id] = node.function == tree->nodes[node.parent].function
                       ? ends[node.parent]
                       : growth_child(&growth, ends[node.parent], node.function);
    }
    return growth_end_from(&growth, tree, ends);
}

void call_tree_free(CallTree *tree)
{
    if (!tree)
        return;
    g_free(tree->nodes);
    g_free(tree->of_stack);
    g_free(tree);
}

double *call_tree_exclusive(const CallTree *tree, const Metric *metric)
{
    double *sums = g_new0(double, tree->count + 1);
    for (size_t i = 0; i < tree->profile->sample_count; i++) {
        const SampleRow *sample = &tree->profile->samples[i];
        sums[tree->of_stack[sample->stack]] += metric_value(metric, sample);
    }
    return sums;
}

double *call_tree_inclusive(const CallTree *tree, const Metric *metric)
{
    double *sums = call_tree_exclusive(tree, metric);
    for (Id id = tree->count; id > 0; id--)
        sums[tree->nodes[id].parent] += sums[id];
    return sums;
}
