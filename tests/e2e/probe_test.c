/* rec --probe and ana --probes, on functions whose page faults and writes are known exactly. */
#include "tests/support/sandbox.h"

#include <unistd.h>

#define WRITES "-e mem:watched:w"

typedef struct {
    json_int_t calls, unreturned, total, min, max;
} Expected;

static void build(Sandbox *box, const char *flags)
{
    sandbox_sh(box, "cc -O2 -pthread %s -o probed $SRC/tests/programs/probed.c", flags);
}

static void build_library(Sandbox *box)
{
    sandbox_sh(box, "cc -O2 -DLIBRARY -shared -fPIC -o libtouch.so $SRC/tests/programs/probed.c");
}

static json_int_t field(json_t *row, const char *name)
{
    assert_true(json_is_number(json_object_get(row, name)));
    return (json_int_t)json_number_value(json_object_get(row, name));
}

static json_t *read_probes(Sandbox *box)
{
    return sandbox_json(box, "ana exp.db --probes --format json");
}

static json_t *probe(Sandbox *box, const char *arguments)
{
    sandbox_ok(box, "rec --overwrite %s", arguments);
    return read_probes(box);
}

static void assert_row(json_t *row, Expected expected)
{
    assert_non_null(row);
    assert_int_equal(field(row, "calls"), expected.calls);
    assert_int_equal(field(row, "unreturned"), expected.unreturned);
    assert_int_equal(field(row, "total"), expected.total);
    assert_int_equal(field(row, "min"), expected.min);
    assert_int_equal(field(row, "max"), expected.max);
}

static void assert_probe(Sandbox *box, const char *arguments, Expected expected)
{
    assert_row(json_array_get(probe(box, arguments), 0), expected);
}

/* The kernel may add a few faults of its own, as when it moves a page. */
static void assert_touches(json_t *rows, json_int_t calls)
{
    json_t *row = report_row(rows, "counter", "page-faults");
    assert_non_null(row);
    assert_int_equal(field(row, "calls"), calls);
    assert_int_equal(field(row, "unreturned"), 0);
    assert_int_equal(field(row, "min"), 100);
    assert_in_range(field(row, "total"), calls * 100, calls * 100 + 30);
}

static void threads_are_counted_exactly_in_any_order_of_events(void **state)
{
    Sandbox *box = *state;
    build(box, "-pie -fPIE");
    json_t *rows = probe(box, "--probe touch -- ./probed threads 50");
    assert_touches(rows, 150);
    assert_true(field(report_row(rows, "counter", "task-clock"), "min") > 0);
    assert_touches(probe(box, "-e page-faults,task-clock --probe touch ./probed threads 50"), 150);
    build(box, "-no-pie -static -O0");
    assert_touches(probe(box, "--probe touch -- ./probed threads 50"), 150);
}

static void a_call_may_move_between_cpus(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    assert_touches(probe(box, "--probe migrate -- ./probed migrate 20"), 20);
}

static void recursion_and_loops_are_told_apart(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    assert_probe(box, WRITES " --probe recurse ./probed shapes 10", (Expected){100, 0, 100, 1, 10});
    assert_probe(box, WRITES " --probe spin_down ./probed shapes 10", (Expected){10, 0, 40, 4, 4});
}

static void a_tail_call_is_part_of_its_caller(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    assert_probe(box, WRITES " --probe tail ./probed shapes 10", (Expected){10, 0, 30, 3, 3});
    assert_probe(box, WRITES " --probe tail_by_pointer ./probed shapes 10",
                 (Expected){10, 0, 30, 3, 3});
    assert_probe(box, WRITES " --probe ping ./probed shapes 10", (Expected){50, 0, 50, 1, 5});

    json_t *rows = probe(box, WRITES " --probe tail --probe write_twice ./probed tails 10");
    assert_row(report_row(rows, "function", "tail"), (Expected){10, 0, 30, 3, 3});
    assert_row(report_row(rows, "function", "write_twice"), (Expected){10, 0, 20, 2, 2});
}

static void calls_that_never_return_are_reported(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    assert_probe(box, WRITES " --probe leap ./probed shapes 10", (Expected){10, 5, 5, 1, 1});
    assert_probe(box, WRITES " --probe land ./probed shapes 10", (Expected){10, 0, 20, 2, 2});

    assert_int_equal(sandbox_run(box, "rec --overwrite --probe leave ./probed leave"), 7);
    assert_contains(box->err, "leave: 1 call, of which 1 never returned");
    assert_true(json_is_null(json_object_get(json_array_get(read_probes(box), 0), "min")));
}

static void coroutines_keep_their_calls_apart(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    assert_probe(box, WRITES " --probe yield ./probed coroutines 10", (Expected){20, 1, 20, 2, 2});
}

static void exceptions_pass_through(void **state)
{
    Sandbox *box = *state;
    sandbox_need("c++");
    sandbox_sh(box, "c++ -O2 -o throw $SRC/tests/programs/probed_throw.cc");
    assert_probe(box, WRITES " --probe shop::buy ./throw", (Expected){20, 10, 10, 1, 1});
}

