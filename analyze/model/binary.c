#include "analyze/model/binary.h"

#include "analyze/model/internal.h"

enum {
    MAX_INLINE_DEPTH = 256,
};

/* An archived row, by the addresses that it covers. */
typedef struct {
    Id object;
    uint64_t address, size;
    const void *row;
    bool preferred; /* to others at its address, which merged experiments bring */
} Extent;

struct Binary {
    const Profile *profile;
    Id object;
};

static int compare_extents(const void *first, const void *second)
{
    const Extent *a = first, *b = second;
    if (a->object != b->object)
        return a->object > b->object ? 1 : -1;
    if (a->address != b->address)
        return a->address > b->address ? 1 : -1;
    return a->preferred - b->preferred;
}

void profile_index_archive(Profile *profile)
{
    const Experiment *experiment = profile->experiment;
    struct ProfileCache *cache = profile->cache;
    cache->code = g_array_new(false, false, sizeof(Extent));
    const CodeRow *code = experiment_rows(experiment, TABLE_CODE);
    for (const CodeRow *row = code + 1; row <= code + experiment_count(experiment, TABLE_CODE);
         row++) {
        Extent extent = {row->object, row->address, row->size, row, row->bytes.size > 0};
        g_array_append_val(cache->code, extent);
    }
    cache->spans = g_array_new(false, false, sizeof(Extent));
    const SpanRow *spans = experiment_rows(experiment, TABLE_SPAN);
    for (const SpanRow *row = spans + 1; row <= spans + experiment_count(experiment, TABLE_SPAN);
         row++) {
        Extent extent = {row->object, row->address, row->size, row, row->size > 0};
        g_array_append_val(cache->spans, extent);
    }
    g_array_sort(cache->code, compare_extents);
    g_array_sort(cache->spans, compare_extents);
}

/* The object's last extent that begins at or before the address, or NULL. */
static const Extent *extent_before(const GArray *extents, Id object, uint64_t address)
{
    const Extent *all = (const Extent *)extents->data;
    Extent wanted = {.object = object, .address = address, .preferred = true};
    size_t low = 0, high = extents->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_extents(&all[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && all[low - 1].object == object ? &all[low - 1] : NULL;
}

static const void *find_row(const Binary *binary, TableId table, uint64_t address)
{
    const struct ProfileCache *cache = binary->profile->cache;
    const Extent *extent =
        extent_before(table == TABLE_CODE ? cache->code : cache->spans, binary->object, address);
    return extent && address - extent->address < extent->size ? extent->row : NULL;
}

Binary *binary_new(const Profile *profile, Id object)
{
    Binary binary = {profile, object};
    return g_memdup2(&binary, sizeof binary);
}

void binary_free(Binary *binary)
{
    g_free(binary);
}

static Object *binary_file(const Binary *binary)
{
    return profile_open_object(binary->profile, binary->object);
}

bool binary_exists(Binary *binary)
{
    return extent_before(binary->profile->cache->spans, binary->object, UINT64_MAX) ||
           binary_file(binary);
}

bool binary_symbol_at(Binary *binary, uint64_t address, Symbol *symbol)
{
    const CodeRow *code = find_row(binary, TABLE_CODE, address);
    Object *file = code && *code->name ? NULL : binary_file(binary);
    if (file &&
        (object_function_at(file, address, symbol) || object_variable_at(file, address, symbol)))
        return true;
    if (code)
        *symbol = (Symbol){.address = code->address, .size = code->size, .name = code->name};
    return code;
}

const uint8_t *binary_bytes(Binary *binary, uint64_t address, size_t *size)
{
    const CodeRow *code = find_row(binary, TABLE_CODE, address);
    if (code && address - code->address < code->bytes.size) {
        *size = code->bytes.size - (address - code->address);
        return code->bytes.data + (address - code->address);
    }
    Object *file = binary_file(binary);
    return file ? object_bytes(file, address, size) : NULL;
}

/* Fills the end of `chain`, and returns how much of it. */
static size_t read_chain(const Experiment *experiment, Id place, bool want_lines,
                         SourcePlace *chain)
{
    const PlaceRow *places = experiment_rows(experiment, TABLE_PLACE);
    const SourceRow *sources = experiment_rows(experiment, TABLE_SOURCE);
    size_t depth = 0;
    for (; place && depth < MAX_INLINE_DEPTH; place = places[place].caller) {
        const PlaceRow *row = &places[place];
        chain[MAX_INLINE_DEPTH - ++depth] = (SourcePlace){
            .function = *row->function ? row->function : NULL,
            .file = want_lines && row->source ? sources[row->source].path : NULL,
            .line = want_lines ? row->line : 0,
        };
    }
    return depth;
}

/* Gives a visitor the indexes of the caller's addresses, when the file is asked about only some. */
typedef struct {
    const size_t *indexes;
    SourceVisitor *visit;
    void *data;
} Relay;

static void relay_visit(size_t index, const SourcePlace *places, size_t depth, void *data)
{
    const Relay *relay = data;
    relay->visit(relay->indexes[index], places, depth, relay->data);
}

void binary_locate(Binary *binary, const uint64_t *addresses, size_t count, bool want_lines,
                   SourceVisitor *visit, void *data)
{
    g_autofree uint64_t *rest = g_new(uint64_t, count);
    g_autofree size_t *indexes = g_new(size_t, count);
    size_t rest_count = 0;
    for (size_t i = 0; i < count; i++) {
        const SpanRow *span = find_row(binary, TABLE_SPAN, addresses[i]);
        if (span) {
            SourcePlace chain[MAX_INLINE_DEPTH];
            size_t depth = read_chain(binary->profile->experiment, span->place, want_lines, chain);
            visit(i, chain + MAX_INLINE_DEPTH - depth, depth, data);
        } else {
            rest[rest_count] = addresses[i];
            indexes[rest_count++] = i;
        }
    }
    if (rest_count && binary_file(binary))
        object_locate(binary_file(binary), rest, rest_count, want_lines, relay_visit,
                      &(Relay){indexes, visit, data});
}
