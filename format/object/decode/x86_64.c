/* x86-64, through Zydis. */
#include "format/object/decode/backend.h"

#include <Zydis/Zydis.h>
#include <string.h>

typedef struct {
    Decoder base;
    ZydisDecoder zydis;
    ZydisDecodedInstruction last;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t address;
} X86Decoder;

/* Conditions have several names. These are the ones that compilers and objdump print. */
#define RENAME(STEM, stem)                                                            \
    [ZYDIS_MNEMONIC_##STEM##Z] = stem "e", [ZYDIS_MNEMONIC_##STEM##NZ] = stem "ne",   \
    [ZYDIS_MNEMONIC_##STEM##NB] = stem "ae", [ZYDIS_MNEMONIC_##STEM##NBE] = stem "a", \
    [ZYDIS_MNEMONIC_##STEM##NL] = stem "ge", [ZYDIS_MNEMONIC_##STEM##NLE] = stem "g"

static const char *usual_name(ZydisMnemonic mnemonic)
{
    static const char renamed[ZYDIS_MNEMONIC_MAX_VALUE + 1][8] = {
        RENAME(J, "j"),
        RENAME(SET, "set"),
        RENAME(CMOV, "cmov"),
    };
    return renamed[mnemonic][0] ? renamed[mnemonic] : ZydisMnemonicGetString(mnemonic);
}

static Flow flow_of(const X86Decoder *x86)
{
    bool direct = x86->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (x86->last.meta.isa_ext == ZYDIS_ISA_EXT_RTM && x86->last.mnemonic != ZYDIS_MNEMONIC_XBEGIN)
        return FLOW_NEXT;
    switch (x86->last.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_JUMP_CONDITIONAL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return direct ? FLOW_JUMP : FLOW_JUMP_INDIRECT;
    case ZYDIS_CATEGORY_CALL:
        return direct ? FLOW_CALL : FLOW_CALL_INDIRECT;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        return FLOW_NEXT;
    }
}

/* The class of the instructions that do something else than compute or copy; else CLASS_COUNT. */
static InstructionClass service_class(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_FNOP:
        return CLASS_NOP;
    case ZYDIS_MNEMONIC_PUSHFQ:
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_RDPMC:
    case ZYDIS_MNEMONIC_RDMSR:
    case ZYDIS_MNEMONIC_WRMSR:
    case ZYDIS_MNEMONIC_LDMXCSR:
    case ZYDIS_MNEMONIC_STMXCSR:
    case ZYDIS_MNEMONIC_VLDMXCSR:
    case ZYDIS_MNEMONIC_VSTMXCSR:
    case ZYDIS_MNEMONIC_FLDCW:
    case ZYDIS_MNEMONIC_FNSTCW:
    case ZYDIS_MNEMONIC_FNSTSW:
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
        return CLASS_SPECIAL;
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
    case ZYDIS_MNEMONIC_CLFLUSH:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_EMMS:
    case ZYDIS_MNEMONIC_VZEROUPPER:
    case ZYDIS_MNEMONIC_VZEROALL:
        return CLASS_CONTROL;
    default:
        break;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return CLASS_NOP;
    case ZYDIS_CATEGORY_SYSCALL:
        return CLASS_SYSCALL;
    case ZYDIS_CATEGORY_FLAGOP:
    case ZYDIS_CATEGORY_SEGOP:
    case ZYDIS_CATEGORY_RDWRFSGS:
    case ZYDIS_CATEGORY_RDPID:
    case ZYDIS_CATEGORY_PKU:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT:
        return CLASS_SPECIAL;
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_SERIALIZE:
    case ZYDIS_CATEGORY_WAITPKG:
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_IO:
        return CLASS_CONTROL;
    default:
        return decoded->meta.isa_ext == ZYDIS_ISA_EXT_RTM ? CLASS_CONTROL : CLASS_COUNT;
    }
}

static bool only_copies(const ZydisDecodedInstruction *decoded)
{
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_KMASK:
        return true;
    case ZYDIS_CATEGORY_STRINGOP:
        return !g_str_has_prefix(name, "cmps") && !g_str_has_prefix(name, "scas");
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE;
    }
}

/* The class of an instruction that computes or copies, which its operands decide. */
static void classify_work(const X86Decoder *x86, Instruction *instruction)
{
    bool packed = false, floating = x86->last.meta.isa_ext == ZYDIS_ISA_EXT_X87, special = false;
    uint16_t bits = 0;
    for (int i = 0; i < x86->last.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &x86->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
        special |= class == ZYDIS_REGCLASS_SEGMENT || class == ZYDIS_REGCLASS_CONTROL ||
                   class == ZYDIS_REGCLASS_DEBUG;
        if (class >= ZYDIS_REGCLASS_MMX && class <= ZYDIS_REGCLASS_TMM)
            bits = MAX(bits, ZydisRegisterClassGetWidth(ZYDIS_MACHINE_MODE_LONG_64, class));
    }
    if (bits) {
        /* Zydis gives a scalar instruction whole registers wherever it keeps their upper lanes, so
         * the name is the surer sign: "ss" and "sd" stand for scalar, outside the "p" family. */
        const char *name = instruction->mnemonic + (instruction->mnemonic[0] == 'v');
        bool scalar = name[0] != 'p' && !g_str_has_prefix(name, "broadcast") &&
                      (g_str_has_suffix(name, "ss") || g_str_has_suffix(name, "sd") ||
                       g_str_has_suffix(name, "2si"));
        floating = scalar;
        packed = !scalar && !g_str_equal(name, "movd") && !g_str_equal(name, "movq");
    }
    if (packed) {
        ZydisISAExt set = x86->last.meta.isa_ext;
        instruction->class = CLASS_VECTOR;
        instruction->vector_bits = bits;
        instruction->vector_set =
            set == ZYDIS_ISA_EXT_AVX512EVEX ? "AVX-512" : ZydisISAExtGetString(set);
    } else if (special) {
        instruction->class = CLASS_SPECIAL;
    } else if (only_copies(&x86->last)) {
        instruction->class = CLASS_MOVE;
    } else {
        instruction->class = floating ? CLASS_FLOAT : CLASS_ARITHMETIC;
    }
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

/* For an instruction that writes the stack pointer. */
static void measure_stack_change(const X86Decoder *x86, Instruction *instruction)
{
    const ZydisDecodedOperand *source = &x86->operands[1];
    ZydisMnemonic mnemonic = x86->last.mnemonic;
    ZydisInstructionCategory category = x86->last.meta.category;
    bool named = is_register(&x86->operands[0], ZYDIS_REGISTER_RSP);
    bool by_constant = named && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int32_t word = x86->last.operand_width / 8;

    if (category == ZYDIS_CATEGORY_PUSH)
        instruction->stack_change = -word;
    else if ((category == ZYDIS_CATEGORY_POP && !named) || category == ZYDIS_CATEGORY_RET)
        instruction->stack_change = word;
    else if (mnemonic == ZYDIS_MNEMONIC_ADD && by_constant)
        instruction->stack_change = (int32_t)source->imm.value.s;
    else if (mnemonic == ZYDIS_MNEMONIC_SUB && by_constant)
        instruction->stack_change = (int32_t)-source->imm.value.s;
    else if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RSP &&
             source->mem.index == ZYDIS_REGISTER_NONE)
        instruction->stack_change = (int32_t)source->mem.disp.value;
    else
        instruction->stack_unknown = category != ZYDIS_CATEGORY_CALL;
}

static void read_operand(const X86Decoder *x86, const ZydisDecodedOperand *operand,
                         Instruction *instruction)
{
    uint64_t next = instruction->address + instruction->length;
    bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
        instruction->target = next + operand->imm.value.u;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        if (operand->mem.base == ZYDIS_REGISTER_RIP)
            instruction->operand = next + (uint64_t)operand->mem.disp.value;
        if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || instruction->class == CLASS_NOP ||
            instruction->class == CLASS_CONTROL)
            return;
        instruction->loads |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
        instruction->stores |= written;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && written &&
               ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) ==
                   ZYDIS_REGISTER_RSP) {
        measure_stack_change(x86, instruction);
    }
}

