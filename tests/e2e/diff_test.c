/* ana --diff on constructed experiments. tests/unit/noise_test.c has the statistics. */
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

typedef struct {
    const char *stack;
    int milliseconds;
} Part;

static Builder *build_parts(Sandbox *box, const char *name, const Part *parts)
{
    Builder *builder = builder_new(sandbox_path(box, name));
    for (; parts->stack; parts++)
        builder_run(builder, parts->stack, parts->milliseconds);
    return builder;
}

#define begin(box, name, ...) build_parts(box, name, (const Part[]){__VA_ARGS__, {0}})
#define build(...) builder_finish(begin(__VA_ARGS__))

static json_t *compare(Sandbox *box, const char *arguments)
{
    return sandbox_json(box, "ana %s --format json", arguments);
}

static const char *text_of(json_t *rows, const char *name, const char *field)
{
    return json_string_value(json_object_get(report_row(rows, "name", name), field)) ?: "no row";
}

#define assert_verdict(rows, name, verdict) \
    assert_string_equal(text_of(rows, name, "verdict"), verdict)

static void finds_what_changed(void **state)
{
    Sandbox *box = *state;
    build(box, "base.db", {"main;a", 1000}, {"main;b", 1000}, {"main;c", 1000}, {"main;d", 500});
    build(box, "new.db", {"main;a@renamed", 1200}, {"main;b", 1020}, {"main;c", 990},
          {"main;d", 100}, {"main;added", 100});
    json_t *rows = compare(box, "new.db --diff base.db");
    assert_verdict(rows, "a", "slower");
    assert_verdict(rows, "b", "same");
    assert_verdict(rows, "d", "faster");
    assert_verdict(rows, "added", "slower");
    assert_near(report_value(rows, "a", "base"), 1.0, 1e-6);
    assert_near(report_value(rows, "a", "new"), 1.2, 1e-6);
    assert_near(report_value(rows, "a", "low") + report_value(rows, "a", "high"), 0.4, 1e-5);
    assert_true(report_value(rows, "a", "low") > 0 && report_value(rows, "b", "low") < 0);
    assert_near(report_value(rows, "<Total>", "delta"), -0.09, 1e-6);
    assert_contains(sandbox_ok(box, "ana --diff base.db new.db"), "Total cpu: -2.6%");
}

static void gates_on_a_slowdown(void **state)
{
    Sandbox *box = *state;
    build(box, "base.db", {"main;a", 1000}, {"main;b", 1000});
    build(box, "new.db", {"main;a", 1200}, {"main;b", 1000});
    assert_int_equal(sandbox_run(box, "ana new.db --diff base.db --fail-if-slower 5 -o out"), 84);
    assert_contains(sandbox_read(box, "out"), "Failed: <Total> is slower by more than 5%");
    assert_contains(box->err, "Failed: <Total>");
    build(box, "all.db", {"main;a", 1120}, {"main;b", 1120});
    assert_int_equal(sandbox_run(box, "ana all.db --diff base.db --fail-if-slower 5"), 84);
    build(box, "little.db", {"main;a", 1040}, {"main;b", 1040});
    assert_contains(sandbox_ok(box, "ana little.db --diff base.db --fail-if-slower 2"),
                    "Passed, but only");
    assert_int_equal(sandbox_run(box, "ana new.db --diff base.db --fail-if-slower 15"), 84);
    assert_contains(box->out, "Failed: a is slower");
    assert_int_equal(sandbox_run(box, "ana new.db --diff base.db --fail-if-slower 5 --html p"), 84);
    sandbox_ok(box, "ana new.db --diff base.db --fail-if-slower 25");
    sandbox_ok(box, "ana base.db --diff new.db --fail-if-slower 0");
    sandbox_ok(box, "ana base.db --diff base.db --fail-if-slower 0");
    assert_int_equal(sandbox_run(box, "ana new.db --diff base.db --fail-if-slower much"), 2);
    assert_int_equal(sandbox_run(box, "ana new.db --fail-if-slower 5"), 2);
}

static void several_runs_use_their_spread(void **state)
{
    Sandbox *box = *state;
    static const int erratic[2][4] = {{600, 1400, 700, 1300}, {1700, 900, 1600, 1000}};
    for (int run = 0; run < 8; run++) {
        g_autofree char *name = g_strdup_printf("%s%d.db", run < 4 ? "base" : "new", run);
        build(box, name, {"main;erratic", erratic[run / 4][run % 4]},
              {"main;steady", (run < 4 ? 1000 : 1100) + run % 2}, {"main;rest", 3000});
    }
    json_t *rows = compare(box, "new*.db --diff base*.db");
    assert_near(report_value(rows, "erratic", "delta"), 0.3, 1e-6);
    assert_verdict(rows, "erratic", "same");
    assert_verdict(rows, "steady", "slower");
    assert_contains(box->err, "4 base and 4 new runs");
    assert_verdict(compare(box, "new5.db --diff base0.db --without erratic"), "steady", "same");
}

static void a_busy_machine_widens_the_intervals(void **state)
{
    Sandbox *box = *state;
    build(box, "base.db", {"main;a", 1000}, {"main;b", 200});
    build(box, "quiet.db", {"main;a", 1000}, {"main;b", 300});
    Builder *builder = begin(box, "busy.db", {"main;a", 1000}, {"main;b", 300});
    builder_add(builder, BUILDER_RUNNABLE, "main;a", 1300000000);
    builder_finish(builder);
    assert_verdict(compare(box, "quiet.db --diff base.db"), "b", "slower");
    assert_verdict(compare(box, "busy.db --diff base.db"), "b", "same");
    assert_contains(box->err, "waited for a CPU 50% of the time");
}

