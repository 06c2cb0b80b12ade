/* ana --acct on constructed experiments: each exit code, each kind, and the files that it leaves.
 */
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

#define HEADER "X Incl. Total Incl. CPU Incl. Sync. Wait Name\n"
#define TRUE_ROWS HEADER "X 0 0 0 <Unknown>\nX 1.000 1.000 0. work\nX 2.400 0.400 1.500 waiter\n"
#define JUDGE "ana exp.db --acct p.acct"

enum {
    MS = 1000000
};

/* The run that TRUE_ROWS describes, for a test to add to and finish. */
static Builder *begin(Sandbox *box)
{
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_run(builder, "start;main;work;leaf", 700);
    builder_run(builder, "start;main;work;work.cold", 300);
    builder_mark(builder, "worked");
    builder_run(builder, "start;main;waiter", 400);
    builder_add(builder, BUILDER_LOCK, "start;main;waiter;futex", 1500L * MS);
    builder_add(builder, BUILDER_BLOCKED, "start;main;waiter;sleep", 500L * MS);
    sandbox_write(box, "p.acct", TRUE_ROWS);
    return builder;
}

static void expect(Sandbox *box, const char *command, int status, const char *words)
{
    int actual = sandbox_run(box, "%s 2>&1", command);
    if (actual != status)
        fail_msg("%s: exit %d, not %d:\n%s", command, actual, status, box->out);
    assert_contains(box->out, words);
}

static void expect_acct(Sandbox *box, const char *acct, const char *options, int status,
                        const char *words)
{
    g_autofree char *command = g_strconcat(JUDGE " ", options, NULL);
    sandbox_write(box, "p.acct", acct);
    expect(box, command, status, words);
}

static void a_true_file_agrees(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    expect(box, JUDGE " --strict", 0, "PASS: 3 rows; worst error 0.0%");
    assert_contains(sandbox_read(box, "diff.out"),
                    " |    2.400    2.400   0.000     0.0  |    0.400    0.400   0.000     0.0  "
                    "|    1.500    1.500   0.000     0.0     waiter    \n");
    assert_string_equal(sandbox_read(box, "discrepancy.out"), "");
    assert_contains(sandbox_read(box, "diff.out"), "Comparison[0]: Total,1,");
    expect(box, JUDGE " | cut -c-44", 0,
           " |  Total                             |  Cpu\n"
           " |  program  profile    diff       %  |  pro\n"
           " |    0.000    0.000   0.000     0.0  |    0\n");
    json_t *cell = report_row(sandbox_json(box, JUDGE " --format json"), "name", "work");
    assert_near(json_number_value(json_object_get(cell, "profile")), 1, 0);
}

static void a_wrong_time_is_84_and_is_gone_by_the_next_run(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    expect_acct(box, HEADER "X 1.3 1.0 0 work\nX 2.4 0.4 2.1 waiter\n", "--out-dir a/b", 84,
                "FAIL (84): 2 of 2 rows");
    assert_string_equal(sandbox_read(box, "a/b/discrepancy.out"), "waiter/ Sync\nwork/ Total\n");
    const char *drilldown = sandbox_read(box, "a/b/drilldown.out");
    assert_contains(drilldown, "work/ Total: acct 1.300, profile 1.000");
    assert_contains(drilldown, "0.300  exclusive\n  callers:\n           1.000  main\n"
                               "  callees:\n           0.700  leaf\n");

    expect_acct(box, TRUE_ROWS, "--out-dir a/b", 0, "PASS");
    sandbox_ok(box, "test ! -s a/b/discrepancy.out && test ! -e a/b/drilldown.out");
    expect_acct(box, "", "--out-dir a/b", 87, "the file is empty");
    sandbox_ok(box, "test ! -e a/b/diff.out");
}

static void a_vanished_function_is_94(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    expect_acct(box, HEADER "X 1 1 0 gone\n", "", 94, "x");
    expect(box, "ACCT_FILTER=1 " JUDGE, 0, "PASS");
    expect_acct(box, HEADER "X 0.100 0.100 0 gone\n", "", 0, "--strict would fail 1 row");
    expect(box, JUDGE " --strict", 94, "worst error 100.0% (gone");
}

