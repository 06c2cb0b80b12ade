/* Unwind rules for aarch64 code that has no unwind entries, above all the kernel's vDSO.
 *
 * A frame record does not give the caller's stack pointer, which the caller's own rule needs. But
 * the code on the way to the function's return does: it says what is popped, and from where. */
#include "collect/arch/arch.h"

#ifdef __aarch64__

#include <signal.h>
#include <string.h>

enum {
    FIRST_PRESERVED = 19,
    LR = 30,
    SP,
    PC,
    INSTRUCTIONS_MAX = 1024,
    EPILOGUE_MAX = 8,
};

/* What running from the place in question to `address` has done. */
typedef struct {
    uint64_t address;
    int32_t sp;           /* its change so far */
    uint32_t stored;      /* registers that were saved on the way, so were still the caller's */
    uint32_t loaded;      /* the other registers that were restored */
    int32_t from[LR + 1]; /* and from where, relative to the first stack pointer */
} Path;

typedef enum {
    GOES_ON,
    RETURNS,
    IS_LOST,
} Step;

static uint32_t instruction_at(Object *object, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = object_bytes(object, address, &size);
    uint32_t instruction = 0;
    if (bytes && size >= sizeof instruction)
        memcpy(&instruction, bytes, sizeof instruction);
    return instruction;
}

static uint32_t bits(uint32_t instruction, int low, int count)
{
    return instruction >> low & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t instruction, int low, int count)
{
    return (int32_t)(instruction << (32 - low - count)) >> (32 - count);
}

static void transfer(Path *path, uint32_t reg, bool loads, int32_t offset)
{
    if (reg < FIRST_PRESERVED || reg > LR)
        return;
    if (loads) {
        path->loaded |= 1U << reg & ~path->stored;
        path->from[reg] = offset;
    } else {
        path->stored |= 1U << reg;
    }
}

/* A load or store of 64-bit registers at the stack pointer, which it may move before or after. */
static void access_stack(Path *path, uint32_t instruction)
{
    enum {
        AFTER = 1,
        BEFORE = 3
    };
    bool pair = (instruction & 0x3a000000) == 0x28000000;
    bool indexed = (instruction & 0xfba00400) == 0xf8000400;
    bool vector = bits(instruction, 26, 1), loads = bits(instruction, 22, 1);
    uint32_t mode = 0;
    int32_t offset = (int32_t)bits(instruction, 10, 12) * 8;
    if (pair) {
        int32_t scale = vector ? 4 << bits(instruction, 30, 2) : 4 << bits(instruction, 31, 1);
        mode = bits(instruction, 23, 2);
        offset = signed_bits(instruction, 15, 7) * scale;
    } else if (indexed) {
        mode = bits(instruction, 10, 2);
        offset = signed_bits(instruction, 12, 9);
    } else if ((instruction & 0xff800000) != 0xf9000000) {
        return;
    }
    int32_t place = path->sp + (mode == AFTER ? 0 : offset);
    path->sp += mode == AFTER || mode == BEFORE ? offset : 0;
    if (vector || !bits(instruction, 31, 1))
        return;
    transfer(path, bits(instruction, 0, 5), loads, place);
    if (pair)
        transfer(path, bits(instruction, 10, 5), loads, place + 8);
}

static void branch(const Path *path, int32_t instructions, GArray *pending)
{
    Path other = *path;
    other.address += (uint64_t)((int64_t)instructions * 4);
    g_array_append_val(pending, other);
}

static bool is_return(uint32_t instruction)
{
    return instruction == 0xd65f03c0 ||
           (instruction & ~0x400U) == 0xd65f0bff; /* ret, retaa, retab */
}

