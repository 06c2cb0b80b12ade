/* The reports that show code, on sampled experiments, and the archive. */
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

#define HOT_LINE "        table[sum & 4095]++;"
#define ROUNDS "100000000"

/* Unoptimised, the inlined call is too long for the samples of any processor to miss it. */
static void record(Sandbox *box, const char *flags)
{
    sandbox_sh(box,
               "mkdir src && cp $SRC/tests/programs/annotated.c src && "
               "touch -d yesterday src/annotated.c && cc -O0 %s -o annotated $PWD/src/annotated.c",
               flags);
    sandbox_ok(box, "rec -F 5000 ./annotated " ROUNDS);
}

static const char *text_at(json_t *row, const char *field)
{
    assert_non_null(row);
    return json_string_value(json_object_get(row, field));
}

static double number_at(json_t *row, const char *field)
{
    assert_non_null(row);
    return json_number_value(json_object_get(row, field));
}

static double sum_of(json_t *rows, const char *field)
{
    double sum = 0;
    size_t i;
    json_t *row;
    json_array_foreach(rows, i, row)
        sum += number_at(row, field);
    return sum;
}

static void lines_and_instructions_add_up(void **state)
{
    Sandbox *box = *state;
    record(box, "-g");
    json_t *functions = sandbox_json(box, "ana exp.db --format json");
    json_t *source = sandbox_json(box, "ana exp.db --source work --format json");
    json_t *pcs = sandbox_json(box, "ana exp.db --pcs --format json");
    double own =
        report_value(functions, "work", "excl_cpu") + report_value(functions, "square", "excl_cpu");
    assert_near(sum_of(source, "excl_cpu"), own, 1e-4);
    assert_near(sum_of(sandbox_json(box, "ana exp.db --disasm work --format json"), "excl_cpu"),
                own, 1e-4);
    assert_near(sum_of(pcs, "excl_cpu"), report_value(functions, "<Total>", "excl_cpu"), 1e-3);

    assert_near(number_at(report_row(source, "source", HOT_LINE), "line"), 16, 0);
    assert_string_equal(text_at(report_row(source, "function", "square"), "source"),
                        "    return x * x + (x >> 3);");
    assert_contains(sandbox_ok(box, "ana exp.db --source work"), ">>");
    assert_contains(sandbox_ok(box, "ana exp.db --disasm work"), "annotated.c:8 (inlined square)");

    /* The callees' time is on the call, and not on the instruction that they return to. */
    json_t *call =
        report_row(sandbox_json(box, "ana exp.db --disasm main --format json"), "target", "work");
    assert_true(json_is_true(json_object_get(call, "hot")));
    json_t *pc = report_row(pcs, "instruction", text_at(call, "instruction"));
    assert_string_equal(text_at(pc, "address"), text_at(call, "address"));
    assert_true(number_at(pc, "incl_cpu") >= own - 1e-4);
    assert_contains(sandbox_ok(box, "ana exp.db --disasm main"), "@plt>");
#ifdef __x86_64__
    assert_contains(sandbox_ok(box, "ana exp.db --disasm work"), "<table>");
#endif
}

static void estimates_say_so(void **state)
{
    Sandbox *box = *state;
    record(box, "");
    json_t *mix = sandbox_json(box, "ana exp.db --mix --format json");
    assert_string_equal(text_at(json_array_get(mix, 0), "weighted_by"), "cpu");
    assert_true(json_is_null(json_object_get(report_row(mix, "name", "branches taken"), "count")));
    assert_near(report_value(mix, "instructions", "count"),
                number_at(sandbox_json(box, "ana exp.db --summary --format json"), "samples"), 0);
    assert_true(report_value(mix, "arithmetic and logic", "count") > 0);
    assert_contains(sandbox_ok(box, "ana exp.db --mix"), "weighted by the sampled event (cpu");

    json_t *segments = sandbox_json(box, "ana exp.db --segments --format json");
    assert_true(report_value(segments, "text", "references") > 0);
    assert_true(report_value(segments, "bss", "size") >= 4096 * sizeof(long));
    assert_true(json_is_null(json_object_get(report_row(segments, "name", "bss"), "references")));
    assert_string_equal(text_at(report_row(segments, "name", "data"), "end"),
                        text_at(report_row(segments, "name", "bss"), "base"));
}

