/* The selected stacks as a prefix tree of functions, where the profile's own is one of addresses.
 * Inlined calls are nodes, and a call from a function to a part of itself is not. */
#pragma once

#include "analyze/model/profile.h"

typedef struct {
    Id parent, function; /* the parent's id is lower; node 0 is above all roots */
} CallNode;

typedef struct {
    const Profile *profile;
    CallNode *nodes;
    Id count;
    Id *of_stack; /* the leaf node of each selected sample's stack */
} CallTree;

CallTree *call_tree_new(const Profile *profile);

/* A finer tree, whose nodes hold `keys[site]` in place of the site's function. */
CallTree *call_tree_new_by(const Profile *profile, const Id *keys);

/* The same stacks read from leaf to root, but only those in which the metric has weight. A node
 * that has less than `least` gets no children. */
CallTree *call_tree_new_inverted(const CallTree *tree, const Metric *metric, double least);

/* The same stacks, in which a function that calls itself is one node. */
CallTree *call_tree_new_without_recursion(const CallTree *tree);

void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* Sums by node, for the caller to free. The inclusive sum of node 0 is the total. */
double *call_tree_exclusive(const CallTree *tree, const Metric *metric);
double *call_tree_inclusive(const CallTree *tree, const Metric *metric);
