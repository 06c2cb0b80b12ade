#include "collect/arch/arch.h"

#ifdef __aarch64__

enum {
    FP = 29,
    LR,
    SP,
    PC
};

static const uint8_t SAMPLE_ORDER[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                       22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC};

static const CfiRule ON_ENTRY = {.cfa = {.how = CFI_IN_REGISTER, .base = SP}, .return_column = LR};

/* The frame record may lie anywhere in its frame, so it does not give the caller's stack pointer.
 */
static const CfiRule FRAMED = {
    .cfa = {.how = CFI_IN_REGISTER, .base = FP, .offset = 16},
    .return_column = LR,
    .count = 3,
    .saved = {{.reg = FP, .how = CFI_AT_CFA, .offset = -16},
              {.reg = LR, .how = CFI_AT_CFA, .offset = -8},
              {.reg = SP, .how = CFI_UNDEFINED}},
};

const Arch ARCH = {
    .sample_mask = (UINT64_C(1) << G_N_ELEMENTS(SAMPLE_ORDER)) - 1,
    .sample_count = G_N_ELEMENTS(SAMPLE_ORDER),
    .sample_order = SAMPLE_ORDER,
    .pc = PC,
    .sp = SP,
    .fp = FP,
    .argument = 0,
    .entry_rule = &ON_ENTRY,
    .frame_pointer_rule = &FRAMED,
};

uint64_t arch_plain_address(uint64_t address)
{
    /* XPACLRI, which does nothing on a processor that does not sign. */
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
}

const CfiRule *arch_rule_from_code(const uint8_t *code G_GNUC_UNUSED, size_t size G_GNUC_UNUSED,
                                   uint64_t offset G_GNUC_UNUSED)
{
    return NULL;
}

#endif