static void reads_resident_memory(void **state)
{
    Sandbox *box = *state;
    sandbox_write(box, "nap.c",
                  "#include <pthread.h>\n#include <unistd.h>\n"
                  "void *nap(void *none) { pause(); return none; }\n"
                  "int main(void) { pthread_t t; pthread_create(&t, 0, nap, 0); sleep(2); }\n");
    sandbox_sh(box, "cc -pthread -o nap nap.c");
    sandbox_ok(box, "rec ./nap");
    json_t *segments = sandbox_json(box, "ana exp.db --segments --format json");
    assert_true(report_value(segments, "stack", "resident") > 0);
    assert_true(report_value(segments, "text", "resident") > 0);
    assert_true(report_value(segments, "thread stack", "resident") > 0);
}

static void shows_stripped_code(void **state)
{
    Sandbox *box = *state;
    record(box, "-s");
    const char *name =
        text_at(json_array_get(sandbox_json(box, "ana exp.db --format json"), 1), "name");
    assert_contains(name, "annotated+0x");
    assert_contains(sandbox_ok(box, "ana exp.db --disasm %s", name), "ret");
    assert_int_equal(sandbox_run(box, "ana exp.db --source %s", name), 1);
    assert_contains(box->err, "no line information");
}

static void finds_moved_sources_and_flags_newer_ones(void **state)
{
    Sandbox *box = *state;
    record(box, "-g");
    const char *before = sandbox_ok(box, "ana exp.db --source work");
    assert_null(strstr(before, "newer"));

    sandbox_sh(box, "mv src moved");
    assert_contains(sandbox_ok(box, "ana exp.db --source work"), "source not found");
    assert_string_equal(sandbox_ok(box, "ana exp.db --source work --path-map $PWD/src/=moved"),
                        before);
    assert_string_equal(sandbox_ok(box, "ana exp.db --source work --path-map moved"), before);
    assert_int_equal(sandbox_run(box, "ana exp.db --source work --path-map a=nowhere"), 2);

    sandbox_sh(box, "mkdir src && sed 's/$/\\r/; s/^        /\\t/; 1s/^/\\xef\\xbb\\xbf/' "
                    "moved/annotated.c >src/annotated.c && touch -d yesterday src/annotated.c");
    assert_string_equal(sandbox_ok(box, "ana exp.db --source work"), before);
    sandbox_sh(box, "touch src/annotated.c");
    assert_contains(sandbox_ok(box, "ana exp.db --disasm work"), "is newer than its binary");
}

/* Records a program whose debug information says that its source is at `name`. */
static void record_as(Sandbox *box, const char *name)
{
    sandbox_sh(
        box,
        "(echo \"#line 1 \\\"$PWD/%s\\\"\"; cat $SRC/tests/programs/annotated.c) >posing.c && "
        "cc -g -o annotated posing.c && rec --overwrite ./annotated " ROUNDS,
        name);
}

static bool shows_secret(Sandbox *box, const char *options)
{
    return strstr(sandbox_ok(box,
                             "ana exp.db --source work %s && ana exp.db --disasm work %s && "
                             "ana exp.db --html - %s",
                             options, options, options),
                  "hush-hush");
}

static void reads_only_what_is_source(void **state)
{
    Sandbox *box = *state;
    record_as(box, "keys/file.c");
    sandbox_sh(box, "mkdir keys && seq -f hush-hush%%g 40 >secret && mkfifo keys/file.c");
    assert_false(shows_secret(box, ""));
    sandbox_sh(box, "ln -sf ../secret keys/file.c");
    assert_false(shows_secret(box, ""));
    assert_contains(box->out, "file.c was not read");
    assert_true(shows_secret(box, "--path-map $PWD/keys/file.c=secret"));
    sandbox_ok(box, "ana exp.db --archive && ! grep -q hush-hush exp.db");

    /* An archive can name any file, and needs no binary for that. */
    sandbox_sh(box, "rm keys/file.c && cp secret keys/file.c");
    assert_false(shows_secret(box, ""));
    assert_true(shows_secret(box, "--path-map keys"));
}

