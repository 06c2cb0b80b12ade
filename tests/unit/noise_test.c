/* The statistics of --diff, on simulated runs. Seeds are fixed, so every count below is too. */
#include "analyze/diff/noise.h"
#include "tests/support/test.h"

enum {
    TRIALS = 400,
    LARGE = 4,
    FUNCTIONS = LARGE + 200
};

/* A program of four one-second functions and many short ones, sampled each millisecond. */
typedef struct {
    unsigned runs[SIDE_COUNT];
    double slowdown;      /* of the first function */
    double own_spread;    /* of each function's speed, from run to run */
    double common_spread; /* of the machine's speed */
} Scenario;

typedef struct {
    int found, false_alarms;
} Outcome;

static double normal(GRand *random)
{
    return sqrt(-2 * log1p(-g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* The total is exact, and each sample falls on a function by chance. */
static void simulate_run(Change *changes, Side side, unsigned run, const Scenario *scenario,
                         GRand *random)
{
    double ends[FUNCTIONS], samples[FUNCTIONS] = {0}, total = 0;
    double machine = 1 + scenario->common_spread * normal(random);
    for (int f = 0; f < FUNCTIONS; f++) {
        double length = f < LARGE ? 1000 : 100.0 / f;
        length *= f == 0 && side == SIDE_NEW ? 1 + scenario->slowdown : 1;
        ends[f] = total += length * machine * (1 + scenario->own_spread * normal(random));
    }
    for (int i = 0; i < (int)total; i++) {
        double place = g_rand_double_range(random, 0, total);
        int f = 0;
        while (f < FUNCTIONS - 1 && ends[f] < place)
            f++;
        samples[f]++;
    }
    change_add_run(&changes[0], side, run, floor(total));
    for (int f = 0; f < FUNCTIONS; f++)
        change_add_run(&changes[f + 1], side, run, samples[f]);
}

static Outcome simulate(Scenario scenario)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Measurement measurement = {{scenario.runs[0], scenario.runs[1]}, {1, 1}, 1000, 0, false};
    Outcome outcome = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        Change changes[FUNCTIONS + 1] = {0};
        for (Side side = 0; side < SIDE_COUNT; side++)
            for (unsigned run = 0; run < scenario.runs[side]; run++)
                simulate_run(changes, side, run, &scenario, random);
        changes_judge(changes, FUNCTIONS + 1, &measurement);
        bool alarm = false;
        for (int i = scenario.slowdown ? 2 : 0; i <= FUNCTIONS; i++)
            alarm |= changes[i].verdict != CHANGE_NONE;
        outcome.false_alarms += alarm;
        outcome.found += changes[1].verdict == CHANGE_SLOWER;
    }
    print_message("found %d, false alarms %d, of %d\n", outcome.found, outcome.false_alarms,
                  TRIALS);
    return outcome;
}

static void equal_runs_seldom_raise_an_alarm(void **state G_GNUC_UNUSED)
{
    const Scenario scenarios[] = {
        {.runs = {1, 1}},
        {.runs = {1, 1}, .own_spread = 0.01, .common_spread = 0.02},
        {.runs = {3, 3}, .own_spread = 0.02, .common_spread = 0.02},
        {.runs = {5, 5}, .own_spread = 0.1},
        {.runs = {5, 5}, .common_spread = 0.1},
        {.runs = {5, 1}, .own_spread = 0.03, .common_spread = 0.03},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
        assert_in_range(simulate(scenarios[i]).false_alarms, 0, TRIALS / 20);
}

static void a_fifth_more_of_one_second_is_found(void **state G_GNUC_UNUSED)
{
    Outcome single = simulate((Scenario){.runs = {1, 1}, .slowdown = 0.2});
    assert_in_range(single.found, TRIALS * 4 / 5, TRIALS);
    Outcome several = simulate((Scenario){.runs = {3, 3}, .slowdown = 0.2, .own_spread = 0.02});
    assert_in_range(several.found, TRIALS * 49 / 50, TRIALS);
}

/* One run a side of three functions, in milliseconds. */
static void judge(Change changes[4], double period, const double base[3], const double new[3])
{
    changes[0] = (Change){.mean = {base[0] + base[1] + base[2], new[0] + new[1] + new[2]}};
    for (int i = 0; i < 3; i++)
        changes[i + 1] = (Change){.mean = {base[i], new[i]}};
    changes_judge(changes, 4, &(Measurement){{1, 1}, {period, period}, 1000, 0, !period});
}

static ptrdiff_t gate(const Change changes[4], double contention, double percent)
{
    Measurement measurement = {{1, 1}, {1, 1}, 1000, contention, false};
    return changes_find_regression(changes, 4, &measurement, percent);
}

static const double EVEN[] = {1000, 1000, 1000};

static void a_little_for_everything_is_the_machine_and_a_lot_is_not(void **state G_GNUC_UNUSED)
{
    Change changes[4];
    judge(changes, 1, EVEN, (double[]){1150, 1150, 1150});
    for (int i = 0; i < 4; i++)
        assert_int_equal(changes[i].verdict, CHANGE_NONE);
    judge(changes, 1, EVEN, (double[]){1300, 1300, 1300});
    for (int i = 0; i < 4; i++)
        assert_int_equal(changes[i].verdict, CHANGE_SLOWER);
}

static void exact_counts_have_no_noise(void **state G_GNUC_UNUSED)
{
    Change changes[4];
    judge(changes, 0, EVEN, (double[]){1001, 999, 1000});
    assert_int_equal(changes[0].verdict, CHANGE_NONE);
    assert_int_equal(changes[1].verdict, CHANGE_SLOWER);
    assert_int_equal(changes[2].verdict, CHANGE_FASTER);
    assert_near(changes[1].margin, 0, 0);
}

static void the_gate_watches_the_total_and_large_functions(void **state G_GNUC_UNUSED)
{
    Change changes[4];
    judge(changes, 1, EVEN, (double[]){1000, 1200, 1000});
    assert_int_equal(gate(changes, 0, 5), 0);
    assert_int_equal(gate(changes, 0, 15), 2);
    assert_int_equal(gate(changes, 0, 25), -1);

    judge(changes, 1, EVEN, (double[]){500, 1500, 1000});
    assert_int_equal(gate(changes, 0, 5), -1);
    judge(changes, 1, (double[]){10, 1000, 1000}, (double[]){70, 1000, 1000});
    assert_int_equal(changes[1].verdict, CHANGE_SLOWER);
    assert_int_equal(gate(changes, 0, 5), -1);
}

static void the_gate_excuses_a_uniform_slowdown_only_on_a_busy_machine(void **state G_GNUC_UNUSED)
{
    Change changes[4];
    judge(changes, 1, EVEN, (double[]){1090, 1090, 1090});
    assert_int_equal(gate(changes, 0, 5), 0);
    assert_int_equal(gate(changes, 0, 10), -1);
    assert_int_equal(gate(changes, 0.5, 5), -1);
    judge(changes, 1, EVEN, (double[]){1060, 1060, 1060});
    assert_int_equal(gate(changes, 0, 5), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_runs_seldom_raise_an_alarm),
        cmocka_unit_test(a_fifth_more_of_one_second_is_found),
        cmocka_unit_test(a_little_for_everything_is_the_machine_and_a_lot_is_not),
        cmocka_unit_test(exact_counts_have_no_noise),
        cmocka_unit_test(the_gate_watches_the_total_and_large_functions),
        cmocka_unit_test(the_gate_excuses_a_uniform_slowdown_only_on_a_busy_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
