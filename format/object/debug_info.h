/* An object's DWARF, across the files that it may be spread over. Private to this folder. */
#pragma once

#include "format/object/internal.h"

typedef struct {
    Dwarf_Die die;     /* has the unit's address ranges and its line table */
    Dwarf_Die entries; /* has its functions: another DIE if they are in a .dwo file */
    bool stale_calls;  /* the lines of the calls in `entries` may be those of a later edit */
} Unit;

/* NULL if the object has no debug information. Line tables may be read only after `want_lines`. */
Dwarf *object_dwarf(Object *object, bool want_lines);

/* Fills in the rest of a unit from its `die`. */
void unit_load(Unit *unit, Object *object);

/* The path that a unit's line table means by `name`, which is a string of libdw's or NULL. */
const char *unit_path(Unit *unit, Object *object, const char *name);
