/* Finds a profile's functions by the names that people and programs write for them.
 *
 * Blanks do not matter. A C++ name matches with or without its parameter list, its own or its
 * class's template arguments, its return type, ABI tag and anonymous namespace; without, it stands
 * for every overload and instance.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NAME_TOTAL "<Total>"
#define NAME_UNKNOWN "<Unknown>"
#define NAME_TRUNCATED "<Truncated-stack>"
#define NAME_NO_STACK "<no" /* in a listing, all rows such as "<no Java callstack recorded>" */

typedef struct NameIndex NameIndex;

NameIndex *name_index_new(void);
void name_index_free(NameIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameIndex, name_index_free)

void name_index_add(NameIndex *index, const char *name, unsigned id);

/* The ids, as `unsigned`, of the names that match, in the order of adding. The caller owns it. */
GArray *name_index_find(const NameIndex *index, const char *name);

bool names_match(const char *a, const char *b);

char *name_without_blanks(const char *name);

/* For the address range `a..b`, the place of its two dots; otherwise NULL. */
const char *name_range_dots(const char *name);
