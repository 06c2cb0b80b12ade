/* What unwinding must know about the processor. One file here defines it for each architecture.
 * Registers have their DWARF numbers. */
#pragma once

#include "format/object/cfi.h"

typedef struct {
    uint64_t sample_mask; /* the registers that a sample carries, in perf's numbering */
    unsigned sample_count;
    const uint8_t *sample_order; /* the number of each of them, in the order in which they come */

    uint8_t pc, sp, fp;
    uint8_t argument; /* the first of a system call */

    /* Where the C library's unwind entries end at some system calls: that instruction, and the
     * register of its result. Else NULL. */
    const char *system_call;
    uint8_t result;

    const CfiRule *entry_rule;         /* at a function's first instruction, and in a PLT stub */
    const CfiRule *frame_pointer_rule; /* in a function that has set up the frame pointer */
} Arch;

extern const Arch ARCH;

/* A return address without the signature that the processor may have put in it. */
uint64_t arch_plain_address(uint64_t address);

/* The rule, `offset` bytes into its code, for a function that has no unwind entry but is known by
 * its first instructions: one that sets up the frame pointer, or a signal's return. Else NULL. */
const CfiRule *arch_rule_from_code(const uint8_t *code, size_t size, uint64_t offset);

/* A new rule, for the caller to free, that the code at `pc` implies; or NULL. Unless it is
 * `exact`, `pc` is a return address. `stated` is what the unwind entry says, if there is one, and
 * is overruled only where compilers are known to leave it stale. */
CfiRule *arch_deduce_rule(Object *object, uint64_t pc, bool exact, const CfiRule *stated);
