/* rec --exact, and the reports whose figures it makes exact. */
#include "tests/support/sandbox.h"

#include <stdlib.h>

enum {
    ROUNDS = 1000, /* as in the test programs */
    CALLS = ROUNDS * 3 / 4,
};

static void need_tool(void)
{
    if (!g_file_test(BUILD_DIR "/libexec/recana-exact", G_FILE_TEST_EXISTS))
        skip_because("built without Valgrind");
}

static void need_x86_64(void)
{
    need_tool();
#ifndef __x86_64__
    skip_because("the program is for x86-64");
#endif
}

static void build_lifetimes(Sandbox *box)
{
    need_tool();
    sandbox_sh(box,
               "cc -O1 -g -D_GNU_SOURCE -pthread -o lifetimes $SRC/tests/programs/lifetimes.c");
}

static double spin_stores(Sandbox *box, const char *filter)
{
    return report_value(sandbox_json(box, "ana exp.db --functions --format json %s", filter),
                        "spin", "excl_stores");
}

static double sum_of(json_t *rows, const char *kind, const char *field)
{
    double sum = 0;
    size_t i;
    json_t *row;
    json_array_foreach(rows, i, row)
        if (!kind || g_str_equal(json_string_value(json_object_get(row, "kind")), kind))
            sum += json_number_value(json_object_get(row, field));
    return sum;
}

/* Every instruction has a mnemonic, and every reference a segment. */
static json_t *assert_all_adds_up(Sandbox *box)
{
    json_t *mix = sandbox_json(box, "ana exp.db --mix --format json");
    json_t *segments = sandbox_json(box, "ana exp.db --segments --format json");
    assert_null(report_row(mix, "name", "<Unknown>"));
    assert_near(sum_of(mix, "mnemonic", "count"), report_value(mix, "instructions", "count"), 0);
    assert_near(sum_of(segments, NULL, "references"), report_value(mix, "memory cycles", "count"),
                0);
    return segments;
}

static void counts_a_known_loop(void **state)
{
    enum {
        TOTAL = 3 + 17 * ROUNDS + 2 * CALLS + 6 + 5,
        LOADS = 4 * ROUNDS + CALLS + 4,
        STORES = 4 * ROUNDS + CALLS + 4,
    };
    static const struct {
        const char *name;
        double count;
    } expected[] = {
        {"instructions", TOTAL},
        {"loads", LOADS},
        {"stores", STORES},
        {"moves", 5 * ROUNDS + 5 + 5},
        {"arithmetic and logic", 4 * ROUNDS + 3},
        {"floating point", ROUNDS},
        {"vector", ROUNDS},
        {"vector 128-bit SSE2", ROUNDS},
        {"special-register moves", ROUNDS},
        {"control", ROUNDS},
        {"no-ops", ROUNDS},
        {"system calls", 1},
        {"branches", 3 * ROUNDS + 2 * CALLS},
        {"branches taken", ROUNDS + (ROUNDS - CALLS) + 2 * CALLS + ROUNDS - 1},
        {"memory cycles", TOTAL + LOADS + STORES},
        {"instruction cycles", TOTAL},
        {"data cycles", LOADS + STORES},
        {"mov", 3 * ROUNDS + 5},
        {"je", ROUNDS},
        {"ret", CALLS},
        {"movsb", 5},
    };
    Sandbox *box = *state;
    need_x86_64();
    sandbox_sh(box, "cc -g -nostdlib -static -o known $SRC/tests/programs/known_mix.S");
    sandbox_ok(box, "rec --exact ./known");
    json_t *mix = sandbox_json(box, "ana exp.db --mix --format json");
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        if (report_value(mix, expected[i].name, "count") != expected[i].count)
            fail_msg("%s is not %.0f in:\n%s", expected[i].name, expected[i].count, box->out);

    json_t *segments = assert_all_adds_up(box);
    assert_near(report_value(segments, "text", "references"), TOTAL, 0);
    assert_near(report_value(segments, "data", "references"), 2 * ROUNDS + 4, 0);
    assert_near(report_value(segments, "bss", "references"), 4 * ROUNDS + 4, 0);
    assert_near(report_value(segments, "stack", "references"), 2 * ROUNDS + 2 * CALLS, 0);
    assert_near(report_value(segments, "data", "resident"), 8, 0);

    mix = sandbox_json(box, "ana exp.db --mix --function leaf --format json");
    assert_near(report_value(mix, "instructions", "count"), CALLS, 0);
    assert_near(report_value(mix, "branches taken", "count"), CALLS, 0);
    json_t *leaf =
        report_row(sandbox_json(box, "ana exp.db --no-inline --format json"), "name", "leaf");
    assert_contains(json_string_value(json_object_get(leaf, "file")), "known_mix.S");

    sandbox_write(box, "rules.txt", "Count, 1, instructions\n");
    sandbox_write(box, "right.acct", "X Count Name\nX 750 leaf\n");
    sandbox_write(box, "wrong.acct", "X Count Name\nX 751 leaf\n");
    assert_int_equal(sandbox_run(box, "ana exp.db --acct right.acct"), 0);
    assert_int_equal(sandbox_run(box, "ana exp.db --acct wrong.acct"), 87);
}

