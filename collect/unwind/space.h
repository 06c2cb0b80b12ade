/* A process's address space: which module's code lies where.
 *
 * The kernel reports only new mappings of code, so one stays until another replaces it. */
#pragma once

#include "collect/catalog.h"

typedef struct {
    uint64_t start, end;
    uint64_t bias; /* an address here minus the same address in the module */
    Module *module;
} Mapping;

typedef struct {
    GArray *mappings; /* ascending, and not overlapping */
    bool has_jit;
} Space;

/* Starts as a copy of `parent`, or empty if that is NULL. */
void space_init(Space *space, const Space *parent);
void space_clear(Space *space);

/* Replaces whatever the range held. */
void space_map(Space *space, Mapping mapping);

/* NULL if there is no code at `address`. Valid until the space changes. */
const Mapping *space_find(const Space *space, uint64_t address);
