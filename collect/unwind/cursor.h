/* A thread's registers and a copy of its stack, and the step from a frame to its caller's. */
#pragma once

#include "collect/arch/arch.h"
#include "format/rows.h"

typedef struct {
    uint64_t registers[CFI_REGISTERS];
    uint64_t known; /* a bit for each register */

    const uint8_t *stack; /* the copy, which the caller keeps */
    uint64_t stack_address;
    size_t stack_size;
} Cursor;

/* From the registers of a sample, in the kernel's order. */
Cursor cursor_from_sample(const uint64_t *registers, const uint8_t *stack, size_t size);

/* From all that is known of a blocked thread. */
Cursor cursor_from_pointers(uint64_t pc, uint64_t sp, const uint8_t *stack, size_t size);

static inline bool cursor_knows(const Cursor *cursor, unsigned reg)
{
    return reg < CFI_REGISTERS && cursor->known >> reg & 1;
}

static inline void cursor_set(Cursor *cursor, unsigned reg, uint64_t value)
{
    cursor->registers[reg] = value;
    cursor->known |= UINT64_C(1) << reg;
}

/* A word of the stack; false if the copy does not hold it. */
static inline bool cursor_read(const Cursor *cursor, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - cursor->stack_address;
    if (offset >= cursor->stack_size || cursor->stack_size - offset < sizeof *value)
        return false;
    memcpy(value, cursor->stack + offset, sizeof *value);
    return true;
}

/* Moves to the caller's frame, or says in `cut` why it cannot. */
bool cursor_step(Cursor *cursor, const CfiRule *rule, FrameKind *cut);
