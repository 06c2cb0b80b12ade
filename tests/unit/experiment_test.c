/* The writer and the reader, on good files and interrupted ones. */
#include "format/experiment.h"
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BATCH = 1000,
};

static Experiment *read_or_fail(const char *path)
{
    g_autoptr(GError) error = NULL;
    Experiment *experiment = experiment_read(path, &error);
    assert_no_error(error);
    return experiment;
}

static void rows_come_back_as_they_were(void **state)
{
    Sandbox *box = *state;
    const char *path = sandbox_path(box, "a?b%20#.db");
    Builder *builder = builder_new(path);
    char name[] = "caf\xe9";
    Id object =
        writer_add(builder->writer, TABLE_OBJECT, &(ObjectRow){OBJECT_JIT, name, NULL, true});
    writer_add(builder->writer, TABLE_SYMBOL, &(SymbolRow){object, UINT64_MAX, 1, name});
    name[0] = '!';
    builder_run(builder, "main;work", 130);
    writer_replace(builder->writer, TABLE_THREAD, 1, &(ThreadRow){1, -7, "renamed", -1, 9});
    builder_finish(builder);

    g_autoptr(Experiment) experiment = read_or_fail(path);
    const ObjectRow *objects = experiment_rows(experiment, TABLE_OBJECT);
    const SymbolRow *symbols = experiment_rows(experiment, TABLE_SYMBOL);
    const ThreadRow *threads = experiment_rows(experiment, TABLE_THREAD);
    const SampleRow *samples = experiment_rows(experiment, TABLE_SAMPLE);
    assert_string_equal(objects[1].path, "caf\xe9");
    assert_string_equal(objects[1].identity, "");
    assert_true(objects[1].kind == OBJECT_JIT && objects[1].stripped);
    assert_string_equal(symbols[1].name, "caf\uFFFD");
    assert_true(symbols[1].address == UINT64_MAX);
    assert_string_equal(threads[1].name, "renamed");
    assert_true(threads[1].tid == -7 && threads[1].started == -1);
    assert_int_equal(experiment_count(experiment, TABLE_SAMPLE), 130);
    for (Id id = 1; id <= 130; id++)
        assert_int_equal(samples[id].time, id * BUILDER_PERIOD);
    assert_string_equal(sandbox_ok(box, "ls -A | grep 'db'"), "a?b%20#.db\n");
}

/* Commits batches until it is killed or fails, and says when the first is on the disk. */
static G_GNUC_NORETURN void write_forever(const char *path, int ready)
{
    Builder *builder = builder_new(path);
    g_autoptr(GError) error = NULL;
    for (int batch = 0; batch == 0 || writer_commit(builder->writer, &error); batch++) {
        while (writer_backlog(builder->writer) && batch)
            g_usleep(50);
        if (batch == 1 && write(ready, "", 1) != 1)
            _exit(2);
        g_autofree char *stack = g_strdup_printf("main;f%d", batch);
        builder_run(builder, stack, BATCH);
    }
    _exit(strstr(error->message, "File too large") || strstr(error->message, "full") ? 0 : 1);
}

static pid_t start_writing(const char *path, rlim_t size_limit)
{
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){size_limit, size_limit});
        write_forever(path, ready[1]);
    }
    close(ready[1]);
    char byte;
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    return child;
}

static void assert_whole_batches(const char *path, Id at_least)
{
    g_autoptr(Experiment) experiment = read_or_fail(path);
    Id count = experiment_count(experiment, TABLE_SAMPLE);
    assert_true(count >= at_least);
    assert_int_equal(count % BATCH, 0);
    assert_false(((const RunRow *)experiment_rows(experiment, TABLE_RUN))[1].finished);
}

static void a_kill_keeps_what_a_reader_saw(void **state)
{
    for (int round = 0; round < 20; round++) {
        g_autofree char *name = g_strdup_printf("%d.db", round);
        const char *path = sandbox_path(*state, name);
        pid_t child = start_writing(path, 1 << 28);
        g_autoptr(Experiment) live = experiment_read(path, NULL);
        g_usleep((gulong)round * 370);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        assert_non_null(live);
        assert_whole_batches(path, MAX(BATCH, experiment_count(live, TABLE_SAMPLE)));
    }
}

static void a_killed_run_opens_in_a_read_only_folder(void **state)
{
    Sandbox *box = *state;
    sandbox_sh(box, "mkdir -m 755 killed");
    pid_t child = start_writing(sandbox_path(box, "killed/exp.db"), 1 << 28);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    sandbox_sh(box, "chmod 444 killed/* && chmod 555 killed");
    sandbox_run(box, "ana killed/exp.db --export folded 2>&1");
    g_autofree char *output = g_strdup(box->out);
    sandbox_sh(box, "chmod 755 killed");
    assert_contains(output, "main;f0 1000000000\n");
    assert_contains(output, "unfinished");
}

