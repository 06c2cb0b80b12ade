#include "collect/unwind/depth.h"

typedef struct {
    size_t offset;
    Depth depth;
} Branch;

typedef struct {
    Decoder *decoder;
    const uint8_t *code;
    size_t size;
    Depth *depths;
    GArray *branches; /* that are still to be followed */
    Depth dispatch;   /* at the deepest jump through a table */
} Tracer;

static bool decode(const Tracer *tracer, size_t offset, Instruction *instruction)
{
    return offset < tracer->size && decoder_decode(tracer->decoder, tracer->code + offset,
                                                   tracer->size - offset, offset, instruction);
}

static Depth depth_after(Depth depth, const Instruction *instruction)
{
    enum {
        DEPTH_MAX = 1 << 29
    };
    int64_t bytes = (int64_t)depth.bytes - instruction->stack_change;
    bool varies = depth.varies || instruction->stack_unknown || bytes < 0 || bytes > DEPTH_MAX;
    return varies ? (Depth){depth.bytes, true, true} : (Depth){(uint32_t)bytes, true, false};
}

/* An instruction is passed twice at most: when it is found, and when its depth proves to vary. */
static void follow(Tracer *tracer, Branch at)
{
    for (Instruction next; decode(tracer, at.offset, &next); at.offset += next.length) {
        Depth old = tracer->depths[at.offset];
        if (old.varies || (old.known && !at.depth.varies && old.bytes == at.depth.bytes))
            return;
        if (old.known)
            at.depth = (Depth){MIN((uint32_t)old.bytes, (uint32_t)at.depth.bytes), true, true};
        for (size_t i = 0; i < next.length; i++)
            tracer->depths[at.offset + i] = at.depth;

        at.depth = depth_after(at.depth, &next);
        if (next.flow == FLOW_JUMP || next.flow == FLOW_JUMP_CONDITIONAL)
            g_array_append_val(tracer->branches, ((Branch){next.target, at.depth}));
        if (next.flow == FLOW_JUMP_INDIRECT && at.depth.bytes >= tracer->dispatch.bytes)
            tracer->dispatch = at.depth;
        if (next.flow == FLOW_JUMP || next.flow == FLOW_JUMP_INDIRECT || next.flow == FLOW_RETURN)
            return;
    }
}

static void follow_all(Tracer *tracer, Branch first)
{
    follow(tracer, first);
    for (guint i = 0; i < tracer->branches->len; i++)
        follow(tracer, g_array_index(tracer->branches, Branch, i));
    g_array_set_size(tracer->branches, 0);
}

Depth *depths_measure(Decoder *decoder, const uint8_t *code, size_t size)
{
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(Branch));
    Tracer tracer = {decoder, code, size, g_new0(Depth, size), branches, {0}};
    follow_all(&tracer, (Branch){0, {.known = true}});

    /* What no branch leads to, but padding, is the cases of a switch. */
    Instruction next;
    for (size_t at = 0; tracer.dispatch.known && decode(&tracer, at, &next); at += next.length) {
        if (!tracer.depths[at].known && next.class != CLASS_NOP)
            follow_all(&tracer, (Branch){at, tracer.dispatch});
    }
    return tracer.depths;
}
