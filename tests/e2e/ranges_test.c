/* ana --ranges, and the fence workload: are the sampled PCs right, and is sampling steady? */
#include "tests/support/sandbox.h"

#define FENCE "fence_0,fence_1,fence_2,fence_3,fence_4"
#define SPINNING "fence -t 0.3 main threads fork exec"

static double number(json_t *row, const char *field)
{
    assert_true(json_is_number(json_object_get(row, field)));
    return json_number_value(json_object_get(row, field));
}

/* Every fault is a sample, so the counts do not depend on the machine. Without stacks they all
 * fit in a ring. */
static void record_faults(Sandbox *box)
{
    sandbox_ok(
        box,
        "rec --stack-bytes 8 -e page-faults/name=faults,period=1/u -- fence -t 0.000001 faults");
}

static void ranges_count_the_samples_between_labels(void **state)
{
    Sandbox *box = *state;
    record_faults(box);
    json_t *rows = sandbox_json(box, "ana exp.db --ranges " FENCE " --metric faults --format json");
    assert_int_equal(json_array_size(rows), 5);
    double first = number(report_row(rows, "from", "fence_0"), "samples");
    assert_true(first >= 503);
    for (size_t i = 0; i < 4; i++)
        assert_near(number(json_array_get(rows, i), "samples"), first, 2);
    assert_ptr_equal(report_row(rows, "to", "fence_4"), json_array_get(rows, 3));
    assert_ptr_equal(report_row(rows, "from", "<Outside>"), json_array_get(rows, 4));

    const char *addresses = sandbox_sh(box, "nm $(command -v fence) | "
                                            "sed -n 's/\\(.*\\) T fence_[01]$/0x\\1/p' | "
                                            "paste -sd, | tr -d '\\n'");
    rows =
        sandbox_json(box, "ana exp.db --ranges %s@fence --metric faults --format json", addresses);
    assert_near(number(json_array_get(rows, 0), "samples"), first, 0);
}

static void assert_uneven(Sandbox *box, const char *arguments, const char *reason)
{
    assert_int_equal(sandbox_run(box, "ana exp.db --expect-even --ranges %s", arguments), 84);
    assert_contains(box->out, reason);
}

static void each_kind_of_unevenness_fails(void **state)
{
    Sandbox *box = *state;
    record_faults(box);
    assert_uneven(box, "fence_0,fence_1,fence_4 --metric faults", "fence_0..fence_1 has");
    assert_uneven(box, "fence_0,fence_1,fence_2 --metric faults", "fall outside");
    sandbox_ok(box, "rec --overwrite -e page-faults/name=faults,period=211/u -- "
                    "fence -t 0.000001 faults");
    assert_uneven(box, FENCE " --metric faults", "too few");
}

static void wrong_points_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"fence_0", "two labels"},
        {"fence_0,,fence_1", "empty"},
        {"fence_0,fence_9", "no label fence_9"},
        {"fence_1,fence_0", "does not come after"},
        {"fence_0,fence_1@other", "no sample lies in other"},
    };
    Sandbox *box = *state;
    record_faults(box);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_in_range(sandbox_run(box, "ana exp.db --ranges %s", cases[i][0]), 1, 2);
        assert_contains(box->err, cases[i][1]);
    }
}

/* Each phase spins for the same CPU time. Samples that stop or thin out after a clone, a fork or
 * an exec leave their phase short. */
static void assert_even_and_steady(Sandbox *box, const char *metric)
{
    static const char *const phases[] = {"in_main", "in_thread", "after_fork", "after_exec"};
    double samples[G_N_ELEMENTS(phases)], mean = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++) {
        json_t *rows = sandbox_json(
            box, "ana exp.db --ranges fence_0,fence_4 --with %s --metric %s --format json",
            phases[i], metric);
        samples[i] = number(json_array_get(rows, 0), "samples");
        mean += samples[i] / G_N_ELEMENTS(phases);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++)
        assert_near(samples[i], mean, mean / 5);
    sandbox_ok(box, "ana exp.db --ranges " FENCE " --expect-even --metric %s", metric);
}

static void the_clock_samples_evenly_and_steadily(void **state)
{
    Sandbox *box = *state;
    sandbox_ok(box, "rec -- " SPINNING);
    assert_even_and_steady(box, "cpu");

    json_t *functions = sandbox_json(box, "ana exp.db --functions --format json");
    assert_true(report_value(functions, "fence", "excl_cpu") > 1);
    assert_null(report_row(functions, "name", "fence_1"));
}

static void cycles_sample_evenly_and_steadily(void **state)
{
    Sandbox *box = *state;
    if (sandbox_run(box, "rec --count -e cycles:u true") != 0)
        skip_because("this machine has no PMU");
    if (sandbox_run(box, "$SRC/tests/hardware/is-virtual") == 0)
        skip_because("a hypervisor's PMU may drop or delay interrupts");
    sandbox_ok(box, "rec -e cycles/name=turns/u -- " SPINNING);
    assert_even_and_steady(box, "turns");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(ranges_count_the_samples_between_labels),
        sandbox_test(each_kind_of_unevenness_fails),
        sandbox_test(wrong_points_are_refused),
        sandbox_test_both(the_clock_samples_evenly_and_steadily),
        sandbox_test(cycles_sample_evenly_and_steadily),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
