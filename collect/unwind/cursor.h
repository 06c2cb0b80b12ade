/* A thread's registers and a copy of its stack, and the step from a frame to its caller's. */
#pragma once

#include "collect/arch/arch.h"
#include "format/rows.h"

/* A copy of some of a thread's memory. The caller keeps the bytes. */
typedef struct {
    const uint8_t *bytes;
    uint64_t address;
    size_t size;
} Memory;

/* A digest of what the steps of a walk have restored, by which two walks can be compared. */
typedef struct {
    uint64_t all;
    uint64_t sp; /* after the last step */
} Trail;

typedef struct {
    uint64_t registers[CFI_REGISTERS];
    uint64_t known; /* a bit for each register */
    Memory stack;   /* from the stack pointer up */
    Memory outer;   /* for what lies beyond that; may be empty */
    Trail *trail;   /* may be NULL */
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

static inline bool memory_read(const Memory *memory, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - memory->address;
    if (offset >= memory->size || memory->size - offset < sizeof *value)
        return false;
    memcpy(value, memory->bytes + offset, sizeof *value);
    return true;
}

/* A word of the stack; false if no copy holds it. */
static inline bool cursor_read(const Cursor *cursor, uint64_t address, uint64_t *value)
{
    return memory_read(&cursor->stack, address, value) ||
           memory_read(&cursor->outer, address, value);
}

/* Moves to the caller's frame, or says in `cut` why it cannot. */
bool cursor_step(Cursor *cursor, const CfiRule *rule, FrameKind *cut);
