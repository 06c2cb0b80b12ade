#include "collect/unwind/search.h"

#include "format/object/decode.h"

struct Search {
    Decoder *decoder; /* made on first use */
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
    return g_new0(Search, 1);
}

void search_free(Search *search)
{
    g_clear_pointer(&search->decoder, decoder_free);
    g_free(search);
}

static bool decode_at(Decoder *decoder, Object *object, uint64_t address, Instruction *instruction)
{
    size_t size;
    const uint8_t *code = object_bytes(object, address, &size);
    return code && decoder_decode(decoder, code, size, address, instruction);
}

/* How far the stack pointer has come down when the function first branches, or reaches `site`. */
static uint64_t prologue_bytes(const Query *query, uint64_t site)
{
    int64_t bytes = 0;
    Instruction next;
    for (uint64_t address = query->function.address; address < site; address += next.length) {
        if (!decode_at(query->decoder, query->object, address, &next) || next.flow != FLOW_NEXT)
            break;
        bytes -= next.stack_change;
    }
    return (uint64_t)MAX(bytes, 0);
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

/* What kind of call, if any, precedes the address in a slot of the stack. */
static Call call_before(const Query *query, uint64_t slot)
{
    enum {
        SHORTEST_CALL = 2,
        LONGEST_CALL = 8
    };
    uint64_t value;
    const Mapping *mapping =
        cursor_read(query->cursor, slot, &value) ? space_find(query->space, value - 1) : NULL;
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

    uint64_t expected = cursor->registers[ARCH.sp] + prologue_bytes(&query, site);
    Call call = call_before(&query, expected);
    *slot = expected;
    if (call >= CALL_UNKNOWN)
        return true;
    /* The frame has grown since its prologue, by alloca or arguments. */
    for (uint64_t word; cursor_read(cursor, *slot, &word); *slot += sizeof word) {
        if (call_before(&query, *slot) == CALL_HERE)
            return true;
    }
    *slot = expected;
    return call == CALL_ELSEWHERE;
}
