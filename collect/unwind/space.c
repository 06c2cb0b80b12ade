#include "collect/unwind/space.h"

void space_init(Space *space, const Space *parent)
{
    if (parent)
        *space = (Space){g_array_copy(parent->mappings), parent->has_jit};
    else
        *space = (Space){g_array_new(false, false, sizeof(Mapping)), false};
}

void space_clear(Space *space)
{
    g_clear_pointer(&space->mappings, g_array_unref);
}

static Mapping *mapping_at(const Space *space, guint index)
{
    return &g_array_index(space->mappings, Mapping, index);
}

static guint first_ending_after(const Space *space, uint64_t address)
{
    guint low = 0, high = space->mappings->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (mapping_at(space, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void space_map(Space *space, Mapping mapping)
{
    guint first = first_ending_after(space, mapping.start), end = first;
    while (end < space->mappings->len && mapping_at(space, end)->start < mapping.end)
        end++;

    Mapping pieces[3];
    guint count = 0;
    if (first < end && mapping_at(space, first)->start < mapping.start) {
        pieces[count] = *mapping_at(space, first);
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < end && mapping_at(space, end - 1)->end > mapping.end) {
        pieces[count] = *mapping_at(space, end - 1);
        pieces[count++].start = mapping.end;
    }
    g_array_remove_range(space->mappings, first, end - first);
    g_array_insert_vals(space->mappings, first, pieces, count);
    space->has_jit |= mapping.module->kind == OBJECT_JIT;
}

const Mapping *space_find(const Space *space, uint64_t address)
{
    guint index = first_ending_after(space, address);
    bool found = index < space->mappings->len && mapping_at(space, index)->start <= address;
    return found ? mapping_at(space, index) : NULL;
}
