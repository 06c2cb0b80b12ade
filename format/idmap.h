/* Maps 64-bit keys to ids. It is for the loops over every frame or stack, where GHashTable's calls
 * through pointers take most of the time. Start from `g_auto(IdMap) map = {0}`. */
#pragma once

#include "format/rows.h"

#include <glib.h>

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t key;
    Id id; /* 0 if the slot is free */
} IdMapSlot;

typedef struct {
    IdMapSlot *slots;
    size_t used, capacity;
    uint64_t seed;
} IdMap;

/* Where the key's id is kept, until the next call. For a new key it holds 0: store its id there. */
Id *id_map_slot(IdMap *map, uint64_t key);

/* Numbers the keys from 1, in the order in which they first come. */
Id id_map_intern(IdMap *map, uint64_t key);

void id_map_clear(IdMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdMap, id_map_clear)

/* The key's slot, or the free one where it belongs, in a map that has slots. */
static inline IdMapSlot *id_map_probe(const IdMap *map, uint64_t key)
{
    unsigned __int128 product = (unsigned __int128)(key ^ map->seed) * 0x9e3779b97f4a7c15;
    size_t mask = map->capacity - 1, index = (size_t)(product >> 64 ^ product >> 20) & mask;
    while (map->slots[index].id && map->slots[index].key != key)
        index = (index + 1) & mask;
    return &map->slots[index];
}

/* The key's id, or 0. */
static inline Id id_map_find(const IdMap *map, uint64_t key)
{
    return map->slots ? id_map_probe(map, key)->id : 0;
}

static inline uint64_t id_pair(Id high, Id low)
{
    return (uint64_t)high << 32 | low;
}
