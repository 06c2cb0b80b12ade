/* Finds the instructions by which control leaves a function.
 *
 * Watching those, rather than replacing the return address as a uretprobe does, keeps the stack as
 * exceptions and unwinders expect it. */
#pragma once

#include "format/object/decode.h"
#include "format/object/symbols.h"

/* What it means when a call that has not returned reaches the first instruction again. */
typedef enum {
    REENTRY_NEW_CALL,  /* the earlier call was left by longjmp or an exception */
    REENTRY_LOOP,      /* the function jumps there itself: it is still the same call */
    REENTRY_TAIL_CALL, /* through other functions' tail calls: both calls will return as one */
} Reentry;

typedef struct {
    uint64_t address;
    bool is_tail_call; /* else it is a return */
} Exit;

typedef struct {
    GArray *list;  /* of Exit */
    bool complete; /* there is no other way out, but for exceptions and the like */
    Reentry reentry;
} Exits;

void exits_init(Exits *exits, Object *object, Decoder *decoder, const Symbol *function);
void exits_clear(Exits *exits);
