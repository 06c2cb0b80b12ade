#include "collect/sample/period.h"
#include "tests/support/test.h"

/* The share of the samples that fall in the first 30% of a cycle, over at least 1000 of each. */
static double share_of_phase(int64_t period, int64_t cycle, int64_t start)
{
    int64_t inside = 0, samples = 1000 * MAX(cycle / period, 1);
    for (int64_t i = 0; i < samples; i++)
        inside += (start + i * period) % cycle < cycle * 3 / 10;
    return (double)inside / (double)samples;
}

static void no_rate_falls_into_step_with_a_round_cycle(void **state G_GNUC_UNUSED)
{
    const double rates[] = {10, 99, 100, 250, 500, 997, 1000, 2000, 4000, 10000};
    const int64_t cycles[] = {100000, 500000, 1000000, 2000000, 10000000};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < 50 * G_N_ELEMENTS(rates); i++) {
        double rate = rates[i % G_N_ELEMENTS(rates)];
        int64_t period = period_choose(rate, random), start = g_rand_int(random);
        assert_near(1e9 / (double)period, rate, 0.031 * rate);
        assert_near(share_of_phase(period, (int64_t)(1e9 / rate), start), 0.3, 0.015);
        for (size_t j = 0; j < G_N_ELEMENTS(cycles); j++)
            assert_near(share_of_phase(period, cycles[j], start), 0.3, 0.015);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rate_falls_into_step_with_a_round_cycle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