static void probes_follow_fork_and_exec(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    assert_probe(box, WRITES " --probe tick ./probed family 10", (Expected){21, 0, 21, 1, 1});
    assert_probe(box, WRITES " --probe tick@probed -- sh -c './probed ticks 3; ./probed ticks 4'",
                 (Expected){7, 0, 7, 1, 1});
}

static void no_call_is_lost_in_a_flood_or_a_crowd(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    assert_probe(box, WRITES " --probe tick ./probed crowd 50", (Expected){5000, 0, 5000, 1, 1});
    /* With rec stopped, these calls are more than a ring holds. A second function leaves an
     * ordinary user no breakpoint to spare. */
    sandbox_write(box, "flood.sh",
                  "rec --overwrite -e page-faults --probe tick \"$@\" ./probed flood 30000 &\n"
                  "until [ -e warm ]; do sleep 0.01; done\n"
                  "kill -STOP $!; rm warm; sleep 0.5; kill -CONT $!; wait $!\n");
    for (int i = 0; i < 2; i++) {
        sandbox_ok(box, "sh flood.sh %s", i ? "--probe write_twice" : "");
        json_t *row = json_array_get(read_probes(box), 0);
        assert_int_equal(field(row, "calls"), 31000);
        assert_int_equal(field(row, "unreturned"), 0);
    }
}

static void loading_a_library_leaves_no_gap_in_other_threads(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    build_library(box);
    json_t *rows =
        probe(box, "-e page-faults --probe tick --probe touch@libtouch ./probed busy-plugin 8000");
    assert_int_equal(field(report_row(rows, "function", "tick"), "calls"), 8000);
    /* The call under way may be missed as its exits give up their breakpoints. */
    assert_in_range(field(report_row(rows, "function", "tick"), "unreturned"), 0, 1);
    assert_int_equal(field(report_row(rows, "function", "touch"), "calls"), 5);
}

static void libraries_are_probed_wherever_they_are_loaded(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    build_library(box);
    assert_touches(probe(box, "--probe touch@libtouch.so ./probed plugin 3"), 3);
    assert_touches(probe(box, "--probe touch@libtouch ./probed plugin 3"), 3);
    json_t *row = json_array_get(probe(box, "--probe munmap ./probed migrate 4"), 0);
    assert_int_equal(field(row, "unreturned"), 0);
    /* The loader has a munmap of its own, which is not the one meant. */
    assert_int_equal(field(row, "calls"), 8);
}

static void a_stripped_program_is_probed_by_debug_file_or_address(void **state)
{
    Sandbox *box = *state;
    build(box, "-g");
    const char *address = sandbox_sh(box, "nm probed | sed -n 's/ T touch$//p' | tr -d '\\n'");
    sandbox_sh(box, "objcopy --only-keep-debug probed probed.debug && "
                    "objcopy --strip-all --add-gnu-debuglink=probed.debug probed");
    assert_touches(probe(box, "--probe touch ./probed threads 2"), 6);

    sandbox_sh(box, "rm probed.debug");
    assert_int_equal(sandbox_run(box, "rec --probe touch ./probed threads 2"), 125);
    assert_contains(box->err, "stripped");
    sandbox_ok(box, "rec --overwrite --probe 0x%s ./probed threads 2", address);
    assert_touches(read_probes(box), 6);
}

static void main_of_cat_is_probed(void **state)
{
#ifndef __x86_64__
    skip_because("main of a stripped program is found only on x86-64");
#endif
    Sandbox *box = *state;
    assert_string_equal(sandbox_ok(box, "echo through | rec --probe main /bin/cat"), "through\n");
    json_t *row = report_row(read_probes(box), "counter", "task-clock");
    assert_int_equal(field(row, "calls"), 1);
    assert_true(field(row, "total") > 0);
}

static void breakpoints_are_shared_out_until_none_is_left(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    const char *three = "-e page-faults --probe recurse --probe tail --probe write_twice";
    sandbox_ok(box, "rec %s ./probed shapes 10", three);
    json_t *rows = read_probes(box), *row;
    size_t i;
    json_array_foreach(rows, i, row) {
        assert_int_equal(field(row, "calls"), ((int[]){100, 10, 20})[i]);
        assert_int_equal(field(row, "unreturned"), 0);
    }

    int code = sandbox_run(box,
                           "rec --overwrite %s --probe ping --probe pong --probe leap "
                           "--probe land --probe spin_down ./probed shapes 10",
                           three);
    bool privileged = !box->as_user && geteuid() == 0;
    if (privileged || code == 0) {
        assert_int_equal(code, 0);
        assert_int_equal(json_array_size(read_probes(box)), 8);
    } else {
        assert_int_equal(code, 125);
        assert_contains(box->err, "too many probes");
    }
}