static bool decode(Decoder *decoder, const uint8_t *bytes, size_t size, Instruction *instruction)
{
    X86Decoder *x86 = (X86Decoder *)decoder;
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&x86->zydis, bytes, size, &x86->last, x86->operands)))
        return false;
    x86->address = instruction->address;
    instruction->length = x86->last.length;
    instruction->mnemonic = usual_name(x86->last.mnemonic);
    instruction->flow = flow_of(x86);
    instruction->class = instruction->flow == FLOW_NEXT ? service_class(&x86->last) : CLASS_BRANCH;
    if (instruction->class == CLASS_COUNT)
        classify_work(x86, instruction);
    for (int i = 0; i < x86->last.operand_count; i++)
        read_operand(x86, &x86->operands[i], instruction);
    return true;
}

static char *text(Decoder *decoder)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
    };
    X86Decoder *x86 = (X86Decoder *)decoder;
    ZydisFormatter formatter;
    char buffer[256] = "";

    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < G_N_ELEMENTS(style); i++)
        ZydisFormatterSetProperty(&formatter, style[i].property, style[i].value);
    ZydisFormatterFormatInstruction(&formatter, &x86->last, x86->operands,
                                    x86->last.operand_count_visible, buffer, sizeof buffer,
                                    x86->address, NULL);
    GString *result = g_string_new(buffer);
    g_string_replace(result, ZydisMnemonicGetString(x86->last.mnemonic),
                     usual_name(x86->last.mnemonic), 1);
    return g_string_free(result, FALSE);
}

Decoder *decoder_new_x86_64(G_GNUC_UNUSED GError **error)
{
    X86Decoder *x86 = g_new0(X86Decoder, 1);
    x86->base = (Decoder){.decode = decode, .text = text};
    ZydisDecoderInit(&x86->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return &x86->base;
}