static void ranks_are_parts_of_one_run(void **state)
{
    Sandbox *box = *state;
    for (int i = 0; i < 4; i++) {
        g_autofree char *name = g_strdup_printf("%s%d.db", i < 2 ? "base" : "new", i);
        Builder *builder = begin(box, name, {"main;a", 100 + 900 * (i % 2)});
        builder->run.rank = i % 2;
        builder_finish(builder);
    }
    assert_near(report_value(compare(box, "new*.db --diff base*.db"), "a", "new"), 1.1, 1e-6);
    assert_contains(box->err, "One run a side");
}

static void inlining_alone_is_no_change(void **state)
{
    Sandbox *box = *state;
    build(box, "calls.db", {"main;loop", 300}, {"main;loop;step", 400}, {"main;loop;step;add", 300},
          {"main;loop;step;sin@libm", 500}, {"main;other;step", 600});
    build(box, "inlined.db", {"main;loop", 990}, {"main;loop;sin@libm", 500},
          {"main;other;step", 600});
    const char *orders[] = {"inlined.db --diff calls.db", "calls.db --diff inlined.db"};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        json_t *rows = compare(box, orders[i]);
        assert_contains(box->err, "0 slower, 0 faster");
        assert_string_equal(text_of(rows, "loop", "includes"), "step, add");
        assert_near(report_value(rows, "step", "base"), 0.6, 1e-6);
        assert_near(report_value(rows, "sin", "new"), 0.5, 1e-6);
    }
}

static void stripped_code_matches_across_a_rebuild(void **state)
{
    Sandbox *box = *state;
    const char *files[] = {"base.db", "new.db", "renamed.db"};
    const char *paths[] = {"/no/such/libx.so", "/no/such/libx.so", "/no/such/libx.so.2"};
    for (unsigned build = 0; build < 3; build++) {
        Builder *builder = begin(box, files[build], {"main", 100});
        Writer *writer = builder->writer;
        uint64_t address = 0x1000 << build;
        ObjectRow library = {OBJECT_ELF, paths[build], files[build], true};
        Id object = writer_add(writer, TABLE_OBJECT, &library);
        Id symbol = writer_add(writer, TABLE_SYMBOL, &(SymbolRow){object, address, 16, ""});
        Id frame =
            writer_add(writer, TABLE_FRAME, &(FrameRow){FRAME_EXACT, object, symbol, address, 0});
        Id stack = writer_add(writer, TABLE_STACK, &(StackRow){0, frame});
        writer_add(writer, TABLE_SAMPLE, &(SampleRow){0, 1e9, 1, BUILDER_RUNNING, stack, 0, 1});
        builder_finish(builder);
    }
    assert_verdict(compare(box, "new.db --diff base.db"), "libx.so+*", "same");
    assert_verdict(compare(box, "new.db --diff new.db"), "libx.so+0x2000", "same");
    assert_verdict(compare(box, "renamed.db --diff base.db"), "<Nameless>", "same");
}

static void exact_counts_show_one_instruction(void **state)
{
    Sandbox *box = *state;
    for (int extra = 0; extra < 2; extra++) {
        Builder *builder = builder_new(sandbox_path(box, extra ? "new.db" : "base.db"));
        builder->run.mode = "exact";
        Id event = builder_event(builder, "instructions", 0, 1);
        builder_add(builder, event, "a", 5000000000 + extra);
        builder_add(builder, event, "b", 7);
        builder_finish(builder);
    }
    json_t *rows = compare(box, "new.db --diff base.db --metric instructions");
    assert_verdict(rows, "a", "slower");
    assert_verdict(rows, "b", "same");
    assert_near(report_value(rows, "a", "low"), 1, 0);

    build(box, "sampled.db", {"a", 10});
    assert_int_not_equal(sandbox_run(box, "ana new.db --diff sampled.db --metric instructions"), 0);
    assert_contains(box->err, "cannot compare with sampled.db");
}

static void says_when_a_run_ended_badly(void **state)
{
    Sandbox *box = *state;
    build(box, "base.db", {"main", 1000});
    Builder *builder = begin(box, "new.db", {"main", 10});
    builder->run.status = 139;
    builder_finish(builder);
    assert_contains(sandbox_ok(box, "ana new.db --diff base.db"), "new.db exited with 139");
    assert_int_equal(sandbox_run(box, "ana new.db --diff base.db --fail-if-slower 5"), 1);
    builder_finish(builder_new(sandbox_path(box, "empty.db")));
    assert_int_equal(sandbox_run(box, "ana empty.db --diff base.db --fail-if-slower 5"), 1);
    assert_contains(box->err, "empty.db has no samples");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(finds_what_changed),
        sandbox_test(gates_on_a_slowdown),
        sandbox_test(several_runs_use_their_spread),
        sandbox_test(a_busy_machine_widens_the_intervals),
        sandbox_test(ranks_are_parts_of_one_run),
        sandbox_test(inlining_alone_is_no_change),
        sandbox_test(stripped_code_matches_across_a_rebuild),
        sandbox_test(exact_counts_show_one_instruction),
        sandbox_test(says_when_a_run_ended_badly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
