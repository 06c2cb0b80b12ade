#include "collect/id_table.h"

#include <glib.h>

enum {
    FIRST_BITS = 6
};

void id_table_clear(IdTable *table)
{
    g_free(table->entries);
    *table = (IdTable){0};
}

static size_t capacity(const IdTable *table)
{
    return table->entries ? (size_t)1 << table->bits : 0;
}

static void grow(IdTable *table)
{
    IdTable old = *table;
    table->bits = old.entries ? old.bits + 1 : FIRST_BITS;
    table->entries = g_new0(IdEntry, (size_t)1 << table->bits);
    for (size_t i = 0; i < capacity(&old); i++) {
        if (old.entries[i].id)
            *id_table_slot(table, old.entries[i].key) = old.entries[i];
    }
    id_table_clear(&old);
}

void id_table_add(IdTable *table, uint64_t key, Id id)
{
    if (table->count++ >= capacity(table) / 8 * 5)
        grow(table);
    *id_table_slot(table, key) = (IdEntry){key, id};
}
