#include "collect/unwind/expression.h"

typedef struct {
    uint64_t values[16];
    size_t depth;
} Operands;

static bool push(Operands *stack, uint64_t value)
{
    if (stack->depth == G_N_ELEMENTS(stack->values))
        return false;
    stack->values[stack->depth++] = value;
    return true;
}

static bool pop(Operands *stack, uint64_t *value)
{
    if (stack->depth == 0)
        return false;
    *value = stack->values[--stack->depth];
    return true;
}

static bool push_register(Operands *stack, const Cursor *cursor, uint64_t reg, uint64_t offset)
{
    return cursor_knows(cursor, (unsigned)MIN(reg, CFI_REGISTERS)) &&
           push(stack, cursor->registers[reg] + offset);
}

static bool combine(Operands *stack, unsigned atom, uint64_t a, uint64_t b)
{
    switch (atom) {
    case DW_OP_plus:
        return push(stack, a + b);
    case DW_OP_minus:
        return push(stack, a - b);
    case DW_OP_mul:
        return push(stack, a * b);
    case DW_OP_and:
        return push(stack, a & b);
    case DW_OP_or:
        return push(stack, a | b);
    case DW_OP_shl:
        return push(stack, b < 64 ? a << b : 0);
    case DW_OP_shr:
        return push(stack, b < 64 ? a >> b : 0);
    case DW_OP_ge:
        return push(stack, (int64_t)a >= (int64_t)b);
    case DW_OP_lt:
        return push(stack, (int64_t)a < (int64_t)b);
    default:
        return false;
    }
}

static bool apply(Operands *stack, const Dwarf_Op *op, const Cursor *cursor, uint64_t cfa)
{
    uint64_t a, b;
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(stack, cfa);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(stack, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(stack, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(stack, cursor, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
        return push_register(stack, cursor, op->number, op->number2);
    case DW_OP_drop:
        return pop(stack, &a);
    case DW_OP_dup:
        return pop(stack, &a) && push(stack, a) && push(stack, a);
    case DW_OP_deref:
        return pop(stack, &a) && cursor_read(cursor, a, &b) && push(stack, b);
    case DW_OP_plus_uconst:
        return pop(stack, &a) && push(stack, a + op->number);
    default:
        return pop(stack, &b) && pop(stack, &a) && combine(stack, op->atom, a, b);
    }
}

bool expression_evaluate(const CfiValue *rule, const Cursor *cursor, uint64_t cfa, uint64_t *result)
{
    Operands stack = {0};
    for (size_t i = 0; i < rule->op_count; i++) {
        if (!apply(&stack, &rule->ops[i], cursor, cfa))
            return false;
    }
    return pop(&stack, result);
}
