/* Maps 64-bit keys to ids. It is for the loops over every frame or stack, where GHashTable's calls
 * through pointers take most of the time. Start from `g_auto(IdMap) map = {0}`. */
#pragma once

#include "format/rows.h"

#include <glib.h>

typedef struct {
    struct IdMapSlot *slots;
    size_t used, capacity;
    uint64_t seed;
} IdMap;

/* Where the key's id is kept, until the next call. For a new key it holds 0: store its id there. */
Id *id_map_slot(IdMap *map, uint64_t key);

/* Numbers the keys from 1, in the order in which they first come. */
Id id_map_intern(IdMap *map, uint64_t key);

void id_map_clear(IdMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdMap, id_map_clear)

static inline uint64_t id_pair(Id high, Id low)
{
    return (uint64_t)high << 32 | low;
}
