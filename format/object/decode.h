/* Decodes machine instructions of either architecture, on either host.
 *
 * One thread at a time may use a decoder. The strings of an Instruction live as long as it. */
#pragma once

#include "format/error.h"

#include <stdint.h>

#ifdef __aarch64__
#define NATIVE_ARCH "aarch64"
#else
#define NATIVE_ARCH "x86_64"
#endif

enum {
    INSTRUCTION_MAX_LENGTH = 15,
};

typedef enum {
    FLOW_NEXT, /* not a branch */
    FLOW_JUMP,
    FLOW_JUMP_CONDITIONAL,
    FLOW_JUMP_INDIRECT,
    FLOW_CALL,
    FLOW_CALL_INDIRECT,
    FLOW_RETURN,
} Flow;

/* What an instruction is for. It has one class, and may load or store besides. */
typedef enum {
    CLASS_MOVE,       /* only copies data: between registers, or to or from memory */
    CLASS_ARITHMETIC, /* integer arithmetic and logic */
    CLASS_FLOAT,      /* scalar floating point */
    CLASS_VECTOR,
    CLASS_SPECIAL, /* moves to or from flags, segment, control and system registers */
    CLASS_CONTROL, /* fences, traps, cache and processor control */
    CLASS_SYSCALL,
    CLASS_NOP,
    CLASS_BRANCH,
    CLASS_COUNT,
} InstructionClass;

typedef struct {
    uint64_t address;
    uint8_t length;
    const char *mnemonic; /* without prefixes */

    Flow flow;
    uint64_t target;  /* of a direct jump or call; else 0 */
    uint64_t operand; /* the address of a PC-relative operand, such as a GOT slot; else 0 */

    /* What it adds to the stack pointer: -8 for a push, and 0 for a call, which is seen as having
     * returned. `stack_unknown` says that it sets the pointer by something else than a constant. */
    int32_t stack_change;
    bool stack_unknown;

    InstructionClass class;
    bool loads, stores;
    uint16_t vector_bits;   /* CLASS_VECTOR: the width, or 0 if the processor chooses it */
    const char *vector_set; /* CLASS_VECTOR: "SSE2", "AVX2", "NEON" and so on */
} Instruction;

typedef struct Decoder Decoder;

/* `arch` is "x86_64" or "aarch64", as in an experiment's run row. */
Decoder *decoder_new(const char *arch, GError **error);

void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* Decodes the start of `bytes`, which lie at `address`. False if they are no instruction. */
bool decoder_decode(Decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                    Instruction *instruction);

/* The instruction that was last decoded, as a new string: on x86-64, in Intel's syntax. */
char *decoder_text(Decoder *decoder);

/* The address that an instruction names, or 0. */
static inline uint64_t instruction_referent(const Instruction *instruction)
{
    return instruction->target ? instruction->target : instruction->operand;
}

static inline bool flow_is_call(Flow flow)
{
    return flow == FLOW_CALL || flow == FLOW_CALL_INDIRECT;
}