static void keeps_threads_apart(void **state)
{
    Sandbox *box = *state;
    build_lifetimes(box);
    sandbox_ok(box, "rec --exact ./lifetimes threads");
    assert_near(spin_stores(box, ""), 6 * ROUNDS, 0);
    assert_near(spin_stores(box, "--thread last"), 3 * ROUNDS, 0);
    assert_true(report_value(assert_all_adds_up(box), "thread stack", "references") >= ROUNDS);
}

static void follows_fork_and_exec(void **state)
{
    Sandbox *box = *state;
    build_lifetimes(box);
    sandbox_ok(box, "rec --exact ./lifetimes child");
    assert_null(strstr(box->err, "lack"));
    assert_near(spin_stores(box, ""), (1 + 2 + 4) * ROUNDS, 0);
    assert_all_adds_up(box);
}

static void leaves_the_program_its_name(void **state)
{
    Sandbox *box = *state;
    need_tool();
    sandbox_write(box, "script", "#!/bin/sh\necho $0\n");
    sandbox_sh(box, "chmod +x script");
    assert_string_equal(sandbox_ok(box, "rec --exact bash -c \"exec -a alias sh -c 'echo \\$0'\""),
                        "alias\n");
    assert_contains(sandbox_ok(box, "rec --exact bash -c 'exec -a x ./script'"), "script\n");
}

static void leaves_the_program_its_environment(void **state)
{
    static const char *const settings[] = {"", "LD_PRELOAD=", "LD_PRELOAD=libm.so.6"};
    Sandbox *box = *state;
    need_tool();
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const char *native = sandbox_ok(box, "env -i A=1 %s Z=2 /usr/bin/env", settings[i]);
        assert_string_equal(
            sandbox_ok(box, "rec --exact env -i A=1 %s Z=2 /usr/bin/env", settings[i]), native);
    }
}

static void keeps_the_mix_when_the_binary_is_gone(void **state)
{
    Sandbox *box = *state;
    build_lifetimes(box);
    sandbox_ok(box, "rec --exact ./lifetimes");
    const char *mix = sandbox_ok(box, "ana exp.db --mix --format csv");
    sandbox_sh(box, "rm lifetimes");
    assert_string_equal(sandbox_ok(box, "ana exp.db --mix --format csv"), mix);
    assert_contains(sandbox_ok(box, "ana exp.db --disasm main"), "<spin>");
    assert_contains(sandbox_ok(box, "ana exp.db --lines 2>&1"), "gone");
    assert_contains(sandbox_ok(box, "ana exp.db --archive 2>&1"), "not archived");
    assert_contains(sandbox_ok(box, "ana exp.db --lines 2>&1"), "gone");
}

static void tells_apart_libraries_that_had_one_address(void **state)
{
    Sandbox *box = *state;
    build_lifetimes(box);
    sandbox_sh(box, "cc -O1 -D_GNU_SOURCE -shared -fPIC -o a.so $SRC/tests/programs/lifetimes.c && "
                    "cp a.so b.so");
    sandbox_ok(box, "rec --exact ./lifetimes libraries ./a.so ./b.so ./a.so");
    assert_near(spin_stores(box, "--object a.so"), (1 + 3) * ROUNDS, 0);
    assert_near(spin_stores(box, "--object b.so"), 2 * ROUNDS, 0);
    assert_all_adds_up(box);
}

static void decodes_generated_code(void **state)
{
    Sandbox *box = *state;
    build_lifetimes(box);
    sandbox_ok(box, "rec --exact ./lifetimes generated");
    assert_true(report_value(assert_all_adds_up(box), "generated text", "references") > ROUNDS);
}

static void counts_the_heap_and_unmapped_memory(void **state)
{
    Sandbox *box = *state;
    build_lifetimes(box);
    sandbox_ok(box, "rec --exact ./lifetimes memory");
    assert_near(report_value(assert_all_adds_up(box), "heap", "references"), 100 * ROUNDS, 0);
    assert_contains(sandbox_ok(box, "ana exp.db --segments"), " 77,777 ");
    assert_contains(box->out, " 55,555 ");
}

