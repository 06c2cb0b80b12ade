#include "collect/probe/exits.h"

#include "collect/arch/arch.h"

enum {
    MAX_BODIES = 32,
};

/* A walk along the jumps that lead out of a function. */
typedef struct {
    Object *object;
    Decoder *decoder;
    Exits *exits;
    Symbol bodies[MAX_BODIES]; /* the function, and the code that it was seen to jump to */
    size_t count;
} Walk;

typedef void Visit(Walk *walk, const Instruction *instruction);

static bool leads_out(const Walk *walk, uint64_t target)
{
    for (size_t i = 0; i < walk->count; i++)
        if (target - walk->bodies[i].address < walk->bodies[i].size)
            return false;
    return true;
}

static bool follow(Walk *walk, uint64_t target)
{
    if (walk->count == MAX_BODIES ||
        !object_function_at(walk->object, target, &walk->bodies[walk->count]))
        return false;
    walk->count++;
    return true;
}

/* Visits the bodies, those that `visit` adds included. False if some bytes were no instruction. */
static bool walk_bodies(Walk *walk, Visit *visit)
{
    for (size_t i = 0; i < walk->count; i++) {
        const Symbol *body = &walk->bodies[i];
        size_t size;
        const uint8_t *bytes = object_bytes(walk->object, body->address, &size);
        if (!bytes || !body->size || size < body->size)
            return false;
        Instruction instruction;
        for (size_t at = 0; at < body->size; at += instruction.length) {
            if (!decoder_decode(walk->decoder, bytes + at, body->size - at, body->address + at,
                                &instruction))
                return false;
            visit(walk, &instruction);
        }
    }
    return true;
}

/* A jump that is made with the frame still in place is no tail call. */
static bool keeps_frame(const Walk *walk, const Instruction *jump)
{
    const CfiRule *rule = object_cfi_rule(walk->object, jump->address);
    const CfiValue *bare = &ARCH.entry_rule->cfa;
    return rule && (rule->cfa.how != bare->how || rule->cfa.base != bare->base ||
                    rule->cfa.offset != bare->offset);
}

static bool is_cold_part(const Walk *walk, uint64_t address)
{
    Symbol part;
    return object_function_at(walk->object, address, &part) && strstr(part.name, ".cold");
}

static bool is_direct_jump(const Instruction *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_JUMP_CONDITIONAL;
}

static void add_exit(Walk *walk, const Instruction *instruction)
{
    Exit way_out = {instruction->address, instruction->flow != FLOW_RETURN};
    g_array_append_val(walk->exits->list, way_out);
}

static void visit_jump(Walk *walk, const Instruction *jump)
{
    if (jump->target == walk->bodies[0].address)
        walk->exits->reentry = REENTRY_LOOP;
    if (!leads_out(walk, jump->target))
        return;
    if (keeps_frame(walk, jump) || is_cold_part(walk, jump->target))
        walk->exits->complete &= follow(walk, jump->target);
    else if (jump->flow == FLOW_JUMP && object_cfi_rule(walk->object, jump->address))
        add_exit(walk, jump);
    else
        walk->exits->complete = false;
}

/* A conditional or indirect jump that may leave is not listed: it may as well be part of a loop,
 * where watching it would cost without bound. */
static void find_exit(Walk *walk, const Instruction *instruction)
{
    if (instruction->flow == FLOW_RETURN)
        add_exit(walk, instruction);
    else if (is_direct_jump(instruction))
        visit_jump(walk, instruction);
    else if (instruction->flow == FLOW_JUMP_INDIRECT && !keeps_frame(walk, instruction))
        walk->exits->complete = false;
}

static void find_way_back(Walk *walk, const Instruction *instruction)
{
    if (!is_direct_jump(instruction))
        return;
    if (instruction->target == walk->bodies[0].address)
        walk->exits->reentry = REENTRY_TAIL_CALL;
    else if (leads_out(walk, instruction->target))
        follow(walk, instruction->target);
}

void exits_init(Exits *exits, Object *object, Decoder *decoder, const Symbol *function)
{
    *exits = (Exits){.list = g_array_new(false, false, sizeof(Exit)), .complete = true};
    Walk walk = {object, decoder, exits, {*function}, 1};
    if (!walk_bodies(&walk, find_exit))
        exits->complete = false;
    if (exits->reentry == REENTRY_NEW_CALL)
        walk_bodies(&walk, find_way_back);
}

void exits_clear(Exits *exits)
{
    g_clear_pointer(&exits->list, g_array_unref);
}