static void a_wrong_probe_is_refused_before_the_command_runs(void **state)
{
    static const char *const cases[][2] = {
        {"nothing", "there is no function nothing"},
        {"nothing@./probed", "there is no function nothing"},
        {"tick@./absent", "cannot read ./absent"},
        {"watched", "is not a function"},
        {"0x1", "is not a function"},
        {"tick@", "FUNC@OBJECT"},
        {"tick --probe tick", "the same function"},
        {"tick -a", "cannot take -a"},
    };
    Sandbox *box = *state;
    build(box, "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(sandbox_run(box, "rec --probe %s -- ./probed endless", cases[i][0]), 125);
        assert_contains(box->err, cases[i][1]);
        assert_string_equal(box->out, "");
        assert_string_equal(sandbox_ok(box, "ls"), "probed\n");
    }
    assert_int_equal(sandbox_run(box, "rec --probe tick@libabsent ./probed ticks"), 125);
    assert_contains(box->err, "was not probed");
}

static void signals_reach_the_target_as_they_would_have(void **state)
{
    Sandbox *box = *state;
    build(box, "");
#ifdef __x86_64__
    sandbox_ok(box, "rec --probe tick ./probed undisturbed");
#endif
    assert_int_equal(sandbox_run(box, "rec --probe malloc -- sh -c 'kill -TERM $$'"), 143);
    sandbox_write(box, "job.sh",
                  "sh -c 'kill -STOP $$; echo second' &\n"
                  "until grep -qi '^State:.t' /proc/$!/status; do sleep 0.01; done\n"
                  "sleep 0.2; echo first; kill -CONT $!; wait\n");
    assert_string_equal(sandbox_ok(box, "rec --probe tick@probed -- sh -c './probed ticks; "
                                        "sh job.sh'"),
                        "first\nsecond\n");
}

/* The target calls a function at which it has to stop, so the kill often finds it stopped. */
static void killing_rec_leaves_the_target_running_and_unprobed(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    sandbox_write(box, "kill.sh",
                  "rm -f pid stop stopped\n"
                  "rec --overwrite --probe tail -- ./probed endless 10 >pid &\n"
                  "until [ -s pid ]; do sleep 0.01; done\n"
                  "sleep 0.05; kill -KILL $!; wait $!\n"
                  "grep TracerPid /proc/$(cat pid)/status; touch stop\n"
                  "for i in $(seq 1000); do [ -e stopped ] && exit; sleep 0.01; done\n"
                  "kill -KILL $(cat pid); exit 1\n");
    for (int i = 0; i < 4; i++)
        assert_string_equal(sandbox_ok(box, "sh kill.sh"), "TracerPid:\t0\n");
}

static void a_running_process_is_refused_and_goes_on(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    sandbox_write(box, "attach.sh",
                  "./probed endless 10 >pid &\n"
                  "until [ -s pid ]; do sleep 0.01; done\n"
                  "rec -p $! --duration 0.5 " WRITES " --probe tail; code=$?\n"
                  "touch stop; wait $! && exit $code\n");
    assert_int_equal(sandbox_run(box, "sh attach.sh"), 125);
    assert_contains(box->err, "--probe needs a command");
}

static void several_experiments_add_up(void **state)
{
    Sandbox *box = *state;
    build(box, "");
    sandbox_ok(box, "rec -o a.db " WRITES " --probe recurse ./probed shapes 1");
    sandbox_ok(box, "rec -o b.db " WRITES " --probe recurse ./probed shapes 2");
    json_t *rows = sandbox_json(box, "ana a.db b.db --probes --format json");
    assert_int_equal(json_array_size(rows), 1);
    assert_row(json_array_get(rows, 0), (Expected){30, 0, 30, 1, 10});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(threads_are_counted_exactly_in_any_order_of_events),
        sandbox_test_both(a_call_may_move_between_cpus),
        sandbox_test_both(recursion_and_loops_are_told_apart),
        sandbox_test_both(a_tail_call_is_part_of_its_caller),
        sandbox_test_both(calls_that_never_return_are_reported),
        sandbox_test_both(coroutines_keep_their_calls_apart),
        sandbox_test_both(exceptions_pass_through),
        sandbox_test_both(probes_follow_fork_and_exec),
        sandbox_test_both(no_call_is_lost_in_a_flood_or_a_crowd),
        sandbox_test_both(libraries_are_probed_wherever_they_are_loaded),
        sandbox_test_both(loading_a_library_leaves_no_gap_in_other_threads),
        sandbox_test_both(a_stripped_program_is_probed_by_debug_file_or_address),
        sandbox_test_both(main_of_cat_is_probed),
        sandbox_test_both(breakpoints_are_shared_out_until_none_is_left),
        sandbox_test(a_wrong_probe_is_refused_before_the_command_runs),
        sandbox_test_both(signals_reach_the_target_as_they_would_have),
        sandbox_test_both(killing_rec_leaves_the_target_running_and_unprobed),
        sandbox_test_both(a_running_process_is_refused_and_goes_on),
        sandbox_test(several_experiments_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