static void a_log_mode_file_opens_alone_in_a_read_only_folder(void **state)
{
    Sandbox *box = *state;
    sandbox_need("sqlite3");
    sandbox_sh(box, "mkdir -m 755 alone");
    Builder *builder = builder_new(sandbox_path(box, "alone/exp.db"));
    builder_run(builder, "main", 3);
    builder_finish(builder);
    sandbox_sh(
        box,
        "sqlite3 alone/exp.db 'PRAGMA journal_mode = WAL' && chmod 444 alone/* && chmod 555 alone");
    sandbox_run(box, "ana alone/exp.db --export folded 2>&1");
    g_autofree char *folded = g_strdup(box->out);
    sandbox_sh(box, "chmod 755 alone");
    assert_string_equal(folded, "main 3000000\n");
}

static void no_room_is_an_error_and_loses_nothing_earlier(void **state)
{
    const char *path = sandbox_path(*state, "exp.db");
    int status;
    waitpid(start_writing(path, 500000), &status, 0);
    assert_int_equal(status, 0);
    assert_whole_batches(path, 10 * BATCH);
}

static void a_large_profile_is_a_small_file(void **state)
{
    enum {
        SYMBOLS = 2000,
        FRAMES = 14700,
        STACKS = 175000,
        SAMPLES = 71500,
        PERIOD = 100000
    };
    const char *path = sandbox_path(*state, "exp.db");
    Builder *builder = builder_new(path);
    Writer *writer = builder->writer;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    writer_add(writer, TABLE_OBJECT, &(ObjectRow){OBJECT_ELF, "/no/such", "", false});
    for (Id i = 0; i < SYMBOLS; i++)
        writer_add(writer, TABLE_SYMBOL, &(SymbolRow){1, i * 800ULL, 800, "a_typical_function"});
    for (Id i = 0; i < FRAMES; i++)
        writer_add(writer, TABLE_FRAME, &(FrameRow){FRAME_RETURN, 1, 1 + i / 8, i * 100ULL, 0});
    for (Id i = 0; i < STACKS; i++)
        writer_add(writer, TABLE_STACK,
                   &(StackRow){i - i % 7, g_rand_int_range(random, 1, FRAMES)});
    for (int64_t i = 0; i < SAMPLES; i++)
        writer_add(
            writer, TABLE_SAMPLE,
            &(SampleRow){i * PERIOD, PERIOD, 1, 1, g_rand_int_range(random, 1, STACKS), 1, 1});
    builder_finish(builder);
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    assert_in_range(file.st_size, 1, 5000000);
}

static void merging_shares_stacks_and_keeps_runs_apart(void **state)
{
    const char *stacks[][2] = {{"main;a", "main;b"}, {"main;c", "main;a"}};
    g_autoptr(Experiment) all = experiment_new();
    g_autoptr(Merger) merger = merger_new(all);
    for (int run = 0; run < 2; run++) {
        const char *path = sandbox_path(*state, run ? "1.db" : "0.db");
        Builder *builder = builder_new(path);
        builder_run(builder, stacks[run][0], 1);
        builder_run(builder, stacks[run][1], 1);
        builder_finish(builder);
        g_autoptr(Experiment) one = read_or_fail(path);
        assert_true(merger_add(merger, one, NULL));
    }
    const SampleRow *samples = experiment_rows(all, TABLE_SAMPLE);
    assert_int_equal(experiment_count(all, TABLE_OBJECT), 1);
    assert_int_equal(experiment_count(all, TABLE_STACK), 4);
    assert_int_equal(samples[4].stack, samples[1].stack);
    assert_int_equal(experiment_run_of(all, TABLE_THREAD, samples[2].thread), 1);
    assert_int_equal(experiment_run_of(all, TABLE_THREAD, samples[3].thread), 2);
    assert_int_equal(experiment_run_of(all, TABLE_EVENT, samples[3].event), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(rows_come_back_as_they_were),
        sandbox_test(a_kill_keeps_what_a_reader_saw),
        sandbox_test_both(a_killed_run_opens_in_a_read_only_folder),
        sandbox_test_both(a_log_mode_file_opens_alone_in_a_read_only_folder),
        sandbox_test(no_room_is_an_error_and_loses_nothing_earlier),
        sandbox_test(a_large_profile_is_a_small_file),
        sandbox_test(merging_shares_stacks_and_keeps_runs_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