static void survives_signals(void **state)
{
    Sandbox *box = *state;
    build_lifetimes(box);
    assert_int_equal(sandbox_run(box, "ulimit -c 0; rec --exact ./lifetimes abort"), 128 + 6);
    assert_near(spin_stores(box, ""), 4 * ROUNDS, 0);
    assert_int_equal(sandbox_run(box, "ulimit -c 0; rec --exact ./lifetimes faults"), 128 + 11);
    assert_near(spin_stores(box, ""), ROUNDS, 0);
    assert_all_adds_up(box);
    sandbox_ok(box, "rec --exact ./lifetimes killed-child");
    assert_contains(box->err, "lack the end of 1 of 2 processes");
    assert_near(spin_stores(box, ""), 2 * ROUNDS, 0);
    assert_string_equal(sandbox_ok(box,
                                   "sqlite3 exp.db 'SELECT count(*) - count(DISTINCT "
                                   "printf(\"%%d %%d %%d\", thread, stack, event)) FROM sample'"),
                        "0\n");
}

static void repeats_exactly_and_shows_a_small_change(void **state)
{
    Sandbox *box = *state;
    need_tool();
    sandbox_sh(box, "cc -O2 -o annotated $SRC/tests/programs/annotated.c");
    sandbox_ok(box,
               "rec --exact -o a.db ./annotated 10000 && rec --exact -o b.db ./annotated 10000 "
               "&& rec --exact -o c.db ./annotated 10001");
    json_t *same = sandbox_json(box, "ana b.db --diff a.db --format json");
    assert_near(report_value(same, "<Total>", "delta"), 0, 0);
    json_t *row =
        report_row(sandbox_json(box, "ana c.db --diff a.db --format json"), "name", "work");
    assert_string_equal(json_string_value(json_object_get(row, "verdict")), "slower");
}

static void agrees_with_callgrind(void **state)
{
    Sandbox *box = *state;
    need_tool();
    sandbox_need("valgrind");
    sandbox_need("gzip");
    sandbox_sh(box, "seq 587000 >input");
    sandbox_ok(box, "rec --exact gzip -c input >ours.gz && gzip -dc ours.gz | cmp - input");
    double theirs = atof(sandbox_ok(
        box, "valgrind -q --tool=callgrind --callgrind-out-file=calls gzip -c input >/dev/null && "
             "sed -n 's/^summary: //p' calls"));
    json_t *mix = sandbox_json(box, "ana exp.db --mix --format json");
    assert_near(report_value(mix, "instructions", "count") / theirs, 1, 0.0005);
    assert_all_adds_up(box);
}

static void explains_what_it_cannot_run(void **state)
{
    Sandbox *box = *state;
    need_x86_64();
    assert_int_equal(sandbox_run(box, "rec --exact no-such-program"), 127);
    sandbox_sh(box, "cp /bin/true setuid && chmod u+s setuid && touch plain");
    assert_int_equal(sandbox_run(box, "rec --exact ./plain"), 126);
    assert_int_equal(sandbox_run(box, "rec --exact ./setuid"), 125);
    assert_contains(box->err, "setuid or setgid");
    assert_int_equal(sandbox_run(box, "rec --exact -e page-faults true"), 125);
    assert_int_equal(sandbox_run(box, "test -e exp.db"), 1);

    sandbox_write(box, "wide.c", "int main(void) { __asm__(\"vaddps %zmm0, %zmm0, %zmm1\"); }\n");
    sandbox_sh(box, "cc -o wide wide.c");
    assert_int_equal(sandbox_run(box, "ulimit -c 0; rec --exact ./wide"), 125);
    assert_contains(box->err, "Valgrind cannot run \"vaddps zmm1, zmm0, zmm0\" at ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(counts_a_known_loop),
        sandbox_test(keeps_threads_apart),
        sandbox_test_both(follows_fork_and_exec),
        sandbox_test(leaves_the_program_its_name),
        sandbox_test(leaves_the_program_its_environment),
        sandbox_test(keeps_the_mix_when_the_binary_is_gone),
        sandbox_test(tells_apart_libraries_that_had_one_address),
        sandbox_test(decodes_generated_code),
        sandbox_test(counts_the_heap_and_unmapped_memory),
        sandbox_test(survives_signals),
        sandbox_test(repeats_exactly_and_shows_a_small_change),
        sandbox_test(agrees_with_callgrind),
        sandbox_test(explains_what_it_cannot_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
