/* Stacks as text of the form "root;...;leaf", which is all on one line whatever the names hold. */
#pragma once

#include "analyze/model/calltree.h"

typedef struct {
    CallTree *tree;
    GPtrArray *names; /* of GString, by function id */
    GArray *path;
    GString *text;
} Folding;

void folding_init(Folding *folding, const Profile *profile);
void folding_clear(Folding *folding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Folding, folding_clear)

/* The stack of a node of the tree. It lasts until the next call. */
const char *folding_text(Folding *folding, Id node);
