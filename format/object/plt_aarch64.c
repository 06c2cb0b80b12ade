#include "format/object/plt.h"

enum {
    WORD = 4,
    MAX_WORDS = 8,
};

#define BTI_C 0xd503245fU
#define BR_X17 0xd61f0220U
#define NOP 0xd503201fU

static uint32_t word_at(Bytes code, size_t index)
{
    uint32_t word = 0;
    if ((index + 1) * WORD <= code.size)
        memcpy(&word, code.data + index * WORD, WORD);
    return word;
}

PltStub plt_decode_aarch64(Bytes code, uint64_t address)
{
    size_t at = word_at(code, 0) == BTI_C;
    uint32_t adrp = word_at(code, at), ldr = word_at(code, at + 1);
    PltStub stub = {.size = WORD};
    /* adrp x16, page; ldr x17, [x16, #offset] */
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return stub;
    int64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    pages -= pages & 1 << 20 ? 1 << 21 : 0;
    uint64_t page = ((address + at * WORD) & ~UINT64_C(0xfff)) + pages * 0x1000;
    stub.slot = page + (uint64_t)(ldr >> 10 & 0xfff) * 8;

    while (at < MAX_WORDS && word_at(code, at) != BR_X17)
        at++;
    while (at < MAX_WORDS && word_at(code, at + 1) == NOP)
        at++;
    stub.size = (at + 1) * WORD;
    return stub;
}
