/* The size of a frame, from x86-64 code. Each function ends in the call that is asked about. */
#include "collect/unwind/depth.h"
#include "tests/support/test.h"

#define ENTER "\x55\x48\x89\xe5"  /* push rbp; mov rbp, rsp */
#define SUB_32 "\x48\x83\xec\x20" /* sub rsp, 32 */
#define CALL "\xe8\x00\x10\x00\x00"

static Depth measure(const char *code, size_t size)
{
    g_autoptr(Decoder) decoder = decoder_new("x86_64", NULL);
    if (!decoder)
        skip();
    g_autofree Depth *depths = depths_measure(decoder, (const uint8_t *)code, size);
    return depths[size - 1];
}

#define depth_of(code) measure(code, sizeof(code) - 1)

static void assert_fixed(Depth depth, unsigned bytes)
{
    assert_true(depth.known && !depth.varies);
    assert_int_equal(depth.bytes, bytes);
}

static void a_frame_may_be_made_after_a_branch(void **state G_GNUC_UNUSED)
{
    assert_fixed(depth_of(ENTER SUB_32 CALL), 40);
    assert_fixed(depth_of("\x75\x01\xc3" /* jne over a ret */ ENTER SUB_32 CALL), 40);
    assert_fixed(depth_of(ENTER "\x75\x02\xc9\xc3" /* jne over leave; ret */ "\x50\x50" CALL), 24);
}

static void the_cases_of_a_switch_are_reached(void **state G_GNUC_UNUSED)
{
    assert_fixed(depth_of(ENTER SUB_32 "\xff\xe0\x90" /* jmp rax; nop */ CALL), 40);
    assert_false(depth_of(ENTER "\xc3" CALL).known);
}

static void alloca_alignment_and_loops_leave_it_open(void **state G_GNUC_UNUSED)
{
    assert_true(depth_of(ENTER "\x48\x29\xc4" /* sub rsp, rax */ CALL).varies);
    assert_true(depth_of(ENTER "\x48\x83\xe4\xe0" /* and rsp, -32 */ CALL).varies);
    assert_true(depth_of(ENTER SUB_32 "\x75\xfa" /* jne to the sub */ CALL).varies);
    assert_true(depth_of(ENTER "\x75\x04" /* jne over the sub */ SUB_32 CALL).varies);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_may_be_made_after_a_branch),
        cmocka_unit_test(the_cases_of_a_switch_are_reached),
        cmocka_unit_test(alloca_alignment_and_loops_leave_it_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
