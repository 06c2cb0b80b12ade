/* ana on real recordings: where names and lines come from, SQL's view of them, and MPI. */
#include "tests/support/sandbox.h"

#include <stdlib.h>

#define COMPILE "cc -O1 -g \"$SRC/tests/programs/inlining.c\""

/* Of all CPU time. */
static double share(Sandbox *box, const char *arguments, const char *name)
{
    json_t *rows = sandbox_json(box, "ana exp.db %s --format json", arguments);
    return report_value(rows, name, "incl_cpu") / report_value(rows, "<Total>", "incl_cpu");
}

static void only_the_same_build_gives_lines(void **state)
{
    Sandbox *box = *state;
    sandbox_sh(box, COMPILE " -o prog");
    sandbox_ok(box, "rec -- ./prog");
    assert_true(share(box, "", "kernel") > 0.5);
    assert_true(share(box, "--no-inline", "kernel") == 0);
    long hot = atol(sandbox_sh(box, "grep -n 'hot line' \"$SRC/tests/programs/inlining.c\""));
    json_t *top = json_array_get(sandbox_json(box, "ana exp.db --lines --format json"), 0);
    assert_int_equal(json_integer_value(json_object_get(top, "line")), hot);
    assert_contains(json_string_value(json_object_get(top, "file")), "programs/inlining.c");
    assert_string_equal(json_string_value(json_object_get(top, "function")), "kernel");

    const char *const changes[] = {COMPILE " -DWORKER=impostor -o prog", "rm prog"};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        sandbox_sh(box, "%s", changes[i]);
        assert_true(share(box, "", "worker") > 0.5);
        assert_contains(box->err, "prog: gone or rebuilt");
        assert_null(strstr(sandbox_ok(box, "ana exp.db --lines --limit 0"), "inlining.c"));
        assert_true(share(box, "--no-inline", "worker") > 0.5);
        assert_string_equal(box->err, "");
    }
}

static void a_debug_file_that_comes_later_names_stripped_code(void **state)
{
    Sandbox *box = *state;
    sandbox_sh(box, COMPILE
               " -o prog && objcopy --only-keep-debug prog prog.debug && "
               "objcopy --strip-all --add-gnu-debuglink=prog.debug prog && mv prog.debug away");
    sandbox_ok(box, "rec -- ./prog");
    assert_contains(sandbox_ok(box, "ana exp.db --limit 1"), "prog+0x");
    sandbox_sh(box, "mv away prog.debug");
    assert_true(share(box, "--no-inline", "worker") > 0.5);
}

static void the_sql_views_agree_with_ana(void **state)
{
    Sandbox *box = *state;
    sandbox_need("sqlite3");
    sandbox_sh(box, COMPILE " -o prog");
    sandbox_ok(box, "rec -- ./prog");
    json_t *ours = sandbox_json(box, "ana exp.db --no-inline --format json");
    json_t *theirs = sandbox_json(
        box,
        "sqlite3 -json exp.db \"SELECT function AS name, * FROM functions WHERE event = 'cpu'\"");
    const char *const names[] = {"main", "worker", "<Unsampled>"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_near(report_value(theirs, names[i], "inclusive") / 1e9,
                    report_value(ours, names[i], "incl_cpu"), 1e-6);
        assert_near(report_value(theirs, names[i], "exclusive") / 1e9,
                    report_value(ours, names[i], "excl_cpu"), 1e-6);
    }
}

static void mpi_ranks_show_their_imbalance(void **state)
{
    Sandbox *box = *state;
    sandbox_need("mpirun.openmpi");
    sandbox_need("mpicc.openmpi");
    sandbox_write(
        box, "app.c",
        "#include <mpi.h>\n#include <time.h>\n"
        "static double now(void) {\n"
        "    struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);\n"
        "    return t.tv_sec + t.tv_nsec / 1e9; }\n"
        "void solve(double end) { while (now() < end) for (volatile int i = 0; i < 99999; i++); }\n"
        "int main(void) {\n"
        "    int rank; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n"
        "    solve(now() + 0.1 + 0.2 * (rank == 1)); return MPI_Finalize(); }\n");
    sandbox_sh(box, "mpicc.openmpi app.c -o app");
    sandbox_ok(
        box,
        "mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader "
        "--mca oob_tcp_if_include lo -n 3 rec -o run.%%r.db -- ./app");
    json_t *rows = sandbox_json(box, "ana run.2.db run.0.db run.1.db --format json");
    assert_near(report_value(rows, "solve", "max_incl_rank"), 1, 0);
    assert_true(report_value(rows, "solve", "min_incl_cpu") > 0.05);
    assert_true(report_value(rows, "solve", "max_incl_cpu") >
                1.5 * report_value(rows, "solve", "min_incl_cpu"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(only_the_same_build_gives_lines),
        sandbox_test(a_debug_file_that_comes_later_names_stripped_code),
        sandbox_test(the_sql_views_agree_with_ana),
        sandbox_test(mpi_ranks_show_their_imbalance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
