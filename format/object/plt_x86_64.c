#include "format/object/plt.h"

enum {
    SHORT_STUB = 8,
    LONG_STUB = 16,
    PUSH = 0x68,
};

/* Steps over `opcode` if it is next. */
static bool take(const uint8_t **at, const char *opcode)
{
    size_t length = strlen(opcode);
    bool found = memcmp(*at, opcode, length) == 0;
    *at += found ? length : 0;
    return found;
}

static int32_t take_operand(const uint8_t **at)
{
    int32_t operand;
    memcpy(&operand, *at, sizeof operand);
    *at += sizeof operand;
    return operand;
}

PltStub plt_decode_x86_64(Bytes code, uint64_t address)
{
    uint8_t bytes[2 * LONG_STUB] = {0};
    memcpy(bytes, code.data, MIN(code.size, LONG_STUB));
    const uint8_t *at = bytes;
    PltStub stub = {.size = LONG_STUB};

    take(&at, "\xf3\x0f\x1e\xfa");                  /* endbr64 */
    if (take(&at, "\x68") || take(&at, "\x41\xbb")) /* push $index; mov $index, %r11d */
        stub.relocation = (uint64_t)(uint32_t)take_operand(&at) + 1;
    take(&at, "\xf2");                       /* bnd */
    bool jump = take(&at, "\xff\x25");       /* jmp *slot(%rip) */
    if (jump || take(&at, "\x4c\x8b\x1d")) { /* mov slot(%rip), %r11, for a retpoline */
        int32_t distance = take_operand(&at);
        stub.slot = address + (at - bytes) + distance;
        if (jump && at - bytes < SHORT_STUB && *at != PUSH)
            stub.size = SHORT_STUB;
    }
    return stub;
}
