/* The exports, read back by other people's programs where those are installed.
 * tests/scripts/readers_test.py has speedscope and the Firefox Profiler. */
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

#define HOSTILE "=1,\"x\"</script><!--\n\033[2J\\'"

static void build(Sandbox *box)
{
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder->run.rank = 3;
    builder->run.command = HOSTILE;
    builder->run.started = 86400 * INT64_C(1000000000);
    builder_run(builder, "main;work;leaf@libx.so", 30);
    builder_run(builder, "main;work;work", 20);
    builder_add(builder, BUILDER_LOCK, "main;wait", 7000000);
    builder_add(builder, builder_event(builder, "faults", 1, 2), "main;work", 21);
    builder_process(builder, 200, HOSTILE);
    builder_run(builder, "main;" HOSTILE, 10);
    builder_run(builder, "main;bad\xff", 5);
    builder_finish(builder);
}

static const char *pprof_top(Sandbox *box, const char *options)
{
    return sandbox_ok(box, "HOME=$PWD go tool pprof -top %s exp.pb.gz | tr -s ' '", options);
}

static void pprof_reads_every_metric(void **state)
{
    Sandbox *box = *state;
    build(box);
    sandbox_ok(box, "ana exp.db --export pprof -o exp.pb.gz && gzip -t exp.pb.gz");
    sandbox_need("go");
    pprof_top(box, "");
    assert_contains(box->out, "File: prog\n");
    assert_contains(box->out, "of 65ms total");
    assert_contains(box->out, " 30ms 46.15% 46.15% 30ms 46.15% leaf\n");
    assert_contains(box->out, " 20ms 30.77% 76.92% 50ms 76.92% work\n");
    assert_contains(box->out, "15.38% " HOSTILE "\n");
    assert_contains(pprof_top(box, "-sample_index=wall"), "of 72ms total");
    assert_contains(pprof_top(box, "-sample_index=sync"), "7ms 100% wait\n");
    assert_contains(pprof_top(box, "-sample_index=faults"), "42 100% work\n");
    assert_contains(pprof_top(box, "-tagfocus=thread=prog"), "for 50ms,");
}

static void pprof_tells_the_threads_of_one_stack_apart(void **state)
{
    Sandbox *box = *state;
    sandbox_need("go");
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_run(builder, "main", 3);
    builder_process(builder, 200, "other");
    builder_run(builder, "main", 4);
    builder_finish(builder);
    sandbox_ok(box, "ana exp.db --export pprof -o exp.pb.gz");
    assert_contains(pprof_top(box, "-tagfocus=thread=other"), "for 4ms,");
}

static json_t *cell(json_t *thread, const char *table, const char *column, json_t *row)
{
    return json_array_get(json_object_get(json_object_get(thread, table), column),
                          json_integer_value(row));
}

static void firefox_tables_are_whole(void **state)
{
    Sandbox *box = *state;
    build(box);
    json_t *threads = json_object_get(sandbox_json(box, "ana exp.db --export firefox"), "threads");
    assert_int_equal(json_array_size(threads), 2);
    size_t index;
    const char *name, *column;
    json_t *thread, *table, *cells;
    json_array_foreach(threads, index, thread)
        json_object_foreach(thread, name, table)
            json_object_foreach(table, column, cells)
                if (json_is_array(cells))
                    assert_int_equal(json_array_size(cells),
                                     json_integer_value(json_object_get(table, "length")));

    thread = json_array_get(threads, 1);
    json_t *stack = cell(thread, "samples", "stack", NULL);
    json_t *function =
        cell(thread, "frameTable", "func", cell(thread, "stackTable", "frame", stack));
    size_t string = json_integer_value(cell(thread, "funcTable", "name", function));
    assert_string_equal(
        json_string_value(json_array_get(json_object_get(thread, "stringArray"), string)), HOSTILE);
    assert_near(json_number_value(cell(thread, "samples", "weight", NULL)), 1, 1e-9);
}

static void firefox_frames_have_lines(void **state)
{
    Sandbox *box = *state;
    sandbox_need("cc");
    sandbox_write(box, "hot.c",
                  "#include <time.h>\nint main(void) {\n"
                  "    while (clock() < 100000) for (volatile int i = 0; i < 999999; i++) {}\n}\n");
    sandbox_ok(box, "cc -g hot.c -o hot && rec -q -- ./hot");
    json_t *profile = sandbox_json(box, "ana exp.db --export firefox --function main");
    json_t *thread = json_array_get(json_object_get(profile, "threads"), 0);
    json_t *frame = cell(thread, "stackTable", "frame", cell(thread, "samples", "stack", NULL));
    json_t *file = cell(thread, "funcTable", "fileName", cell(thread, "frameTable", "func", frame));
    assert_in_range(json_integer_value(cell(thread, "frameTable", "line", frame)), 2, 4);
    json_t *strings = json_object_get(thread, "stringArray");
    assert_contains(json_string_value(json_array_get(strings, json_integer_value(file))), "hot.c");
}

