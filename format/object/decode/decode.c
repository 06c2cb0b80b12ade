#include "format/object/decode/backend.h"

Decoder *decoder_new(const char *arch, GError **error)
{
    if (g_str_equal(arch, "x86_64"))
        return decoder_new_x86_64(error);
    if (g_str_equal(arch, "aarch64"))
        return decoder_new_aarch64(error);
    (void)error_fail(error, "cannot decode instructions of %s, only of x86_64 and aarch64", arch);
    return NULL;
}

void decoder_free(Decoder *decoder)
{
    if (decoder && decoder->clear)
        decoder->clear(decoder);
    g_free(decoder);
}

bool decoder_decode(Decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                    Instruction *instruction)
{
    *instruction = (Instruction){.address = address};
    return bytes && decoder->decode(decoder, bytes, size, instruction);
}

char *decoder_text(Decoder *decoder)
{
    return decoder->text(decoder);
}
