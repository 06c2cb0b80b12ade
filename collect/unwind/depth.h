/* Measures a function's frame at each of its instructions, by following its branches and adding up
 * what it does to the stack pointer. */
#pragma once

#include "format/object/decode.h"

typedef struct {
    uint32_t bytes : 30; /* from the stack pointer up to the return address */
    bool known : 1;      /* a path to here was found */
    bool varies : 1;     /* `bytes` is only the least, as after alloca */
} Depth;

/* A new array, with the depth before the instruction that each of the `size` bytes belongs to. */
Depth *depths_measure(Decoder *decoder, const uint8_t *code, size_t size);
