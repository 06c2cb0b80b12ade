#include "collect/unwind/search.h"

#include "collect/unwind/depth.h"

struct Search {
    Decoder *decoder;   /* made on first use */
    GHashTable *depths; /* of the functions that have been measured, by their code */
};

typedef enum {
    CALL_NONE,
    CALL_ELSEWHERE, /* to another function, which may have jumped here */
    CALL_UNKNOWN,   /* through a pointer or a stub */
    CALL_HERE,
} Call;

typedef struct {
    Decoder *decoder;
    const Space *space;
    const Cursor *cursor;
    Object *object;
    Symbol function;
} Query;

Search *search_new(void)
{
    Search *search = g_new(Search, 1);
    *search = (Search){.depths = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return search;
}

void search_free(Search *search)
{
    g_clear_pointer(&search->decoder, decoder_free);
    g_hash_table_unref(search->depths);
    g_free(search);
}

static bool decode_at(Decoder *decoder, Object *object, uint64_t address, Instruction *instruction)
{
    size_t size;
    const uint8_t *code = object_bytes(object, address, &size);
    return code && decoder_decode(decoder, code, size, address, instruction);
}

static Depth depth_at(Search *search, const Query *query, uint64_t site)
{
    enum {
        FUNCTION_MAX = 256 << 10
    };
    size_t size;
    const uint8_t *code = object_bytes(query->object, query->function.address, &size);
    size_t offset = site - query->function.address;
    if (!code || offset >= (size = MIN(size, MIN(query->function.size, FUNCTION_MAX))))
        return (Depth){0};
    Depth *depths = g_hash_table_lookup(search->depths, code);
    if (!depths) {
        depths = depths_measure(query->decoder, code, size);
        g_hash_table_insert(search->depths, (void *)code, depths);
    }
    return depths[offset];
}

static Call classify(const Query *query, Object *object, const Instruction *call)
{
    Symbol callee;
    if (call->flow == FLOW_CALL_INDIRECT)
        return CALL_UNKNOWN;
    if (object == query->object && call->target == query->function.address)
        return CALL_HERE;
    if (!object_function_at(object, call->target, &callee) || callee.address != call->target)
        return CALL_NONE;
    const char *stub = strstr(callee.name, "@plt");
    if (!stub)
        return CALL_ELSEWHERE;
    size_t length = (size_t)(stub - callee.name);
    bool same = strlen(query->function.name) == length &&
                g_str_has_prefix(callee.name, query->function.name);
    return same ? CALL_HERE : CALL_UNKNOWN;
}

/* The code that a slot of the stack would return to, or NULL. */
static const Mapping *mapping_in(const Query *query, uint64_t slot, uint64_t *value)
{
    return cursor_read(query->cursor, slot, value) ? space_find(query->space, *value - 1) : NULL;
}

/* What kind of call, if any, precedes the address in a slot of the stack. */
static Call call_before(const Query *query, uint64_t slot)
{
    enum {
        SHORTEST_CALL = 2,
        LONGEST_CALL = 8
    };
    uint64_t value;
    const Mapping *mapping = mapping_in(query, slot, &value);
    if (!mapping)
        return CALL_NONE;
    Object *object = mapping->module->object;
    if (!object)
        return CALL_UNKNOWN;

    Call best = CALL_NONE;
    Instruction call;
    for (unsigned length = SHORTEST_CALL; length <= LONGEST_CALL; length++) {
        if (decode_at(query->decoder, object, value - mapping->bias - length, &call) &&
            call.length == length && flow_is_call(call.flow)) {
            Call found = classify(query, object, &call);
            best = MAX(best, found);
        }
    }
    return best;
}

/* The kernel gives a signal's handler a return address that no call precedes. */
static bool returns_from_signal(const Query *query, uint64_t slot)
{
    uint64_t value;
    const Mapping *mapping = mapping_in(query, slot, &value);
    Object *object = mapping ? mapping->module->object : NULL;
    const CfiRule *rule = object ? object_cfi_rule(object, value - mapping->bias) : NULL;
    return rule && rule->signal_frame;
}

/* The space that alloca took still holds what earlier calls left there, even calls of this very
 * function, and nothing tells those from the live one. */
static bool find_only_call(const Query *query, uint64_t from, uint64_t *slot)
{
    unsigned found = 0;
    for (uint64_t word; found < 2 && cursor_read(query->cursor, from, &word); from += sizeof word) {
        if (call_before(query, from) == CALL_HERE) {
            *slot = from;
            found++;
        }
    }
    return found == 1;
}

bool search_return_slot(Search *search, const Space *space, const Mapping *mapping,
                        const Cursor *cursor, uint64_t site, uint64_t *slot)
{
    if (!search->decoder)
        search->decoder = decoder_new(NATIVE_ARCH, NULL);
    Query query = {.decoder = search->decoder,
                   .space = space,
                   .cursor = cursor,
                   .object = mapping->module->object};
    if (!query.decoder || !query.object || !object_function_at(query.object, site, &query.function))
        return false;

    Depth depth = depth_at(search, &query, site);
    *slot = cursor->registers[ARCH.sp] + depth.bytes;
    if (!depth.known || depth.varies)
        return find_only_call(&query, *slot, slot);
    return call_before(&query, *slot) != CALL_NONE || returns_from_signal(&query, *slot);
}
