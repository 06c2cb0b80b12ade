/* aarch64, through Capstone.
 *
 * Capstone gives the names and the text. What an instruction does is read from its encoding group,
 * which also holds for the extensions that an older Capstone does not know. The library is loaded
 * on first use: its relocations would add half a millisecond to every start of rec and ana. */
#include "format/object/decode/backend.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <string.h>

#define CAPSTONE_LIBRARY "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)
#define CAPSTONE(a64, function) ((typeof(&(function)))dlsym((a64)->library, #function))

enum {
    WORD_SIZE = 4,
    SP = 31,
};

typedef struct {
    Decoder base;
    void *library;
    typeof(&cs_disasm_iter) disassemble;
    csh handle;
    cs_insn *last;
} A64Decoder;

static uint32_t field(uint32_t word, int low, int width)
{
    return word >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, int low, int width)
{
    int64_t sign = 1L << (width - 1);
    return (field(word, low, width) ^ sign) - sign;
}

static void set_vector(Instruction *instruction, const char *set, uint16_t bits)
{
    instruction->class = CLASS_VECTOR;
    instruction->vector_set = set;
    instruction->vector_bits = bits;
}

static bool read_branch(uint32_t word, Instruction *instruction)
{
    int64_t words;
    if ((word & 0xfe000000) == 0xd6000000) { /* to a register, perhaps authenticated */
        uint32_t kind = field(word, 21, 2);
        instruction->flow = kind == 2   ? FLOW_RETURN
                            : kind == 1 ? FLOW_CALL_INDIRECT
                                        : FLOW_JUMP_INDIRECT;
        return true;
    }
    instruction->flow = FLOW_JUMP_CONDITIONAL;
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        instruction->flow = field(word, 31, 1) ? FLOW_CALL : FLOW_JUMP;
        words = signed_field(word, 0, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        words = signed_field(word, 5, 19); /* b.cond, cbz */
    } else if ((word & 0x7e000000) == 0x36000000) {
        words = signed_field(word, 5, 14); /* tbz */
    } else {
        instruction->flow = FLOW_NEXT;
        return false;
    }
    instruction->target = instruction->address + (uint64_t)(words * WORD_SIZE);
    return true;
}

static InstructionClass system_class(uint32_t word)
{
    if ((word & 0xffe0001f) == 0xd4000001)
        return CLASS_SYSCALL;
    if ((word & 0xfffff01f) == 0xd503201f) { /* hints, of which 1 to 5 wait or wake */
        uint32_t hint = field(word, 5, 7);
        return hint >= 1 && hint <= 5 ? CLASS_CONTROL : CLASS_NOP;
    }
    bool moves = (word & 0xffd00000) == 0xd5100000 || (word & 0xfff8f01f) == 0xd500401f;
    return moves ? CLASS_SPECIAL : CLASS_CONTROL;
}

static void read_memory_access(uint32_t word, Instruction *instruction)
{
    bool simd = field(word, 26, 1), on_stack = field(word, 5, 5) == SP;
    uint32_t size = field(word, 30, 2), form = field(word, 28, 2);
    bool atomic = (word & 0x3f200c00) == 0x38200000 || (word & 0x3fa07c00) == 0x08a07c00;
    bool loads = field(word, 22, 1), whole = simd && size == 2; /* of a q register */

    instruction->class = atomic ? CLASS_ARITHMETIC : CLASS_MOVE;
    if (form == 0 && simd) { /* ld1 and its kin */
        set_vector(instruction, "NEON", field(word, 30, 1) ? 128 : 64);
        whole = false;
    } else if (form == 1 && !field(word, 24, 1)) { /* a literal */
        loads = true;
        instruction->operand = instruction->address + (uint64_t)(signed_field(word, 5, 19) * 4);
    } else if (form == 2 && on_stack && field(word, 23, 1)) { /* a pair, with write-back */
        int scale = simd ? 4 << size : size == 2 ? 8 : 4;
        instruction->stack_change = (int32_t)signed_field(word, 15, 7) * scale;
    } else if (form == 3) { /* one register */
        if (!simd && !atomic && size == 3 && field(word, 22, 2) == 2) {
            instruction->class = CLASS_CONTROL; /* a prefetch */
            return;
        }
        loads |= !simd && field(word, 23, 1);
        whole = simd && field(word, 23, 1);
        if (on_stack && (word & 0x01200400) == 0x00000400)
            instruction->stack_change = (int32_t)signed_field(word, 12, 9);
    }
    if (whole)
        set_vector(instruction, "NEON", 128);
    instruction->loads = loads || atomic;
    instruction->stores = !loads || atomic;
}

