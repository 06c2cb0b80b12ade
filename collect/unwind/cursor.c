#include "collect/unwind/cursor.h"

#include "collect/unwind/expression.h"

Cursor cursor_from_sample(const uint64_t *registers, const uint8_t *stack, size_t size)
{
    Cursor cursor = {.stack = {stack, 0, size}};
    for (unsigned i = 0; i < ARCH.sample_count; i++)
        cursor_set(&cursor, ARCH.sample_order[i], registers[i]);
    cursor.stack.address = cursor.registers[ARCH.sp];
    return cursor;
}

Cursor cursor_from_pointers(uint64_t pc, uint64_t sp, const uint8_t *stack, size_t size)
{
    Cursor cursor = {.stack = {stack, sp, size}};
    cursor_set(&cursor, ARCH.pc, pc);
    cursor_set(&cursor, ARCH.sp, sp);
    return cursor;
}

static inline bool read_saved(const Cursor *cursor, unsigned reg, uint64_t address, uint64_t *value)
{
    if (G_LIKELY(memory_read(&cursor->stack, address, value)))
        return true;
    /* Compilers leave a rule in force after the epilogue has popped its register. */
    enum {
        POPPED_BYTES = 128
    };
    if (cursor->stack.address - address - 1 >= POPPED_BYTES)
        return memory_read(&cursor->outer, address, value);
    *value = cursor->registers[reg];
    return reg != ARCH.pc && cursor_knows(cursor, reg);
}

static inline bool evaluate(const Cursor *cursor, const CfiValue *rule, uint64_t cfa,
                            uint64_t *value)
{
    if (G_LIKELY(rule->how == CFI_AT_CFA))
        return read_saved(cursor, rule->reg, cfa + rule->offset, value);
    switch (rule->how) {
    case CFI_IS_CFA:
        *value = cfa + rule->offset;
        return true;
    case CFI_IN_REGISTER:
        *value = cursor->registers[rule->base] + rule->offset;
        return cursor_knows(cursor, rule->base);
    case CFI_AT_EXPRESSION:
        return expression_evaluate(rule, cursor, cfa, value) &&
               read_saved(cursor, rule->reg, *value, value);
    case CFI_IS_EXPRESSION:
        return expression_evaluate(rule, cursor, cfa, value);
    default:
        return false;
    }
}

static void trail_extend(Trail *trail, uint64_t sp, const uint64_t *values, unsigned count)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    trail->sp = sp;
    for (unsigned i = 0; i < count; i++)
        trail->all = (trail->all ^ trail->all >> 32) * odd + values[i] + sp;
}

bool cursor_step(Cursor *cursor, const CfiRule *rule, FrameKind *cut)
{
    uint64_t cfa;
    if (!evaluate(cursor, &rule->cfa, 0, &cfa)) {
        *cut = FRAME_CUT_REGISTER;
        return false;
    }
    /* Every rule reads the callee's registers, so none is changed until all are worked out. */
    uint64_t values[CFI_REGISTERS], known = cursor->known | UINT64_C(1) << ARCH.sp;
    bool return_was_saved = false;
    for (unsigned i = 0; i < rule->count; i++) {
        uint64_t bit = UINT64_C(1) << rule->saved[i].reg;
        values[i] = 0;
        known = evaluate(cursor, &rule->saved[i], cfa, &values[i]) ? known | bit : known & ~bit;
        return_was_saved |= rule->saved[i].reg == rule->return_column;
    }

    /* Stacks grow down, except where a signal's handler ran on a stack of its own. */
    uint64_t sp = cursor->registers[ARCH.sp], pc = cursor->registers[ARCH.pc];
    cursor->registers[ARCH.sp] = cfa;
    for (unsigned i = 0; i < rule->count; i++)
        cursor->registers[rule->saved[i].reg] = values[i];
    cursor->known = known;
    if (!cursor_knows(cursor, rule->return_column)) {
        *cut = return_was_saved ? FRAME_CUT_COPY : FRAME_CUT_REGISTER;
        return false;
    }
    cursor_set(cursor, ARCH.pc, arch_plain_address(cursor->registers[rule->return_column]));
    uint64_t caller_sp = cursor->registers[ARCH.sp]; /* not the CFA in longjmp */
    if (!rule->signal_frame &&
        (caller_sp < sp || (caller_sp == sp && cursor->registers[ARCH.pc] == pc))) {
        *cut = FRAME_CUT_GARBAGE;
        return false;
    }
    if (G_UNLIKELY(cursor->trail))
        trail_extend(cursor->trail, cursor->registers[ARCH.sp], values, rule->count);
    return true;
}
