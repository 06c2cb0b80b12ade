/* The workloads' own figures, on which every verdict about the profiler rests. */
#include "tests/support/sandbox.h"

enum Column {
    WALL = 2,
    CPU,
    SYNC
};

static double figure(Sandbox *box, const char *file, const char *function, enum Column column)
{
    const char *text =
        sandbox_ok(box, "awk '$NF == \"%s\" { print $%d; found = 1 } END { exit !found }' %s",
                   function, column, file);
    return g_ascii_strtod(text, NULL);
}

static void a_lone_copy_of_synprog_runs_and_leaves_one_file(void **state)
{
    Sandbox *box = *state;
    const char *files = sandbox_ok(
        box, "mkdir away && cd away && cp ../.bin/synprog . && ./synprog -t 0.02 && ls -A");
    assert_string_equal(files, "synprog\nsynprog.acct\n");
    assert_true(figure(box, "away/synprog.acct", "plugin_work", CPU) >= 0.02);
    assert_true(figure(box, "away/synprog.acct", "sleeper", WALL) >= 0.016);
    assert_near(figure(box, "away/synprog.acct", "sleeper", SYNC), 0, 0);
}

static void arguments_choose_phases_length_and_file(void **state)
{
    Sandbox *box = *state;
    const char *names = sandbox_ok(box, "synprog -t 0.04 -o a callers && awk '{ print $NF }' a");
    assert_string_equal(names, "Name\nlight_caller\nheavy_caller\nshared_callee\n");
    assert_true(figure(box, "a", "heavy_caller", CPU) >= 0.03);

    assert_int_equal(sandbox_run(box, "synprog -o a calers"), 2);
    assert_contains(box->err, "no phase \"calers\"");
    assert_contains(sandbox_read(box, "a"), "light_caller");
    assert_int_equal(sandbox_run(box, "synprog -t soon"), 2);
    assert_int_equal(sandbox_run(box, "synprog -o no/such/folder"), 1);
}

static void times_are_summed_over_threads(void **state)
{
    Sandbox *box = *state;
    sandbox_ok(box, "locks -t 0.1 sleep spinlock && openmp -t 0.05 loop");
    double waited = figure(box, "locks.acct", "asleep_under_mutex", SYNC);
    assert_true(waited > 0);
    assert_true(figure(box, "locks.acct", "asleep_under_mutex", WALL) >= waited + 0.1);
    assert_near(figure(box, "locks.acct", "under_spinlock", SYNC), 0, 0);
    assert_true(figure(box, "openmp.acct", "loop_body", CPU) >= 0.05);
}

static void every_accounted_function_is_in_the_profile(void **state)
{
    Sandbox *box = *state;
    const char *workloads[] = {"synprog", "locks", "openmp", "shapes"};
    for (size_t i = 0; i < G_N_ELEMENTS(workloads); i++) {
        const char *name = workloads[i];
        sandbox_ok(box, "rec -q -o %s.db -- %s -t 0.06", name, name);
        /* How close the times are is for the nightly run to judge. */
        const char *absent = sandbox_ok(
            box,
            "ana %s.db --format json >functions && tail -n +2 %s.acct | sed -E 's/^X[ 0-9.]+//' |"
            " while read -r f; do grep -qF \"\\\"$f\\\"\" functions || echo \"$f\"; done",
            name, name);
        assert_string_equal(absent, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(a_lone_copy_of_synprog_runs_and_leaves_one_file),
        sandbox_test(arguments_choose_phases_length_and_file),
        sandbox_test(times_are_summed_over_threads),
        sandbox_test_both(every_accounted_function_is_in_the_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
