/* Pairing of entries and returns, on constructed hits with one counter. */
#include "collect/probe/calls.h"
#include "tests/support/test.h"

typedef struct {
    Calls *calls;
    CallTally *f, *g;
} Fixture;

static const Place OUTER = {0x1000, 0x9000}, INNER = {0x2000, 0x8000}, INNERMOST = {0x2000, 0x7000};

static int setup(void **state)
{
    Fixture *fixture = *state = g_new(Fixture, 1);
    *fixture = (Fixture){calls_new(1), call_tally_new(1), call_tally_new(1)};
    return 0;
}

static int teardown(void **state)
{
    Fixture *fixture = *state;
    calls_free(fixture->calls);
    g_free(fixture->f);
    g_free(fixture->g);
    g_free(fixture);
    return 0;
}

static void enter(const Fixture *fixture, CallTally *tally, Place caller, uint64_t value)
{
    calls_enter(fixture->calls, tally, REENTRY_NEW_CALL, caller, &value);
}

static void leave(const Fixture *fixture, Place caller, uint64_t value)
{
    calls_return(fixture->calls, caller, &value);
}

static void assert_tally(const CallTally *tally, uint64_t calls, uint64_t returned, Spread spread)
{
    assert_int_equal(tally->calls, calls);
    assert_int_equal(tally->returned, returned);
    assert_int_equal(tally->spreads[0].total, spread.total);
    assert_int_equal(tally->spreads[0].min, spread.min);
    assert_int_equal(tally->spreads[0].max, spread.max);
}

static void recursion_counts_once_in_the_total(void **state)
{
    Fixture *x = *state;
    enter(x, x->f, OUTER, 100);
    enter(x, x->f, INNER, 110);
    leave(x, INNER, 113);
    enter(x, x->f, INNER, 120);
    leave(x, INNER, 125);
    leave(x, OUTER, 130);
    assert_tally(x->f, 3, 3, (Spread){30, 3, 30});
}

static void an_abandoned_call_keeps_the_calls_within_it(void **state)
{
    Fixture *x = *state;
    enter(x, x->f, OUTER, 0);
    enter(x, x->f, INNER, 10);
    leave(x, INNER, 14);
    enter(x, x->f, OUTER, 50);
    leave(x, OUTER, 57);
    assert_tally(x->f, 3, 2, (Spread){11, 4, 7});
}

static void a_return_without_an_entry_is_ignored(void **state)
{
    Fixture *x = *state;
    enter(x, x->f, OUTER, 0);
    leave(x, INNER, 5);
    calls_forget(x->calls);
    leave(x, OUTER, 9);
    assert_tally(x->f, 1, 0, (Spread){0});
}

static void one_return_ends_a_chain_of_tail_calls(void **state)
{
    Fixture *x = *state;
    enter(x, x->f, OUTER, 0);
    calls_await(x->calls, OUTER);
    enter(x, x->g, OUTER, 2);
    leave(x, OUTER, 9);
    assert_tally(x->f, 1, 1, (Spread){9, 9, 9});
    assert_tally(x->g, 1, 1, (Spread){7, 7, 7});
}

static void a_later_call_from_the_same_place_does_not_end_an_abandoned_one(void **state)
{
    Fixture *x = *state;
    enter(x, x->f, OUTER, 0);
    calls_arrive(x->calls, OUTER, &(uint64_t){1});
    enter(x, x->g, OUTER, 2);
    leave(x, OUTER, 9);
    assert_tally(x->f, 1, 0, (Spread){0});
    assert_tally(x->g, 1, 1, (Spread){7, 7, 7});
}

static void return_addresses_come_latest_first_and_once(void **state)
{
    Fixture *x = *state;
    const Place places[] = {OUTER, INNER, INNERMOST};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        enter(x, x->f, places[i], i);
        calls_await(x->calls, places[i]);
    }
    uint64_t addresses[3];
    assert_int_equal(calls_awaited(x->calls, addresses, 3), 2);
    assert_int_equal(addresses[0], INNER.pc);
    assert_int_equal(addresses[1], OUTER.pc);

    calls_arrive(x->calls, INNERMOST, &(uint64_t){3});
    calls_arrive(x->calls, INNER, &(uint64_t){4});
    assert_int_equal(calls_awaited(x->calls, addresses, 3), 1);
    assert_int_equal(addresses[0], OUTER.pc);
}

#define TEST(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(recursion_counts_once_in_the_total),
        TEST(an_abandoned_call_keeps_the_calls_within_it),
        TEST(a_return_without_an_entry_is_ignored),
        TEST(one_return_ends_a_chain_of_tail_calls),
        TEST(a_later_call_from_the_same_place_does_not_end_an_abandoned_one),
        TEST(return_addresses_come_latest_first_and_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
