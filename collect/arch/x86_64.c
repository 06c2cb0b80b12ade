#include "collect/arch/arch.h"

#ifdef __x86_64__

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

static const uint8_t SAMPLE_ORDER[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                       R8,  R9,  R10, R11, R12, R13, R14, R15};

#define CFA(register, bytes) .cfa = {.how = CFI_IN_REGISTER, .base = (register), .offset = (bytes)}
#define SAVED(register, bytes)                                  \
    {                                                           \
        .reg = (register), .how = CFI_AT_CFA, .offset = (bytes) \
    }

static const CfiRule ON_ENTRY = {CFA(RSP, 8), .return_column = RIP, .count = 1,
                                 .saved = {SAVED(RIP, -8)}};
static const CfiRule AFTER_PUSH = {CFA(RSP, 16), .return_column = RIP, .count = 1,
                                   .saved = {SAVED(RIP, -8)}};
static const CfiRule FRAMED = {CFA(RBP, 16), .return_column = RIP, .count = 2,
                               .saved = {SAVED(RBP, -16), SAVED(RIP, -8)}};

const Arch ARCH = {
    .sample_mask = 0xff01ff, /* all but the flags and the segment registers */
    .sample_count = G_N_ELEMENTS(SAMPLE_ORDER),
    .sample_order = SAMPLE_ORDER,
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .argument = RDI,
    .system_call = "\x0f\x05",
    .result = RAX,
    .entry_rule = &ON_ENTRY,
    .frame_pointer_rule = &FRAMED,
};

uint64_t arch_plain_address(uint64_t address)
{
    return address;
}

static bool has_at(const uint8_t *code, size_t size, size_t offset, const char *bytes)
{
    return offset + strlen(bytes) <= size && memcmp(code + offset, bytes, strlen(bytes)) == 0;
}

const CfiRule *arch_rule_from_code(const uint8_t *code, size_t size, uint64_t offset)
{
    static const char ENDBR64[] = "\xf3\x0f\x1e\xfa", PUSH_AND_SET_RBP[] = "\x55\x48\x89\xe5",
                      RET[] = "\xc3";
    size_t start = has_at(code, size, 0, ENDBR64) ? strlen(ENDBR64) : 0;
    if (!has_at(code, size, start, PUSH_AND_SET_RBP))
        return NULL;
    if (offset <= start || has_at(code, size, offset, RET))
        return &ON_ENTRY;
    return offset == start + 1 ? &AFTER_PUSH : &FRAMED;
}

/* Here a call leaves its return address on the stack, where the unwinder can search for it. */
CfiRule *arch_deduce_rule(Object *object G_GNUC_UNUSED, uint64_t pc G_GNUC_UNUSED,
                          bool exact G_GNUC_UNUSED, const CfiRule *stated G_GNUC_UNUSED)
{
    return NULL;
}

#endif
