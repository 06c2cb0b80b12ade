#include "analyze/model/binary.h"

enum {
    MAX_INLINE_DEPTH = 256,
};

/* An archived row, by the addresses that it covers. */
typedef struct {
    uint64_t address, size;
    const void *row;
    bool preferred; /* to others at its address, which merged experiments bring */
} Extent;

struct Binary {
    const Profile *profile;
    Id object;
    GArray *code, *spans; /* of Extent, ascending */
};

static int compare_extents(const void *first, const void *second)
{
    const Extent *a = first, *b = second;
    if (a->address != b->address)
        return a->address > b->address ? 1 : -1;
    return a->preferred - b->preferred;
}

static const void *find_row(const GArray *extents, uint64_t address)
{
    const Extent *all = (const Extent *)extents->data;
    size_t low = 0, high = extents->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - all[low - 1].address < all[low - 1].size ? all[low - 1].row : NULL;
}

Binary *binary_new(const Profile *profile, Id object)
{
    const Experiment *experiment = profile->experiment;
    Binary *binary = g_new(Binary, 1);
    *binary = (Binary){profile, object, g_array_new(false, false, sizeof(Extent)),
                       g_array_new(false, false, sizeof(Extent))};

    const CodeRow *code = experiment_rows(experiment, TABLE_CODE);
    for (Id id = 1; id <= experiment_count(experiment, TABLE_CODE); id++) {
        Extent extent = {code[id].address, code[id].size, &code[id], code[id].bytes.size > 0};
        if (code[id].object == object)
            g_array_append_val(binary->code, extent);
    }
    const SpanRow *spans = experiment_rows(experiment, TABLE_SPAN);
    for (Id id = 1; id <= experiment_count(experiment, TABLE_SPAN); id++) {
        Extent extent = {spans[id].address, spans[id].size, &spans[id], spans[id].size > 0};
        if (spans[id].object == object)
            g_array_append_val(binary->spans, extent);
    }
    g_array_sort(binary->code, compare_extents);
    g_array_sort(binary->spans, compare_extents);
    return binary;
}

void binary_free(Binary *binary)
{
    if (!binary)
        return;
    g_array_unref(binary->code);
    g_array_unref(binary->spans);
    g_free(binary);
}

static Object *binary_file(const Binary *binary)
{
    return profile_open_object(binary->profile, binary->object);
}

bool binary_exists(Binary *binary)
{
    return binary->spans->len || binary_file(binary);
}

bool binary_symbol_at(Binary *binary, uint64_t address, Symbol *symbol)
{
    const CodeRow *code = find_row(binary->code, address);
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
    const CodeRow *code = find_row(binary->code, address);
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
        const SpanRow *span = find_row(binary->spans, addresses[i]);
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