/* Runs one instruction. Where a branch leads is added to `pending`. */
static Step run(Path *path, uint32_t instruction, GArray *pending)
{
    bool from_sp = bits(instruction, 5, 5) == SP, to_sp = bits(instruction, 0, 5) == SP;
    if (is_return(instruction))
        return RETURNS;
    if (instruction >> 16 == 0 || (instruction & 0xfefff000) == 0xd61f0000 ||
        (instruction & 0xffe00000) == 0xd4200000) /* udf, br, brk */
        return IS_LOST;
    if ((instruction & 0xfc000000) == 0x14000000) { /* b */
        branch(path, signed_bits(instruction, 0, 26), pending);
        return IS_LOST;
    }
    if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000) {
        branch(path, signed_bits(instruction, 5, 19), pending); /* b.cond, cbz, cbnz */
    } else if ((instruction & 0x7e000000) == 0x36000000) {
        branch(path, signed_bits(instruction, 5, 14), pending);                /* tbz, tbnz */
    } else if ((instruction & 0xbf800000) == 0x91000000 && to_sp && from_sp) { /* add, sub */
        int32_t size = (int32_t)bits(instruction, 10, 12) << 12 * bits(instruction, 22, 1);
        path->sp += bits(instruction, 30, 1) ? -size : size;
    } else if (to_sp && ((instruction & 0xbf800000) == 0x91000000 ||
                         (instruction & 0xbfe00000) == 0x8b200000)) {
        return IS_LOST; /* the stack pointer is set from another register */
    } else if (from_sp) {
        access_stack(path, instruction);
    }
    path->address += 4;
    return GOES_ON;
}

static bool find_return(Object *object, Path *path)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Path));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_array_append_val(pending, *path);
    for (guint i = 0; i < pending->len; i++) {
        *path = g_array_index(pending, Path, i);
        Step step = GOES_ON;
        while (step == GOES_ON && g_hash_table_size(seen) < INSTRUCTIONS_MAX &&
               g_hash_table_add(seen, GSIZE_TO_POINTER(path->address)))
            step = run(path, instruction_at(object, path->address), pending);
        if (step == RETURNS)
            return path->sp >= 0;
    }
    return false;
}

static CfiRule *rule_new(int32_t frame_size, uint8_t return_column)
{
    CfiRule *rule = g_malloc0(sizeof *rule + CFI_REGISTERS * sizeof *rule->saved);
    rule->cfa = (CfiValue){.how = CFI_IN_REGISTER, .base = SP, .offset = frame_size};
    rule->return_column = return_column;
    return rule;
}

static void rule_add(CfiRule *rule, unsigned reg, int32_t offset)
{
    rule->saved[rule->count++] =
        (CfiValue){.reg = (uint8_t)reg, .how = CFI_AT_CFA, .offset = offset};
}

/* The kernel has put a siginfo_t and a ucontext_t on the stack, with the registers in order. */
static CfiRule *signal_rule_new(void)
{
    CfiRule *rule = rule_new(0, PC);
    rule->signal_frame = true;
    for (unsigned reg = 0; reg <= PC; reg++)
        rule_add(rule, reg,
                 (int32_t)(sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) +
                           reg * sizeof(uint64_t)));
    return rule;
}

static bool is_signal_return(Object *object, uint64_t address)
{
    return instruction_at(object, address) == 0xd2801168 &&   /* mov x8, #SYS_rt_sigreturn */
           instruction_at(object, address + 4) == 0xd4000001; /* svc #0 */
}

/* Whether the function returns in a few instructions, none of which branches. */
static bool is_in_epilogue(Object *object, uint64_t pc)
{
    for (uint64_t i = 0; i < EPILOGUE_MAX; i++) {
        uint32_t instruction = instruction_at(object, pc + 4 * i);
        bool is_hint = (instruction & 0xfffff01f) == 0xd503201f;
        if ((instruction & 0x1c000000) == 0x14000000 && !is_hint)
            return is_return(instruction);
    }
    return false;
}

CfiRule *arch_deduce_rule(Object *object, uint64_t pc, bool exact, const CfiRule *stated)
{
    /* Before version 15, clang's rules go on using the frame pointer after it has been popped. */
    if (stated && !(exact && stated->cfa.base == ARCH.fp && is_in_epilogue(object, pc)))
        return NULL;
    if (is_signal_return(object, pc) ||
        (exact && (is_signal_return(object, pc - 4) || is_signal_return(object, pc - 8))))
        return signal_rule_new();
    Path path = {.address = pc};
    /* After a call the link register no longer holds the function's own return address. */
    if (!find_return(object, &path) || !(exact || path.loaded >> LR & 1))
        return NULL;
    CfiRule *rule = rule_new(path.sp, LR);
    for (unsigned reg = FIRST_PRESERVED; reg <= LR; reg++)
        if (path.loaded >> reg & 1)
            rule_add(rule, reg, path.from[reg] - path.sp);
    return rule;
}

#endif
