/* What each architecture's decoder provides. Its own structure begins with a Decoder. */
#pragma once

#include "format/object/decode.h"

struct Decoder {
    /* `instruction` arrives zeroed, with its address set. */
    bool (*decode)(Decoder *decoder, const uint8_t *bytes, size_t size, Instruction *instruction);
    char *(*text)(Decoder *decoder);
    void (*clear)(Decoder *decoder); /* may be NULL */
};

Decoder *decoder_new_x86_64(GError **error);
Decoder *decoder_new_aarch64(GError **error);