static void unknown_time_is_85(void **state)
{
    Sandbox *box = *state;
    Builder *builder = begin(box);
    builder_run(builder, "start;main;<Unknown>", 101);
    builder_finish(builder);
    expect(box, JUDGE, 85, "<Unknown> has 0.101");
    assert_contains(sandbox_read(box, "drilldown.out"), "0.101  main");
    expect(box, "NOJAVA=1 " JUDGE, 0, "PASS");
    expect(box, "ACCT_FILTER=1 " JUDGE, 0, "PASS");
}

static void lost_samples_or_a_lost_signal_are_44(void **state)
{
    Sandbox *box = *state;
    Builder *builder = begin(box);
    writer_add(builder->writer, TABLE_LOSS, &(LossRow){.kind = LOSS_SAMPLES, .count = 100});
    builder_finish(builder);
    expect(box, JUDGE, 44, "6.7% of the samples were lost");
    expect_acct(box, HEADER "X 1 1 0 work *\n", "", 44, "p.acct:2: the program lost");
}

static void faults_of_the_files_are_86_87_and_103(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    expect(box, JUDGE " --rules nowhere", 86, "cannot read nowhere");
    expect(box, "ana exp.db --acct nowhere", 87, "cannot read nowhere");
    expect_acct(box, HEADER "X 1 1 -0.001 work\n", "", 103, "p.acct:2: a negative time");
    expect_acct(box, HEADER "X 1 1 0 no..where\n", "", 86, "the range no..where");
    expect_acct(box, TRUE_ROWS, "--listing p.acct", 2, "either an experiment or --listing");
    expect(box, "echo 'Cycles, 2, 1' >rules.txt; " JUDGE, 86, "rec -e cycles");
    expect(box, "echo 'Count, 3, calls' >rules.txt; sed -i s/1.500/1/ p.acct; " JUDGE, 86,
           "rec --probe");
    expect(box, "echo 'Cpu, 2, samples' >rules.txt; " JUDGE, 86, "samples is a count");
    expect(box, "echo 'Cpu, 2, excl_cpu' >rules.txt; " JUDGE, 86, "only inclusive");
    expect(box, "echo 'Total, 1, incl_wall' >rules.txt; " JUDGE, 0, "2.400    2.400");
}

static void a_missing_call_is_88(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    expect(box, JUDGE " --callees-of main", 0, "PASS");
    expect(box, JUDGE " --callees-of start", 88, "start has no caller");
    expect_acct(box, TRUE_ROWS "X 0.7 0.7 0 leaf\n", "--callees-of main", 88,
                "main does not call leaf");
}

static void events_serve_count_and_cycles(void **state)
{
    Sandbox *box = *state;
    Builder *builder = begin(box);
    Id faults = builder_event(builder, "page-faults", 1, 1);
    Id cycles = builder_event(builder, "cycles", 1000000, 1);
    for (int i = 0; i < 2000; i++) {
        builder_add(builder, faults, i % 4 ? "start;main;work" : "start;main", 1);
        builder_add(builder, cycles, "start;main;work", 1000000);
    }
    builder_finish(builder);
    sandbox_write(box, "rules.txt", "Cycles, 1, 0\nCount, 2, page-faults, Faults\n");
    expect_acct(box, "MHz: 2000\nX a b\nX 1.000 1500 work\n", "--strict", 0, "1.000    1.000");
    expect_acct(box, "MHz: 1000\nX a b\nX 1.000 1500 work\n", "", 84, "1.000    2.000");
    expect_acct(box, "MHz: 1000\nX a b\nX 1.000 1501 work\n", "--strict", 87, "1501     1500 x");
    expect_acct(box, "X a b\nX 1.000 1500 work\n", "", 86, "clock rate is unknown");
}

static void probes_serve_calls_and_totals(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder->run.mode = "probe";
    const char *const events[] = {"page-faults", "context-switches"};
    for (int i = 0; i < 2; i++) {
        ProbeRow row = {"ns::touch(int)", "prog", builder_event(builder, events[i], 0, 1),
                        .calls = 150, .total = i ? 7 : 15000};
        writer_add(builder->writer, TABLE_PROBE, &row);
    }
    builder_finish(builder);
    sandbox_write(box, "rules.txt", "Count, 1, calls\nCount, 2, page-faults\n");
    expect_acct(box, "X a b\nX 150 15000 ns::touch\n", "", 0, "PASS");
    expect_acct(box, "X a b\nX 149 15000 ns::touch\n", "", 87, "149      150 x");
    sandbox_sh(box, "cp exp.db second.db");
    expect_acct(box, "X a b\nX 300 30000 ns::touch\n", "second.db", 0, "PASS");
}