/* Enough stacks for several writes, most of them deeper than a scout climbs. */
static void large_exports_keep_every_stack(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    g_autoptr(GString) stack = g_string_new("main");
    g_autoptr(GString) expected = g_string_new("");
    for (int depth = 0; depth < 300; depth++) {
        g_string_append_printf(stack, ";function_%d", depth);
        builder_run(builder, stack->str, 1);
        g_string_append_printf(expected, "%s 1000000\n", stack->str);
    }
    builder_finish(builder);
    assert_string_equal(sandbox_ok(box, "ana exp.db --export folded"), expected->str);
    sandbox_ok(box, "ana exp.db --export table -o t.csv");
    assert_string_equal(
        sandbox_ok(box, "awk -F, 'NR > 1 { print substr($18, 2, length($18) - 2), $14 }' t.csv"),
        expected->str);
    assert_string_equal(sandbox_ok(box, "sed -n 13p t.csv | cut -d, -f2,12"), "12,0.012000\n");
}

static void table_has_a_row_for_each_sample(void **state)
{
    Sandbox *box = *state;
    sandbox_need("sqlite3");
    build(box);
    sandbox_ok(box, "ana exp.db --export table -o exp.csv");
    assert_null(strchr(sandbox_read(box, "exp.csv"), '\033'));
    sandbox_write(box, "query.sql",
                  ".import --csv exp.csv t\n"
                  "SELECT event, count(*), sum(weight), sum(wall) FROM t GROUP BY 1 ORDER BY 1;\n"
                  "SELECT DISTINCT host, rank, night, program, tid, object, stack FROM t\n"
                  "    WHERE function = 'leaf';\n"
                  "SELECT count(DISTINCT run), count(DISTINCT sample) FROM t;\n"
                  "SELECT DISTINCT substr(function, 1, 7), substr(thread, 1, 3), stack FROM t\n"
                  "    WHERE stack LIKE '%script%';\n");
    assert_string_equal(sandbox_ok(box, "sqlite3 -init /dev/null <query.sql"),
                        "cpu|65|65000000|65000000\n"
                        "faults|1|42|0\n"
                        "lock|1|7000000|7000000\n"
                        "host|3|1970-01-02|prog|100|libx.so|main;work;leaf\n"
                        "1|67\n"
                        "'=1,\"x\"|'=1|main;'=1,\"x\"</script><!--\\x0a\\x1b[2J\\'\n");
}

/* tests/scripts/page_test.py opens pages in a browser. */
static void names_cannot_end_the_pages_script(void **state)
{
    Sandbox *box = *state;
    build(box);
    sandbox_ok(box, "ana exp.db --html page.html --diff exp.db");
    const char *page = sandbox_read(box, "page.html");
    assert_true(g_utf8_validate(page, -1, NULL));
    assert_contains(page, "\\u003c/script>\\u003c!--");
    assert_string_equal(sandbox_ok(box, "grep -o -e '</script' -e '<!--' page.html | wc -l"),
                        "3\n");
}

static void no_output_has_raw_controls_or_invalid_bytes(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_process(builder, 200, "\302\2332J");
    builder_run(builder, "main;\302\2332J\033[2J@lib\377\302\233.so", 10);
    builder_finish(builder);
    const char *reports[] = {"--export folded", "--export table", "--export firefox",
                             "--format csv",    "--format json",  "--objects --format json"};
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        const char *text = sandbox_ok(box, "ana exp.db %s", reports[i]);
        assert_true(g_utf8_validate(text, -1, NULL));
        assert_null(strpbrk(text, "\033\233"));
    }
    sandbox_write(box, "acct", "X Incl. CPU Name\nX 9 \033[2J\n");
    assert_int_not_equal(sandbox_run(box, "ana exp.db --acct acct"), 0);
    assert_contains(sandbox_read(box, "discrepancy.out"), "\\x1b[2J");
    sandbox_ok(box, "ana exp.db --export pprof | gzip -d | LC_ALL=C grep -ac 'lib\357\277\275'");
    assert_int_equal(
        sandbox_run(box, "ana exp.db --export pprof | gzip -d | LC_ALL=C grep -a 'lib\377'"), 1);
}

static void an_empty_experiment_exports(void **state)
{
    Sandbox *box = *state;
    builder_finish(builder_new(sandbox_path(box, "exp.db")));
    sandbox_json(box, "ana exp.db --export firefox");
    sandbox_ok(box, "ana exp.db --export pprof -o out && ana exp.db --export table && "
                    "ana exp.db --html page.html");
}

static void a_full_disk_is_an_error(void **state)
{
    Sandbox *box = *state;
    build(box);
    const char *reports[] = {"--export pprof -o", "--export firefox -o", "--export table -o",
                             "--html"};
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        assert_int_equal(sandbox_run(box, "ana exp.db %s /dev/full", reports[i]), 1);
        assert_contains(box->err, "/dev/full");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(pprof_reads_every_metric),
        sandbox_test(pprof_tells_the_threads_of_one_stack_apart),
        sandbox_test(firefox_tables_are_whole),
        sandbox_test(firefox_frames_have_lines),
        sandbox_test(large_exports_keep_every_stack),
        sandbox_test(table_has_a_row_for_each_sample),
        sandbox_test_both(names_cannot_end_the_pages_script),
        sandbox_test(no_output_has_raw_controls_or_invalid_bytes),
        sandbox_test(an_empty_experiment_exports),
        sandbox_test(a_full_disk_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