static void read_integer(uint32_t word, Instruction *instruction)
{
    bool to_sp = field(word, 0, 5) == SP;
    bool copies = g_str_has_prefix(instruction->mnemonic, "mov") ||
                  g_str_equal(instruction->mnemonic, "csel");

    instruction->class = copies ? CLASS_MOVE : CLASS_ARITHMETIC;
    if ((word & 0x9f000000) == 0x10000000) { /* adr */
        int64_t offset = signed_field(word, 5, 19) * 4 + field(word, 29, 2);
        instruction->operand = instruction->address + (uint64_t)offset;
    } else if (to_sp && (word & 0xbf8003e0) == 0x910003e0) { /* add or sub sp, sp, constant */
        int32_t amount = (int32_t)(field(word, 10, 12) << (12 * field(word, 22, 1)));
        instruction->stack_change = field(word, 30, 1) ? -amount : amount;
    } else if (to_sp) { /* elsewhere register 31 is the zero register */
        instruction->stack_unknown = (word & 0x3f800000) == 0x11000000 ||
                                     (word & 0x3fe00000) == 0x0b200000 ||
                                     (word & 0x7f800000) == 0x12000000;
    }
}

static void classify(uint32_t word, Instruction *instruction)
{
    uint32_t group = field(word, 25, 4);
    if (group < 2) {
        instruction->class = CLASS_CONTROL;
    } else if (group < 4) {
        set_vector(instruction, "SVE", 0);
        instruction->loads = field(word, 31, 1) && field(word, 29, 2) != 3;
        instruction->stores = field(word, 29, 3) == 7;
    } else if ((group & 0xe) == 0xa) {
        instruction->class = read_branch(word, instruction) ? CLASS_BRANCH : system_class(word);
    } else if ((group & 0x5) == 0x4) {
        read_memory_access(word, instruction);
    } else if (group == 0xf) {
        instruction->class = g_str_equal(instruction->mnemonic, "fmov") ? CLASS_MOVE : CLASS_FLOAT;
    } else if (group == 0x7) {
        set_vector(instruction, "NEON", field(word, 30, 1) ? 128 : 64);
    } else {
        read_integer(word, instruction);
    }
}

static bool decode(Decoder *decoder, const uint8_t *bytes, size_t size, Instruction *instruction)
{
    A64Decoder *a64 = (A64Decoder *)decoder;
    uint64_t address = instruction->address;
    uint32_t word;

    if (size < WORD_SIZE)
        return false;
    memcpy(&word, bytes, WORD_SIZE);
    word = GUINT32_FROM_LE(word);
    if (!a64->disassemble(a64->handle, &bytes, &size, &address, a64->last)) {
        g_strlcpy(a64->last->mnemonic, ".inst", sizeof a64->last->mnemonic);
        g_snprintf(a64->last->op_str, sizeof a64->last->op_str, "0x%08x", word);
    }
    instruction->length = WORD_SIZE;
    instruction->mnemonic = g_intern_string(a64->last->mnemonic);
    classify(word, instruction);
    return true;
}

static char *text(Decoder *decoder)
{
    const cs_insn *last = ((A64Decoder *)decoder)->last;
    return g_strchomp(g_strconcat(last->mnemonic, " ", last->op_str, NULL));
}

static void clear(Decoder *decoder)
{
    A64Decoder *a64 = (A64Decoder *)decoder;
    CAPSTONE(a64, cs_free)(a64->last, 1);
    CAPSTONE(a64, cs_close)(&a64->handle);
    dlclose(a64->library);
}

Decoder *decoder_new_aarch64(GError **error)
{
    g_autofree A64Decoder *a64 = g_new0(A64Decoder, 1);
    a64->library = dlopen(CAPSTONE_LIBRARY, RTLD_NOW | RTLD_NODELETE);
    if (!a64->library ||
        CAPSTONE(a64, cs_open)(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &a64->handle) != CS_ERR_OK) {
        (void)error_fail(error, "decoding aarch64 needs " CAPSTONE_LIBRARY ": install Capstone");
        return NULL;
    }
    a64->base = (Decoder){.decode = decode, .text = text, .clear = clear};
    a64->disassemble = CAPSTONE(a64, cs_disasm_iter);
    a64->last = CAPSTONE(a64, cs_malloc)(a64->handle);
    return (Decoder *)g_steal_pointer(&a64);
}
