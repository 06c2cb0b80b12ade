/* Experiments come from other people, and through bad connections. */
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

#include <sqlite3.h>

#define ENDLESS "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"

static void write_good(Sandbox *box)
{
    Builder *builder = builder_new(sandbox_path(box, "good.db"));
    builder_run(builder, "main;a;b", 400);
    builder_mark(builder, "mark");
    builder_add(builder, BUILDER_LOCK, "main;c", 5000);
    builder_finish(builder);
}

static void doctor(Sandbox *box, const char *sql)
{
    sandbox_sh(box, "cp good.db exp.db");
    sqlite3 *db;
    assert_int_equal(sqlite3_open(sandbox_path(box, "exp.db"), &db), SQLITE_OK);
    if (sqlite3_exec(db, "PRAGMA synchronous = OFF; PRAGMA legacy_alter_table = ON", NULL, NULL,
                     NULL) ||
        sqlite3_exec(db, sql, NULL, NULL, NULL))
        fail_msg("%s: %s", sql, sqlite3_errmsg(db));
    sqlite3_close(db);
}

static void other_files_are_named_for_what_they_are(void **state)
{
    Sandbox *box = *state;
    write_good(box);
    sandbox_sh(box,
               "mkdir folder; mkfifo pipe; : >empty; seq 999 >text; head -c 9000 good.db >cut");
    const char *const cases[][2] = {
        {"absent", "No such file"}, {"folder", "but a folder"},    {"pipe", "not an experiment"},
        {"empty", "it is empty"},   {"text", "not an experiment"}, {"cut", "cut short"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(sandbox_run(box, "ana good.db %s", cases[i][0]), 1);
        assert_contains(box->err, cases[i][0]);
        assert_contains(box->err, cases[i][1]);
    }
}

static void impossible_contents_are_refused(void **state)
{
    Sandbox *box = *state;
    write_good(box);
    const char *const cases[][2] = {
        {"PRAGMA user_version = 9999", "use a newer ana"},
        {"PRAGMA application_id = 7", "some other SQLite database"},
        {"UPDATE stack SET parent = 3 WHERE id = 1", "impossible parent"},
        {"UPDATE stack SET parent = id", "impossible parent"},
        {"UPDATE sample SET stack = 99", "row 99 of table stack is missing"},
        {"UPDATE sample SET thread = 0", "impossible thread"},
        {"UPDATE sample SET stack = 4294967297", "impossible stack"},
        {"UPDATE sample SET weight = 9223372036854775807", "impossible weight"},
        {"UPDATE sample SET weight = 'many'", "impossible weight"},
        {"UPDATE sample SET cpu = 70000", "impossible cpu"},
        {"UPDATE frame SET kind = 99", "impossible kind"},
        {"UPDATE event SET role = -1", "impossible role"},
        {"UPDATE event SET scale = 1e999", "impossible scale"},
        {"UPDATE frame SET id = 1000000000000 WHERE id = 4", "impossible id"},
        {ENDLESS " LIMIT 2000) INSERT INTO event SELECT NULL, i, 0, 1, 1 FROM n", "many events"},
        {"DROP TABLE stack", "no such table"},
        {"ALTER TABLE run DROP COLUMN host", "no such column"},
        {"DROP TABLE loss; CREATE VIEW LOSS AS " ENDLESS ") SELECT i FROM n", "not a table"},
        {"DROP TABLE loss; CREATE VIRTUAL TABLE loss USING dbstat", "no such module"},
        {"ALTER TABLE mark DROP COLUMN label; ALTER TABLE mark ADD label AS (zeroblob(1e8))",
         "computed column"},
        {"ALTER TABLE mark DROP COLUMN label;" ENDLESS
         " LIMIT 9999) INSERT INTO mark (time, thread) SELECT 1, 1 FROM n;"
         "ALTER TABLE mark ADD label DEFAULT 'repeated far more often than the file has room for'",
         "impossible label"},
        {ENDLESS " LIMIT 70000) INSERT INTO stack (parent, frame) SELECT i + 3, 1 FROM n",
         "impossibly deep"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        doctor(box, cases[i][0]);
        int status = sandbox_run(box, "ana exp.db");
        assert_contains(box->err, cases[i][1]);
        assert_int_equal(status, 1);
    }
}

static void odd_contents_get_every_report(void **state)
{
    Sandbox *box = *state;
    write_good(box);
    const char *const cases[] = {
        "DELETE FROM sample",
        "DELETE FROM run",
        "UPDATE sample SET weight = 4e18, time = -4e18; UPDATE event SET scale = 1e15;"
        "UPDATE run SET duration = 4e18, started = -4e18; UPDATE mark SET time = -4e18",
        "UPDATE sample SET weight = -weight WHERE id % 2",
        "UPDATE frame SET object = NULL WHERE id = 2; UPDATE symbol SET name = '' WHERE id = 3",
        "UPDATE symbol SET name = name || x'ff1b0a3b00' WHERE id > 1; UPDATE object SET path = "
        "x'1bff';"
        "UPDATE run SET command = x'1b'; UPDATE thread SET name = x'1b'; UPDATE mark SET label = "
        "x'1b'",
        "CREATE TRIGGER t AFTER INSERT ON sample BEGIN " ENDLESS ") SELECT i FROM n; END",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        doctor(box, cases[i]);
        sandbox_ok(
            box,
            "for report in '' --summary --tree '--tree --bottom-up' --lines --objects --threads "
            "--marks '--export folded' '--interval 1' good.db '--format csv'; do "
            "ana exp.db $report || exit; done");
        assert_null(strchr(box->out, '\033'));
        assert_true(g_utf8_validate(box->out, -1, NULL));
        assert_true(json_is_array(sandbox_json(box, "ana exp.db --format json")));
    }
}

static void a_small_file_cannot_demand_huge_memory(void **state)
{
    Sandbox *box = *state;
    write_good(box);
    const char *const cases[][2] = {
        {ENDLESS " LIMIT 1000) INSERT INTO event SELECT NULL, i, 0, 1, 1 FROM n;" ENDLESS
                 " LIMIT 50000) INSERT INTO thread SELECT NULL, 1, i, '', 0, 0 FROM n",
         "--threads"},
        {"UPDATE symbol SET name = id || hex(zeroblob(20000));" ENDLESS
         " LIMIT 60000) INSERT INTO stack (parent, frame) SELECT i + 3, 1 + i % 2 FROM n;"
         "UPDATE sample SET stack = 60000",
         "--tree"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        doctor(box, cases[i][0]);
        assert_int_equal(sandbox_run(box, "ana exp.db %s -o report", cases[i][1]), 1);
        assert_contains(box->err, "--memory");
        sandbox_sh(box, "test ! -e report");
    }
#ifndef __SANITIZE_ADDRESS__
    assert_int_equal(sandbox_run(box, "ulimit -d 200000; ana exp.db --tree"), 1);
    assert_contains(box->err, "ana: out of memory");
#endif
}

static void many_archived_objects_take_linear_time(void **state)
{
    write_good(*state);
    doctor(*state, ENDLESS " LIMIT 100000) INSERT INTO object SELECT NULL, 0, i, '', 0 FROM n;"
                           "INSERT INTO frame SELECT NULL, 1, id, NULL, 1, 0 FROM object;"
                           "INSERT INTO code SELECT NULL, id, 1, 1, 'f', x'' FROM object");
    sandbox_ok(*state, "ulimit -t 15; ana exp.db");
}

static void side_files_that_are_not_its_own_are_ignored(void **state)
{
    Sandbox *box = *state;
    write_good(box);
    const char *expected = sandbox_ok(box, "ana good.db");
    sqlite3 *other;
    sqlite3_open(sandbox_path(box, "other.db"), &other);
    sqlite3_exec(other, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)", NULL, NULL, NULL);
    sandbox_sh(box, "cp other.db-wal good.db-wal");
    sqlite3_close(other);
    assert_string_equal(sandbox_ok(box, "ana good.db && rm good.db-wal"), expected);

    const char *const modes[] = {"PRAGMA journal_mode = DELETE", "PRAGMA journal_mode = WAL"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        doctor(box, modes[i]);
        sandbox_ok(box, "for side in wal shm journal; do mkfifo exp.db-$side; "
                        "timeout 20 ana exp.db || exit; rm exp.db-$side; done");
        assert_string_equal(sandbox_ok(box, "ana exp.db >/dev/null; echo exp.db*"), "exp.db\n");
    }
}

static void damaged_bytes_never_crash(void **state)
{
    Sandbox *box = *state;
    write_good(box);
    doctor(box, "PRAGMA page_size = 512; VACUUM");
    g_autofree char *good = NULL;
    gsize size;
    assert_true(g_file_get_contents(sandbox_path(box, "exp.db"), &good, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 100; round++) {
        g_autofree char *bad = g_memdup2(good, size);
        for (int i = 0; i < 4; i++)
            bad[g_rand_int_range(random, 0, (gint32)size)] = (char)g_rand_int(random);
        g_file_set_contents_full(sandbox_path(box, "exp.db"), bad, (gssize)size,
                                 G_FILE_SET_CONTENTS_NONE, 0644, NULL);
        int status = sandbox_run(box, "ana exp.db");
        assert_true(status == 0 || (status == 1 && g_str_has_prefix(box->err, "ana: ")));
    }
}

static void each_format_version_still_opens(void **state)
{
    Sandbox *box = *state;
    for (int version = 1; version <= EXPERIMENT_VERSION; version++) {
        sandbox_sh(box, "cp \"$SRC\"/tests/fixtures/version-%d.* .", version);
        sandbox_ok(box,
                   "ana version-%d.db --no-inline --metric wall --export folded | diff "
                   "version-%d.folded -",
                   version, version);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(other_files_are_named_for_what_they_are),
        sandbox_test(impossible_contents_are_refused),
        sandbox_test(odd_contents_get_every_report),
        sandbox_test(a_small_file_cannot_demand_huge_memory),
        sandbox_test(many_archived_objects_take_linear_time),
        sandbox_test(side_files_that_are_not_its_own_are_ignored),
        sandbox_test(damaged_bytes_never_crash),
        sandbox_test(each_format_version_still_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