static void lends_no_rights_to_another_user(void **state)
{
    static const char *const owned[] = {"exp.db", "annotated"};
    Sandbox *box = *state;
    sandbox_need_root(box);
    record_as(box, "keys/file.c");
    sandbox_sh(box, "mkdir -m 700 keys && seq -f hush-hush%%g 40 >keys/file.c");
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++) {
        assert_true(shows_secret(box, ""));
        sandbox_sh(box, "chown 65534 %s", owned[i]);
        assert_false(shows_secret(box, ""));
        sandbox_sh(box, "chown 0 %s", owned[i]);
    }
}

static void archive_outlives_binaries_and_sources(void **state)
{
    static const char *const reports[] = {"--functions",   "--lines",       "--pcs",
                                          "--mix",         "--tree",        "--source work",
                                          "--disasm work", "--disasm main", "--disasm square"};
    const char *before[G_N_ELEMENTS(reports)];
    Sandbox *box = *state;
    record(box, "-g");
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
        before[i] = sandbox_ok(box, "ana exp.db %s --format csv", reports[i]);
    sandbox_ok(box, "cp exp.db bare.db && ana exp.db --archive");
    sandbox_sh(box, "rm -r src annotated");
    sandbox_ok(box, "ana exp.db --archive"); /* a second time loses nothing */

    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        assert_string_equal(sandbox_ok(box, "ana exp.db %s --format csv", reports[i]), before[i]);
        assert_null(strstr(box->err, "gone"));
    }
    assert_contains(sandbox_ok(box, "ana bare.db exp.db --source work"), HOT_LINE);
    assert_int_equal(sandbox_run(box, "ana bare.db --disasm work"), 1);
    assert_contains(box->err, "--archive");
    assert_contains(sandbox_ok(box, "ana bare.db --mix"), "<Unknown>");
    assert_contains(sandbox_ok(box, "ana bare.db --archive"), "is not archived");
}

static void decodes_an_archive_from_aarch64(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder->run.arch = "aarch64";
    builder_run(builder, "loop+0", 3);
    builder_run(builder, "loop+4", 1);
    builder_finish(builder);
    /* ldr x0, [x1]; b.ne loop */
    sandbox_sh(box, "sqlite3 exp.db \"INSERT INTO code "
                    "SELECT id, object, address, 8, name, x'200040f9e1ffff54' FROM symbol\"");

    json_t *mix = sandbox_json(box, "ana exp.db --mix --format json");
    assert_near(report_value(mix, "ldr", "count"), 3, 0);
    assert_near(report_value(mix, "loads", "percent"), 75, 0);
    assert_near(report_value(mix, "branches", "count"), 1, 0);
    json_t *rows = sandbox_json(box, "ana exp.db --disasm loop --format json");
    assert_string_equal(text_at(report_row(rows, "mnemonic", "b.ne"), "target"), "loop");
}

static void survives_a_doctored_archive(void **state)
{
    static const char *const changes[] = {
        "UPDATE code SET size = -1; UPDATE span SET size = -1; UPDATE symbol SET size = -1",
        "UPDATE code SET bytes = x'06ff0f', name = x'1b'; UPDATE source SET text = x'1b0a00ff0a1b'",
        "UPDATE place SET line = 4294967295 - id, caller = nullif(id - 1, 0), function = ''",
        "UPDATE segment SET base = -1, [end] = 0, path = x'1b'; UPDATE code SET address = -2",
    };
    Sandbox *box = *state;
    record(box, "-g");
    sandbox_ok(box, "ana exp.db --archive && rm -r annotated src");
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        sandbox_sh(box, "cp exp.db bad.db && sqlite3 bad.db \"%s\"", changes[i]);
        sandbox_ok(
            box, "for report in --mix --segments --pcs '--source work' '--disasm work' --archive; "
                 "do ana bad.db $report || [ $? = 1 ] || exit; done");
        assert_null(strchr(box->out, '\033'));
        assert_null(strstr(box->err, "Sanitizer"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(lines_and_instructions_add_up),
        sandbox_test_both(estimates_say_so),
        sandbox_test_both(reads_resident_memory),
        sandbox_test(shows_stripped_code),
        sandbox_test(finds_moved_sources_and_flags_newer_ones),
        sandbox_test(reads_only_what_is_source),
        sandbox_test(lends_no_rights_to_another_user),
        sandbox_test_both(archive_outlives_binaries_and_sources),
        sandbox_test(decodes_an_archive_from_aarch64),
        sandbox_test(survives_a_doctored_archive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
