/* Unwind rules, from an object's .eh_frame or .debug_frame. Registers have their DWARF numbers.
 *
 * Looking a rule up replays its unwind entry, so callers keep the result. */
#pragma once

#include "format/object/object.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    CFI_REGISTERS = 33,
};

typedef enum {
    CFI_UNDEFINED,     /* the caller's value is lost */
    CFI_AT_CFA,        /* it is in memory at CFA + offset */
    CFI_IS_CFA,        /* it is CFA + offset */
    CFI_IN_REGISTER,   /* it is register `base` plus `offset` */
    CFI_AT_EXPRESSION, /* it is in memory at the value of `ops`, which begin with the CFA pushed */
    CFI_IS_EXPRESSION, /* it is the value of `ops` */
} CfiHow;

typedef struct {
    uint8_t reg;
    uint8_t how; /* CfiHow */
    uint8_t base;
    uint8_t op_count;
    int32_t offset;
    const Dwarf_Op *ops;
} CfiValue;

typedef struct {
    CfiValue cfa;          /* CFI_IN_REGISTER or CFI_IS_EXPRESSION */
    uint8_t return_column; /* the register that holds the return address after the step */
    bool outermost;        /* the entry says that there is no caller */
    bool signal_frame;     /* the caller was interrupted, so its PC is exact */
    uint8_t count;
    CfiValue saved[]; /* the registers that differ in the caller, except the stack pointer */
} CfiRule;

/* The rule at `address`, or NULL if no unwind entry covers it. Equal rules are shared, and live as
 * long as the object. */
const CfiRule *object_cfi_rule(Object *object, uint64_t address);
