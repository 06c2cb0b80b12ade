/* Stacks as text of the form "root;...;leaf", which is all on one line whatever the names hold. */
#pragma once

#include "analyze/model/calltree.h"

typedef struct {
    CallTree *tree;
    GString *names; /* each followed by its separator */
    size_t *starts; /* in `names`, by function id; one more is the end */
} Folding;

/* `escape`, unless it is NULL, rewrites each name for the format that will hold the stacks. */
void folding_init(Folding *folding, const Profile *profile, void (*escape)(GString *name));
void folding_clear(Folding *folding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Folding, folding_clear)

/* Appends the stack of a node of the tree, and then `end`. */
void folding_append(const Folding *folding, Id node, char end, GString *text);
