/* The machine code behind a profile's frames, decoded a function at a time.
 *
 * Whatever it returns lives as long as it does, unless it says otherwise. */
#pragma once

#include "analyze/model/binary.h"
#include "format/object/decode.h"

typedef struct Code Code;

typedef struct {
    uint64_t address;
    uint32_t length;
    uint32_t first_place, depth; /* its chain of inlined calls, once the body has been located */
} Step;

/* A function as it lies in memory, or a lone instruction that is in none. */
typedef struct {
    Id object;
    uint64_t address, size;
    const uint8_t *bytes; /* NULL if they are gone */
    GArray *steps;        /* its instructions, in order; none without `bytes` */
    GArray *places;       /* of SourcePlace; NULL until it has been located */
} Body;

Code *code_new(const Profile *profile, GError **error);
void code_free(Code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Code, code_free)

Binary *code_binary(Code *code, Id object);

/* NULL for a frame that is no place in an object. */
Body *code_body(Code *code, Id frame);

/* Sorts an array of distinct bodies by object and address, and gives their steps their places. */
void code_locate(Code *code, GPtrArray *bodies);

/* The address of a frame's instruction, which for a return address is the call's, if the code is
 * there to tell. False if the frame is not at one instruction. */
bool code_frame_address(Code *code, Id frame, uint64_t *address);

bool code_decode(Code *code, Id object, uint64_t address, Instruction *instruction);

/* These describe the instruction that was last decoded, in new strings. The target is the name of
 * what it branches or points to, as "name+0x10", or NULL. */
char *code_text(Code *code, Id object);
char *code_target(Code *code, Id object, const Instruction *instruction);

/* The index of the step that holds an address, or -1. */
int body_step_at(const Body *body, uint64_t address);

static inline const Step *body_step(const Body *body, guint index)
{
    return &g_array_index(body->steps, Step, index);
}

static inline const SourcePlace *body_place(const Body *body, const Step *step, guint level)
{
    return &g_array_index(body->places, SourcePlace, step->first_place + level);
}