static void rows_may_be_overloads_deep_stacks_or_the_total(void **state)
{
    Sandbox *box = *state;
    Builder *builder = begin(box);
    builder_run(builder, "start;_ZN2ns1fEi;_ZN2ns1fEd", 300);
    builder_run(builder, "start;_ZN2ns1fEd", 100);
    g_autoptr(GString) deep = g_string_new("start");
    for (int frames = 2; frames <= 257; frames++) {
        g_string_append(deep, ";recurse");
        builder_run(builder, deep->str, frames >= 256 ? 200 : 0);
    }
    builder_run(builder, "<Truncated-stack>;cut", 100);
    builder_finish(builder);
    expect_acct(box,
                "X CPU Name\nX 0.400 ns::f\nX 0.300 ns::f(int)\nX 0.300 <Truncated-stack>\n"
                "X 0.400 recurse\nX 2.300 <Total>\nX 0.400 _ZN2ns1fEd\n",
                "--strict", 0, "worst error 0.0%");
}

static void rows_may_belong_to_intervals(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    const char *options = "--strict --interval-column 2";
    expect_acct(box, "X CPU Interval Name\nX 0.500 1 main\nX 0.5 1 main\nX 0.4 2 main\n", options,
                0, "0.400    0.400   0.000     0.0     main       (Sample 2)");
    expect_acct(box, "X CPU Interval Name\nX 1.000 2 work\n", options, 94, "FAIL");
    expect_acct(box, "X CPU Interval Name\nX 1.000 3 work\n", options, 86, "--interval-column");
    expect_acct(box, "X CPU Interval Name\nX 1.000 0 work\n", options, 87, "count from 1");
}

static void rows_may_have_to_be_even(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    expect_acct(box, "X CPU Name\nX 1.000 work\nX 0.400 waiter\n", "--average", 0,
                "0.700    1.000");
    expect(box, JUDGE " --average --strict", 84, "2 of 4 rows");
}

static void real_ranges_marks_and_probes_are_judged(void **state)
{
    Sandbox *box = *state;
    sandbox_sh(box, "cc -O0 -g -I$SRC $SRC/tests/programs/accounted.c -o accounted");
    sandbox_ok(box, "rec -- ./accounted");
    expect(box, "ana exp.db --acct times.acct --strict --interval-column 2", 0, "PASS: 4 rows");
    sandbox_ok(box, "rec --overwrite --probe tick -- ./accounted");
    expect(box, "echo Count,1,calls >rules.txt; ana exp.db --acct calls.acct", 0, "25       25");
}

static void exact_counts_must_be_equal(void **state)
{
    Sandbox *box = *state;
#ifndef __x86_64__
    skip_because("the program is for x86-64");
#endif
    if (!g_file_test(BUILD_DIR "/libexec/recana-exact", G_FILE_TEST_EXISTS))
        skip_because("built without Valgrind");
    sandbox_sh(box, "cc -g -nostdlib -static -o known $SRC/tests/programs/known_mix.S");
    sandbox_ok(box, "rec --exact ./known");
    sandbox_write(box, "rules.txt", "Count, 1, 0\nCount, 2, stores\n");
    expect_acct(box, "X a b\nX 750 0 leaf\n", "--strict", 0, "750      750");
    expect_acct(box, "X a b\nX 751 0 leaf\n", "--strict", 87, "751      750 x");
    expect_acct(box, "X a b\nX 750 1 leaf\n", "", 87, "1        0 x");
}

static void totals_alone_cannot_be_judged(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder->run.mode = "count";
    builder_event(builder, "page-faults", 0, 1);
    builder_finish(builder);
    sandbox_write(box, "rules.txt", "Count, 1, page-faults\n");
    expect_acct(box, "X n\nX 5 f\n", "", 86, "rec -e page-faults and without --count");
}

static void the_shipped_rules_are_sound(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    sandbox_sh(box, "for r in cpu time locks tight; do " JUDGE
                    " --rules $SRC/rules/$r.rules || exit; done");
    expect(box, JUDGE " --rules $SRC/rules/cycles.rules", 86, "rec -e cycles");
    expect_acct(box, "X n Name\nX 1 work\n", "--rules $SRC/rules/calls.rules", 86, "rec --probe");
}

