/* ana's basic reports and filters, on constructed experiments whose answers are known exactly. */
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

#define MS 1000000LL
#define EXACTLY 1e-9

/* 100 ms of CPU and 160 ms of wall time in two processes, with a mark in the middle of a wait. */
static void write_example(Sandbox *box)
{
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_run(builder, "main;parse;_ZN2ns4readEi@libio.so", 10);
    builder_run(builder, "main;walk;walk+4;walk+4;leaf", 20);
    builder_run(builder, "main;walk;walk.part.0", 5);
    builder_add(builder, BUILDER_LOCK, "main;walk;lock", 40 * MS);
    builder->now -= 30 * MS;
    builder_mark(builder, "warm");
    builder->now += 30 * MS;
    builder_add(builder, BUILDER_BLOCKED, "main;nap", 15 * MS);
    builder_add(builder, BUILDER_RUNNABLE, "main;nap", 5 * MS);
    builder_process(builder, 200, "child");
    builder->cpu = 1;
    builder_run(builder, "main;leaf", 60);
    builder_run(builder, "<Truncated-stack>;<Unknown>", 5);
    writer_add(builder->writer, TABLE_LOSS, &(LossRow){0, LOSS_SAMPLES, 0, 3});
    builder_finish(builder);
}

static double number(json_t *record, const char *field)
{
    assert_true(json_is_number(json_object_get(record, field)));
    return json_number_value(json_object_get(record, field));
}

