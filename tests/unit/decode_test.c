#include "format/object/decode.h"
#include "tests/support/test.h"

enum {
    ADDRESS = 0x1000,
    LOADS = 1,
    STORES = 2,
    UNKNOWN = INT32_MIN,
};

typedef struct {
    const char *hex, *text;
    InstructionClass class;
    int memory;
    int32_t stack;
    Flow flow;
    uint64_t target;
    uint16_t bits;
} Case;

/* clang-format off */
static const Case x86_64[] = {
    {"55", "push rbp", CLASS_MOVE, .memory = STORES, .stack = -8},
    {"415c", "pop r12", CLASS_MOVE, .memory = LOADS, .stack = 8},
    {"4883ec28", "sub rsp, 0x28", CLASS_ARITHMETIC, .stack = -40},
    {"488d642410", "lea rsp, [rsp+0x10]", CLASS_ARITHMETIC, .stack = 16},
    {"4883e4f0", "and rsp, 0xfffffffffffffff0", CLASS_ARITHMETIC, .stack = UNKNOWN},
    {"c9", "leave", CLASS_MOVE, .memory = LOADS, .stack = UNKNOWN},
    {"480107", "add [rdi], rax", CLASS_ARITHMETIC, .memory = LOADS | STORES},
    {"f3a4", "rep movsb", CLASS_MOVE, .memory = LOADS | STORES},
    {"0f1f4000", "nop [rax], eax", .class = CLASS_NOP},
    {"f30f1efa", "endbr64", .class = CLASS_NOP},
    {"0f05", "syscall", .class = CLASS_SYSCALL},
    {"0f31", "rdtsc", .class = CLASS_SPECIAL},
    {"0faef0", "mfence", .class = CLASS_CONTROL},
    {"f20f58c1", "addsd xmm0, xmm1", .class = CLASS_FLOAT},
    {"f20f2cc0", "cvttsd2si eax, xmm0", .class = CLASS_FLOAT},
    {"dec1", "faddp st1, st0", .class = CLASS_FLOAT},
    {"660f383dc1", "pmaxsd xmm0, xmm1", CLASS_VECTOR, .bits = 128},
    {"c5fdfec1", "vpaddd ymm0, ymm0, ymm1", CLASS_VECTOR, .bits = 256},
    {"62f17c4858c1", "vaddps zmm0, zmm0, zmm1", CLASS_VECTOR, .bits = 512},
    {"75fe", "jne 0x1000", CLASS_BRANCH, .flow = FLOW_JUMP_CONDITIONAL, .target = 0x1000},
    {"eb10", "jmp 0x1012", CLASS_BRANCH, .flow = FLOW_JUMP, .target = 0x1012},
    {"ffe0", "jmp rax", CLASS_BRANCH, .flow = FLOW_JUMP_INDIRECT},
    {"e800010000", "call 0x1105", CLASS_BRANCH, STORES, .flow = FLOW_CALL, .target = 0x1105},
    {"ff10", "call [rax]", CLASS_BRANCH, LOADS | STORES, .flow = FLOW_CALL_INDIRECT},
    {"c3", "ret", CLASS_BRANCH, LOADS, .stack = 8, .flow = FLOW_RETURN},
};

static const Case aarch64[] = {
    {"fd7bbea9", "stp x29, x30, [sp, #-0x20]!", CLASS_MOVE, STORES, .stack = -32},
    {"fd7bc2a8", "ldp x29, x30, [sp], #0x20", CLASS_MOVE, LOADS, .stack = 32},
    {"fe0f1ff8", "str x30, [sp, #-0x10]!", CLASS_MOVE, STORES, .stack = -16},
    {"ff0301d1", "sub sp, sp, #0x40", CLASS_ARITHMETIC, .stack = -64},
    {"bf030091", "mov sp, x29", CLASS_MOVE, .stack = UNKNOWN},
    {"1f0400f1", "cmp x0, #1", .class = CLASS_ARITHMETIC},
    {"200080b9", "ldrsw x0, [x1]", CLASS_MOVE, .memory = LOADS},
    {"2000803d", "str q0, [x1]", CLASS_VECTOR, STORES, .bits = 128},
    {"410020f8", NULL, CLASS_ARITHMETIC, .memory = LOADS | STORES}, /* ldadd */
    {"0028611e", "fadd d0, d0, d1", .class = CLASS_FLOAT},
    {"0084a10e", "add v0.2s, v0.2s, v1.2s", CLASS_VECTOR, .bits = 64},
    {"40d03bd5", "mrs x0, tpidr_el0", .class = CLASS_SPECIAL},
    {"bf3b03d5", "dmb ish", .class = CLASS_CONTROL},
    {"010000d4", "svc #0", .class = CLASS_SYSCALL},
    {"1f2003d5", "nop", .class = CLASS_NOP},
    {"e1ffff54", "b.ne #0xffc", CLASS_BRANCH, .flow = FLOW_JUMP_CONDITIONAL, .target = 0xffc},
    {"40000036", "tbz w0, #0, #0x1008", CLASS_BRANCH, .flow = FLOW_JUMP_CONDITIONAL, .target = 0x1008},
    {"04000014", "b #0x1010", CLASS_BRANCH, .flow = FLOW_JUMP, .target = 0x1010},
    {"04000094", "bl #0x1010", CLASS_BRANCH, .flow = FLOW_CALL, .target = 0x1010},
    {"00001fd6", "br x0", CLASS_BRANCH, .flow = FLOW_JUMP_INDIRECT},
    {"00003fd6", "blr x0", CLASS_BRANCH, .flow = FLOW_CALL_INDIRECT},
    {"c0035fd6", "ret", CLASS_BRANCH, .flow = FLOW_RETURN},
    {"ff0b5fd6", NULL, CLASS_BRANCH, .flow = FLOW_RETURN}, /* retaa */
};
/* clang-format on */

static void check(const char *arch, const Case *cases, size_t count)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Decoder) decoder = decoder_new(arch, &error);
    assert_no_error(error);
    for (const Case *c = cases; c < cases + count; c++) {
        uint8_t bytes[INSTRUCTION_MAX_LENGTH];
        size_t size = strlen(c->hex) / 2;
        for (size_t i = 0; i < size; i++)
            bytes[i] =
                g_ascii_xdigit_value(c->hex[2 * i]) * 16 + g_ascii_xdigit_value(c->hex[2 * i + 1]);

        Instruction is;
        assert_false(decoder_decode(decoder, bytes, size - 1, ADDRESS, &is));
        assert_true(decoder_decode(decoder, bytes, size, ADDRESS, &is));
        g_autofree char *text = decoder_text(decoder);
        if (c->text)
            assert_string_equal(text, c->text);
        if (is.length != size || is.class != c->class || is.flow != c->flow ||
            is.target != c->target || is.vector_bits != c->bits ||
            is.loads * LOADS + is.stores * STORES != c->memory ||
            (is.stack_unknown ? UNKNOWN : is.stack_change) != c->stack)
            fail_msg("%s (%s) is decoded wrongly", c->hex, text);
    }
}

static void decodes_x86_64(G_GNUC_UNUSED void **state)
{
    check("x86_64", x86_64, G_N_ELEMENTS(x86_64));
}

static void decodes_aarch64(G_GNUC_UNUSED void **state)
{
    check("aarch64", aarch64, G_N_ELEMENTS(aarch64));
}

static void names_an_unknown_architecture(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    assert_null(decoder_new("vax", &error));
    assert_contains(error->message, "vax");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_x86_64),
        cmocka_unit_test(decodes_aarch64),
        cmocka_unit_test(names_an_unknown_architecture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