static void junit_has_every_outcome(void **state)
{
    Sandbox *box = *state;
    builder_finish(begin(box));
    const char *read =
        "python3 -c 'import xml.etree.ElementTree as E; s = E.parse(\"j.xml\").getroot()[0];"
        "print(s.get(\"name\"), len(s), len(s.findall(\"*/failure\")),"
        " len(s.findall(\"*/error\")))'";
    expect_acct(box, TRUE_ROWS "X 9 0 0 f<a&b>\n", "--junit j.xml --label '<\"&>'", 94, "FAIL");
    assert_string_equal(sandbox_sh(box, "%s", read), "<\"&> 12 1 0\n");
    expect_acct(box, "", "--junit j.xml", 87, "empty");
    assert_string_equal(sandbox_sh(box, "%s", read), "p.acct 1 0 1\n");
    expect(box, "ana none.db --acct p.acct --junit j.xml --label lost", 1, "none.db");
    assert_string_equal(sandbox_sh(box, "%s", read), "lost 1 0 1\n");
}

static void parallel_writers_lose_no_history(void **state)
{
    Sandbox *box = *state;
    sandbox_need("sqlite3");
    builder_finish(begin(box));
    sandbox_ok(box, "seq 24 | xargs -P 24 -I{} " JUDGE " --history h.db --label \"it's {}\"");
    expect_acct(box, "", "--history h.db", 87, "empty");
    assert_string_equal(sandbox_sh(box,
                                   "sqlite3 h.db 'SELECT count(DISTINCT label), sum(status) "
                                   "FROM run; SELECT count(*), count(DISTINCT run) FROM cell'"),
                        "25|87\n216|24\n");
}

static void a_history_of_the_first_version_takes_more_runs(void **state)
{
    Sandbox *box = *state;
    sandbox_need("sqlite3");
    builder_finish(begin(box));
    sandbox_sh(box, "sqlite3 h.db <$SRC/tests/fixtures/history-1.sql");
    expect_acct(box, "X CPU Name\nX 2.000 work\n", "--history h.db --label gcc-O2", 84, "FAIL");
    assert_string_equal(sandbox_sh(box, "sqlite3 h.db 'SELECT label, status, cell.* FROM run JOIN "
                                        "cell ON run = id'"),
                        "gcc-O2|0|1|work|Cpu|1.002|1.0|0.2|0.5|0|0\n"
                        "gcc-O2|84|2|work|Cpu|2.0|1.0|50.0|0.5|0|1\n");
}

static void other_files_are_left_alone(void **state)
{
    Sandbox *box = *state;
    sandbox_need("sqlite3");
    builder_finish(begin(box));
    sandbox_sh(box, JUDGE " --history new.db && sqlite3 new.db 'PRAGMA user_version = 99' &&"
                          " md5sum exp.db new.db p.acct >sums");
    expect(box, JUDGE " --history exp.db", 1, "it is not a history");
    expect(box, JUDGE " --junit exp.db", 1, "will not write over the experiment");
    expect(box, JUDGE " --history p.acct", 1, "not a database");
    expect(box, JUDGE " --history new.db", 1, "a newer ana");
    sandbox_sh(box, "md5sum -c sums");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(a_true_file_agrees),
        sandbox_test(a_wrong_time_is_84_and_is_gone_by_the_next_run),
        sandbox_test(a_vanished_function_is_94),
        sandbox_test(unknown_time_is_85),
        sandbox_test(lost_samples_or_a_lost_signal_are_44),
        sandbox_test(faults_of_the_files_are_86_87_and_103),
        sandbox_test(a_missing_call_is_88),
        sandbox_test(events_serve_count_and_cycles),
        sandbox_test(probes_serve_calls_and_totals),
        sandbox_test(rows_may_be_overloads_deep_stacks_or_the_total),
        sandbox_test(rows_may_belong_to_intervals),
        sandbox_test(rows_may_have_to_be_even),
        sandbox_test_both(real_ranges_marks_and_probes_are_judged),
        sandbox_test(exact_counts_must_be_equal),
        sandbox_test(totals_alone_cannot_be_judged),
        sandbox_test(the_shipped_rules_are_sound),
        sandbox_test(junit_has_every_outcome),
        sandbox_test(parallel_writers_lose_no_history),
        sandbox_test(a_history_of_the_first_version_takes_more_runs),
        sandbox_test(other_files_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
