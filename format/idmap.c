#include "format/idmap.h"

enum {
    FIRST_CAPACITY = 256,
};

static void grow(IdMap *map)
{
    IdMap old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->slots = g_new0(IdMapSlot, map->capacity);
    /* Keys come from files, whose author must not be able to aim them all at one slot. */
    if (!map->seed)
        map->seed = (uintptr_t)map->slots;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].id)
            *id_map_probe(map, old.slots[i].key) = old.slots[i];
    g_free(old.slots);
}

Id *id_map_slot(IdMap *map, uint64_t key)
{
    if (3 * map->used >= 2 * map->capacity)
        grow(map);
    IdMapSlot *slot = id_map_probe(map, key);
    if (!slot->id) {
        slot->key = key;
        map->used++;
    }
    return &slot->id;
}

Id id_map_intern(IdMap *map, uint64_t key)
{
    Id *id = id_map_slot(map, key);
    if (!*id)
        *id = (Id)map->used;
    return *id;
}

void id_map_clear(IdMap *map)
{
    g_free(map->slots);
    *map = (IdMap){0};
}
