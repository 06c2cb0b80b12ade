/* A hash table from 64-bit keys to row ids, for the lookups that every frame of every sample makes.
 *
 * A zeroed table is empty. Entries are never removed. */
#pragma once

#include "format/rows.h"

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t key;
    Id id; /* 0 in a free slot */
} IdEntry;

typedef struct {
    IdEntry *entries;
    uint32_t count;
    uint8_t bits;
} IdTable;

void id_table_clear(IdTable *table);

/* `key` must not be in the table yet. */
void id_table_add(IdTable *table, uint64_t key, Id id);

/* The entry of `key`, or the free slot where it belongs. */
static inline IdEntry *id_table_slot(const IdTable *table, uint64_t key)
{
    size_t mask = ((size_t)1 << table->bits) - 1;
    size_t index = ((key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - table->bits);
    while (table->entries[index].id && table->entries[index].key != key)
        index = (index + 1) & mask;
    return &table->entries[index];
}

/* 0 if `key` is not there. */
static inline Id id_table_find(const IdTable *table, uint64_t key)
{
    return table->entries ? id_table_slot(table, key)->id : 0;
}
