#include "collect/event.h"
#include "format/counts.h"
#include "format/nearest.h"
#include "tests/support/test.h"

#include <linux/hw_breakpoint.h>

static GPtrArray *parse(const char *text, guint expected)
{
    GPtrArray *events = event_list_new();
    g_autoptr(GError) error = NULL;
    event_list_parse(events, text, &error);
    assert_no_error(error);
    assert_int_equal(events->len, expected);
    return events;
}

static void perf_names_and_raw_codes(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
        {"Branch-Instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
        {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
        {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000},
        {"dTLB-stores", PERF_TYPE_HW_CACHE, 0x103},
        {"r1a8", PERF_TYPE_RAW, 0x1a8},
        {"r0xC0:u", PERF_TYPE_RAW, 0xc0},
        {"software/config=2/", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
        {"PERF_COUNT_SW_TASK_CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) events = parse(cases[i].text, 1);
        const Event *event = events->pdata[0];
        assert_string_equal(event->name, cases[i].text);
        assert_int_equal(event->attr.type, cases[i].type);
        assert_int_equal(event->attr.config, cases[i].config);
        assert_int_equal(event->role, strstr(event->name, "CLOCK") ? ROLE_CLOCK : ROLE_COUNT);
        assert_true(event->default_period > 0);
    }
}

static void names_of_another_processor(void **state G_GNUC_UNUSED)
{
#ifndef __x86_64__
    skip_because("this libpfm4 has no tables for x86-64");
#endif
    g_autoptr(GPtrArray) events = parse("skl::L2_RQSTS:MISS:ub,skl::INST_RETIRED:ANY_P:c=2:k", 2);
    const Event *miss = events->pdata[0], *retired = events->pdata[1];
    assert_int_equal(miss->attr.config & 0xffff, 0x3f24);
    assert_true(miss->attr.exclude_kernel && !miss->attr.exclude_user && miss->bpf);
    assert_int_equal(retired->attr.config & 0xff00ffff, 0x020000c0);
    assert_true(retired->attr.exclude_user && retired->levels_given);
}

static void terms_and_modifiers(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) events =
        parse("faults/name=x,period=0x10/b, cycles/period=7/upp,cycles:u:k,cycles", 4);
    const Event *named = events->pdata[0], *precise = events->pdata[1], *both = events->pdata[2],
                *plain = events->pdata[3];
    assert_string_equal(named->name, "x");
    assert_int_equal(named->attr.sample_period, 16);
    assert_true(named->bpf && !named->levels_given);
    assert_string_equal(precise->name, "cycles:upp");
    assert_true(precise->attr.precise_ip == 2 && precise->attr.exclude_kernel);
    assert_true(both->levels_given && !both->attr.exclude_kernel && !both->attr.exclude_user);
    assert_true(!plain->levels_given && !plain->attr.exclude_kernel && !plain->attr.sample_period);
}

static void groups_share_modifiers(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) events = parse("cs,{cycles,faults/name=a,period=3/}:uD,branches", 4);
    for (guint i = 0; i < events->len; i++) {
        const Event *event = events->pdata[i];
        assert_int_equal(event->follows_leader, i == 2);
        assert_int_equal(event->attr.exclude_kernel, i == 1 || i == 2);
        assert_int_equal(event->attr.pinned, i == 1);
    }
}

static void breakpoints(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) events =
        parse("mem:0x1000/8:w,mem:0x1002,mem:ns::total:w:u,mem:b:x/name=calls/", 4);
    const Event *long_one = events->pdata[0], *odd = events->pdata[1], *symbol = events->pdata[2],
                *code = events->pdata[3];
    assert_true(long_one->attr.bp_addr == 0x1000 && long_one->attr.bp_len == 8);
    assert_int_equal(long_one->attr.bp_type, HW_BREAKPOINT_W);
    assert_true(odd->attr.bp_len == 2 && odd->attr.bp_type == HW_BREAKPOINT_RW);
    assert_string_equal(symbol->watched_symbol, "ns::total");
    assert_true(symbol->attr.exclude_kernel);
    assert_string_equal(code->watched_symbol, "b");
    assert_true(code->attr.bp_type == HW_BREAKPOINT_X && !code->bpf);
}

static void mistakes_are_named(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"", "lacks an event"},
        {"cs,", "lacks an event"},
        {"{}", "lacks an event"},
        {"{cs,faults", "closing }"},
        {"cs}", "expected a comma"},
        {"cs/name=x", "closing /"},
        {"cs/name=/", "is empty"},
        {"cs/period=0/", "positive"},
        {"cs/period=-5/", "positive"},
        {"cs/colour=red/", "not colour=red"},
        {"cs/name=x/z", "not z"},
        {"cs:u", "only in the kernel"},
        {"cs,faults/name=cs/", "two events are named cs"},
        {"cylces:u", "did you mean cycles?"},
        {"page-fault", "did you mean page-faults?"},
        {"zzzzzzzz", "--list-events"},
        {"mem:0x10:q", "a breakpoint is"},
        {"software/nonesuch=1/", "no event or field named nonesuch"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) events = event_list_new();
        g_autoptr(GError) error = NULL;
        assert_false(event_list_parse(events, cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

static void nearest_names(void **state G_GNUC_UNUSED)
{
    static const char *const known[] = {"main", "mail", "maim", "solve_linear", "x"};
    static const char *const cases[][2] = {
        {"mian", "; did you mean main?"},
        {"MAIX", "; did you mean main, mail or maim?"},
        {"linear", "; did you mean solve_linear?"},
        {"y", ""},
        {"unrelated", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Nearest) nearest;
        nearest_init(&nearest, cases[i][0]);
        for (size_t j = 0; j < G_N_ELEMENTS(known); j++)
            nearest_offer(&nearest, known[j]);
        g_autofree char *hint = nearest_hint(&nearest);
        assert_string_equal(hint, cases[i][1]);
    }
}

static void arithmetic_of_counts(void **state G_GNUC_UNUSED)
{
    assert_near(counter_estimate(&(CounterRow){.value = 30, .enabled = 100, .running = 25}), 120,
                0);
    assert_near(counter_estimate(&(CounterRow){0}), 0, 0);
    assert_true(isnan(counter_estimate(&(CounterRow){.enabled = 100})));

    Spread spread = {0};
    spread_add(&spread, 1e15 - 1e3);
    assert_true(isnan(spread_error(&spread)));
    spread_add(&spread, NAN);
    spread_add(&spread, 1e15 + 1e3);
    assert_near(spread_mean(&spread), 1e15, 0);
    assert_near(spread_error(&spread), 1e-12, 1e-18);

    assert_string_equal(ratio_of("instructions:u", "cpu-cycles:u")->name, "ipc");
    assert_null(ratio_of("instructions:u", "cycles"));
    assert_null(ratio_of("cycles", "instructions"));
}

int main(void)
{
    g_setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perf_names_and_raw_codes),
        cmocka_unit_test(names_of_another_processor),
        cmocka_unit_test(terms_and_modifiers),
        cmocka_unit_test(groups_share_modifiers),
        cmocka_unit_test(breakpoints),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(nearest_names),
        cmocka_unit_test(arithmetic_of_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