static void functions_and_summary(void **state)
{
    Sandbox *box = *state;
    write_example(box);
    json_t *rows = sandbox_json(box, "ana exp.db --format json");
    assert_ptr_equal(report_row(rows, "name", "<Total>"), json_array_get(rows, 0));
    assert_ptr_equal(report_row(rows, "name", "leaf"), json_array_get(rows, 1));
    const struct {
        const char *name, *field;
        double value;
    } expected[] = {
        {"<Total>", "excl_cpu", 0.1},
        {"<Total>", "incl_wall", 0.16},
        {"walk", "excl_cpu", 0.005},
        {"walk", "incl_cpu", 0.025},
        {"walk", "incl_wall", 0.065},
        {"walk", "incl_sync", 0.04},
        {"nap", "incl_blocked", 0.015},
        {"nap", "incl_runnable", 0.005},
        {"nap", "excl_context-switches", 2},
        {"ns::read(int)", "excl_samples", 10},
        {"<Truncated-stack>", "incl_cpu", 0.005},
        {"<Unknown>", "excl_cpu", 0.005},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_near(report_value(rows, expected[i].name, expected[i].field), expected[i].value,
                    EXACTLY);
    rows = sandbox_json(box, "ana exp.db --split-outlined --format json");
    assert_near(report_value(rows, "walk.part.0", "excl_cpu"), 0.005, EXACTLY);

    json_t *summary = sandbox_json(box, "ana exp.db --summary --format json");
    assert_near(number(summary, "samples"), 100, 0);
    assert_near(number(summary, "lost"), 3, 0);
    assert_near(number(summary, "cpu"), 0.1, EXACTLY);
    assert_near(number(summary, "wall"), 0.16, EXACTLY);
    assert_near(number(summary, "complete_stacks"), 0.95, EXACTLY);
    assert_contains(sandbox_ok(box, "ana exp.db"),
                    "100 samples, 3 lost, 95.0% with complete stacks");
}

static void callers_trees_and_folded_stacks(void **state)
{
    Sandbox *box = *state;
    write_example(box);
    assert_string_equal(
        sandbox_ok(box, "ana exp.db --callers leaf --format csv | cut -d, -f1,2,4"),
        "relation,name,incl_cpu\ncaller,main,0.060000\ncaller,walk,0.020000\nself,leaf,0.080000\n");
    assert_contains(sandbox_ok(box, "ana exp.db --callers walk --format csv | cut -d, -f1,2,4"),
                    "self,walk,0.025000\ncallee,walk,0.020000\ncallee,leaf,0.020000\n");
    assert_contains(sandbox_ok(box, "ana exp.db --callers ns::read@libio.so"), "parse");
    assert_contains(sandbox_ok(box, "ana exp.db --tree --format csv | cut -d, -f1-3"),
                    "0,<Total>,0.100000\n1,main,0.095000\n2,leaf,0.060000\n2,walk,0.025000\n3,leaf,"
                    "0.020000\n2,parse,");
    assert_string_equal(sandbox_ok(box, "ana exp.db --tree | cut -c 25-"),
                        "name\n<Total>\n├ main\n│ ├ leaf\n│ ├ walk\n│ │ leaf\n│ └ parse\n"
                        "│   ns::read(int)\n└ <Truncated-stack>\n  <Unknown>\n");
    assert_contains(sandbox_ok(box, "ana exp.db --tree --bottom-up --format csv | cut -d, -f1-3"),
                    "1,leaf,0.080000\n2,main,0.060000\n2,walk,0.020000\n3,main,0.020000\n1,");
    assert_string_equal(
        sandbox_ok(box,
                   "ana exp.db --tree --bottom-up --min-percent 50 --format csv | cut -d, -f1-3"),
        "depth,name,excl_cpu\n0,<Total>,0.100000\n1,leaf,0.080000\n2,main,0.060000\n");
    assert_string_equal(sandbox_ok(box, "ana exp.db --export folded | LC_ALL=C sort"),
                        "<Truncated-stack>;<Unknown> 5000000\nmain;leaf 60000000\n"
                        "main;parse;ns::read(int) 10000000\nmain;walk 5000000\n"
                        "main;walk;walk;walk;leaf 20000000\n");
    assert_string_equal(sandbox_ok(box, "ana exp.db --export folded --metric sync"),
                        "main;walk;lock 40000000\n");
}

static void objects_threads_and_marks(void **state)
{
    Sandbox *box = *state;
    write_example(box);
    json_t *rows = sandbox_json(box, "ana exp.db --objects --format json");
    assert_near(report_value(rows, "prog", "excl_cpu"), 0.085, EXACTLY);
    assert_near(report_value(rows, "prog", "incl_cpu"), 0.095, EXACTLY);
    assert_near(report_value(rows, "<Unknown>", "excl_cpu"), 0.005, EXACTLY);
    rows = sandbox_json(box, "ana exp.db --threads --format json");
    assert_near(report_value(rows, "child", "cpu"), 0.065, EXACTLY);
    assert_near(report_value(rows, "prog", "blocked"), 0.055, EXACTLY);
    rows = sandbox_json(box, "ana exp.db --processes --format json");
    assert_near(report_value(rows, "child", "pid"), 200, 0);
    assert_contains(sandbox_ok(box, "ana exp.db --marks --format csv"),
                    "1,0.000000,0.045000,0.045000,warm\n");
}

static void every_filter_chooses_its_part(void **state)
{
    Sandbox *box = *state;
    write_example(box);
    const struct {
        const char *filter;
        double milliseconds;
    } cases[] = {
        {"--process child", 65},
        {"--process 100", 95},
        {"--thread 100 --thread child", 160},
        {"--cpu 1-3", 65},
        {"--time 0.04,0.05", 10},
        {"--time ,warm", 45},
        {"--interval warm", 45},
        {"--interval 2", 115},
        {"--interval 1 --time 0.03,", 15},
        {"--object libio.so", 10},
        {"--function walk", 5},
        {"--with walk", 65},
        {"--with walk --without lock", 25},
        {"--with nap --with walk", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_t *rows = sandbox_json(box, "ana exp.db %s --format json", cases[i].filter);
        assert_near(report_value(rows, "<Total>", "incl_wall"), cases[i].milliseconds / 1000,
                    EXACTLY);
    }
}

static void events_are_scaled_and_make_ratios(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_add(builder, builder_event(builder, "cycles", 100, 2), "main;f", 100);
    builder_add(builder, builder_event(builder, "instructions", 100, 1), "main;f", 500);
    builder_add(builder, builder_event(builder, "wall", 1, 1), "main;g", 7);
    builder_run(builder, "main;g", 10);
    writer_replace(builder->writer, TABLE_EVENT, BUILDER_RUNNING,
                   &(EventRow){"cpu", ROLE_RUNNING, MS, 0.9});
    builder_finish(builder);

    json_t *rows = sandbox_json(box, "ana exp.db --sort cycles --format json");
    assert_ptr_equal(report_row(rows, "name", "f"), json_array_get(rows, 1));
    assert_near(report_value(rows, "f", "excl_cycles"), 200, 0);
    assert_near(report_value(rows, "main", "incl_ipc"), 2.5, EXACTLY);
    assert_near(report_value(rows, "g", "excl_event_wall"), 7, 0);
    assert_near(report_value(rows, "g", "excl_cpu"), 0.009, EXACTLY);
    assert_near(report_value(rows, "g", "excl_runnable"), 0.001, EXACTLY);
    assert_near(report_value(rows, "g", "excl_wall"), 0.01, EXACTLY);
    assert_contains(sandbox_ok(box, "ana exp.db"), "~200");
    assert_contains(box->out, "cycles had a counter for only part of the time");
}

static void nameless_openmp_regions_join_their_owner(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_run(builder, "worker@omp;.omp_outlined..1", 3);
    builder_run(builder, "main;solve;__kmpc_fork_call@omp;invoke@omp;.omp_outlined..1", 4);
    builder_finish(builder);
    json_t *rows = sandbox_json(box, "ana exp.db --format json");
    assert_near(report_value(rows, "solve", "excl_cpu"), 0.007, EXACTLY);
    assert_near(report_value(rows, "solve", "incl_cpu"), 0.007, EXACTLY);
}

static void many_ranks_merge(void **state)
{
    Sandbox *box = *state;
    for (int rank = 0; rank < 101; rank++) {
        g_autofree char *name = g_strdup_printf("run.%d.db", rank);
        Builder *builder = builder_new(sandbox_path(box, name));
        builder->run.rank = rank;
        builder_run(builder, "main;solve", rank);
        builder_run(builder, "main;barrier;poll", 200 - rank);
        builder_finish(builder);
    }
    json_t *rows = sandbox_json(box, "ulimit -n 32; ana run.*.db --format json");
    assert_near(report_value(rows, "solve", "excl_cpu"), 5.05, EXACTLY);
    assert_near(report_value(rows, "solve", "min_excl_cpu"), 0, EXACTLY);
    assert_near(report_value(rows, "solve", "mean_excl_cpu"), 0.05, EXACTLY);
    assert_near(report_value(rows, "solve", "max_excl_rank"), 100, 0);
    assert_near(report_value(rows, "barrier", "max_incl_cpu"), 0.2, EXACTLY);
    rows = sandbox_json(box, "ana run.*.db --rank 10-12 --format json");
    assert_near(report_value(rows, "solve", "mean_excl_cpu"), 0.011, EXACTLY);
    rows = sandbox_json(box, "ana run.*.db --ranks --with solve --format json");
    assert_near(report_value(rows, "run.7.db", "cpu"), 0.007, EXACTLY);
}

static void mistakes_get_a_cure(void **state)
{
    Sandbox *box = *state;
    write_example(box);
    const struct {
        const char *arguments;
        int status;
        const char *message;
    } cases[] = {
        {"", 2, "name an experiment"},
        {"exp.db -n 3 --functons", 2, "did you mean --functions"},
        {"exp.db -sort name", 2, "did you mean --sort"},
        {"exp.db --summary --metric cycles", 2, "it has cpu, wall"},
        {"exp.db /proc/self/cwd/exp.db", 2, "named twice"},
        {"exp.db --callers", 2, "Missing argument for --callers"},
        {"exp.db --tree --lines", 2, "one at a time"},
        {"exp.db --bottom-up", 2, "goes with --tree"},
        {"exp.db --export flame", 2, "the formats are folded"},
        {"exp.db --format xml", 2, "text, csv or json"},
        {"exp.db --limit -1", 2, "not negative"},
        {"exp.db --sort incl_cup", 2, "did you mean incl_cpu"},
        {"exp.db --metric cycles", 2, "it has cpu, wall"},
        {"exp.db --time 2,1", 2, "ends before it begins"},
        {"exp.db --interval wram", 2, "did you mean warm"},
        {"exp.db --interval 3", 2, "--marks lists them"},
        {"exp.db --cpu x", 2, "numbers and ranges"},
        {"exp.db --callers pasre", 1, "did you mean parse"},
        {"exp.db --thread chlid", 1, "did you mean child"},
        {"exp.db exp.db", 2, "named twice"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int status = sandbox_run(box, "ana %s", cases[i].arguments);
        assert_contains(box->err, cases[i].message);
        assert_int_equal(status, cases[i].status);
        assert_string_equal(box->out, "");
    }
    sandbox_ok(box, "ana exp.db --cpu 9 -n5");
    assert_contains(box->err, "no sample passes the filters");
}

static void counts_are_not_shown_as_empty_samples(void **state)
{
    Sandbox *box = *state;
    sandbox_ok(box, "rec --count -o exp.db -e page-faults -- true");
    assert_true(
        report_value(sandbox_json(box, "ana exp.db --format json"), "page-faults", "value") > 0);
    assert_int_equal(sandbox_run(box, "ana exp.db --functions"), 1);
    assert_contains(box->err, "see them with --counters");
}

static void colour_is_for_terminals(void **state)
{
    Sandbox *box = *state;
    sandbox_need("script");
    write_example(box);
    assert_null(strchr(sandbox_ok(box, "ana exp.db"), '\033'));
    const char *shell = "SHELL=/bin/sh TERM=xterm script -qec 'stty cols 80 rows 24; ana exp.db' "
                        "/dev/null </dev/null";
    assert_non_null(strchr(sandbox_ok(box, "NO_COLOR= %s", shell), '\033'));
    assert_null(strchr(sandbox_ok(box, "NO_COLOR=1 %s", shell), '\033'));
}

static void output_is_whole_or_absent(void **state)
{
    Sandbox *box = *state;
    write_example(box);
    sandbox_ok(box, "echo earlier >out.csv");
    assert_int_equal(sandbox_run(box, "ana exp.db --callers nothing -o out.csv"), 1);
    assert_int_equal(sandbox_run(box, "(ulimit -f 1; ana exp.db --format json -o out.csv)"), 1);
    assert_string_equal(sandbox_read(box, "out.csv"), "earlier\n");
    assert_int_equal(sandbox_run(box, "ana exp.db >/dev/full"), 1);
    assert_contains(box->err, "No space left");
    assert_int_equal(sandbox_run(box, "ana exp.db -o ./exp.db"), 1);
    assert_contains(box->err, "will not write over the experiment");
    sandbox_ok(box, "ana exp.db --format csv -o out.csv && ana exp.db -o /dev/null");
    assert_contains(sandbox_read(box, "out.csv"), "<Total>,0.100000");
    assert_null(strstr(sandbox_ok(box, "ls -A"), ".recana"));
}

static void root_distrusts_what_is_at_the_output_path(void **state)
{
    Sandbox *box = *state;
    sandbox_need_root(box);
    write_example(box);
    sandbox_sh(box, "echo precious | tee victim theirs && chown 65534 theirs && ln -s victim link");
    assert_int_equal(sandbox_run(box, "ana exp.db -o link"), 1);
    assert_contains(box->err, "symbolic link");
    assert_int_equal(sandbox_run(box, "ana exp.db -o theirs"), 1);
    assert_contains(box->err, "another user's file");
    assert_string_equal(sandbox_sh(box, "cat victim theirs"), "precious\nprecious\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(functions_and_summary),
        sandbox_test(callers_trees_and_folded_stacks),
        sandbox_test(objects_threads_and_marks),
        sandbox_test(every_filter_chooses_its_part),
        sandbox_test(events_are_scaled_and_make_ratios),
        sandbox_test(nameless_openmp_regions_join_their_owner),
        sandbox_test(many_ranks_merge),
        sandbox_test(mistakes_get_a_cure),
        sandbox_test(counts_are_not_shown_as_empty_samples),
        sandbox_test(colour_is_for_terminals),
        sandbox_test_both(output_is_whole_or_absent),
        sandbox_test(root_distrusts_what_is_at_the_output_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
