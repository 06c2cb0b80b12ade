/* Processes and their address spaces, followed through constructed records. The files do not
 * exist, so a frame is spelled as a file and an offset. Each record is a millisecond after the
 * last. */
#include "collect/sample/recorder.h"
#include "collect/system.h"
#include "tests/support/tape.h"

/* Above the kernel's limit, so that /proc knows nothing of them. */
enum {
    PARENT = 5000001,
    CHILD,
    THREAD
};
enum {
    CLOCK_EVENT = 1,
    TASK_EVENT
};

typedef struct {
    Recorder *recorder;
    int64_t time;
} Scene;

static Scene begin(Tape *tape)
{
    RecorderSetup setup = {tape->writer, .period = NS_PER_MS, .layout = {true, ARCH.sample_count},
                           .memory = 1 << 20};
    Scene scene = {recorder_new(&setup), 0};
    recorder_connect(scene.recorder, CLOCK_EVENT, CHANNEL_CLOCK);
    recorder_connect(scene.recorder, TASK_EVENT, CHANNEL_TASKS);
    return scene;
}

static CpuTimes end(Scene *scene, Tape *tape)
{
    CpuTimes times = recorder_finish(scene->recorder, scene->time);
    recorder_free(scene->recorder);
    tape_rewind(tape);
    return times;
}

static void put(Scene *scene, uint32_t type, uint16_t misc, pid_t pid, pid_t tid, const void *body)
{
    scene->time += NS_PER_MS;
    Record record = {
        type, misc, 0, pid, tid, scene->time, type == PERF_RECORD_SAMPLE ? CLOCK_EVENT : TASK_EVENT,
        body, 0};
    recorder_handle(&record, scene->recorder);
}

static void put_name(Scene *scene, uint16_t misc, pid_t pid, pid_t tid, const char *name)
{
    g_autofree CommBody *body = g_malloc(sizeof *body + strlen(name) + 1);
    *body = (CommBody){pid, tid};
    g_stpcpy(body->name, name);
    put(scene, PERF_RECORD_COMM, misc, pid, tid, body);
}

static void exec(Scene *scene, pid_t pid, const char *name)
{
    put_name(scene, PERF_RECORD_MISC_COMM_EXEC, pid, pid, name);
}

static void map(Scene *scene, pid_t pid, uint64_t address, uint64_t size, const char *path)
{
    g_autofree MmapBody *body = g_malloc(sizeof *body + strlen(path) + 1);
    *body = (MmapBody){pid, pid, address, size, .offset = 0};
    g_stpcpy(body->path, path);
    put(scene, PERF_RECORD_MMAP2, 0, pid, pid, body);
}

static void spawn(Scene *scene, pid_t parent, pid_t pid, pid_t tid)
{
    put(scene, PERF_RECORD_FORK, 0, parent, parent, &(TaskBody){pid, parent, tid, parent});
    put(scene, PERF_RECORD_SWITCH, 0, pid, tid, NULL);
}

static void finish(Scene *scene, pid_t pid, pid_t tid)
{
    put(scene, PERF_RECORD_EXIT, 0, pid, tid, &(TaskBody){pid, 0, tid, 0});
}

static void sample(Scene *scene, pid_t pid, pid_t tid, uint64_t pc)
{
    uint64_t words[CFI_REGISTERS + 3] = {0, PERF_SAMPLE_REGS_ABI_64};
    for (unsigned i = 0; i < ARCH.sample_count; i++)
        words[2 + i] = ARCH.sample_order[i] == ARCH.pc ? pc : 0;
    put(scene, PERF_RECORD_SAMPLE, 0, pid, tid, words);
}

#define assert_sampled(glob) assert_true(tape_weight(*state, ROLE_RUNNING, glob) > 0)
#define assert_unsampled(glob) assert_int_equal(tape_weight(*state, ROLE_RUNNING, glob), 0)

static void a_mapping_replaces_only_what_it_covers(void **state)
{
    Scene scene = begin(*state);
    exec(&scene, PARENT, "p");
    map(&scene, PARENT, 0x1000, 0x3000, "/no/red");
    sample(&scene, PARENT, PARENT, 0x2001);
    map(&scene, PARENT, 0x2000, 0x1000, "/no/blue");
    for (uint64_t pc = 0x1002; pc < 0x5000; pc += 0x1000)
        sample(&scene, PARENT, PARENT, pc);
    map(&scene, PARENT, 0, 0x8000, "/no/green");
    sample(&scene, PARENT, PARENT, 0x2003);
    end(&scene, *state);
    assert_sampled("<Cut>;/no/red+1001");
    assert_sampled("*/no/red+2");
    assert_sampled("*/no/blue+2");
    assert_sampled("*/no/red+2002");
    assert_sampled("*<Unknown>");
    assert_sampled("*/no/green+2003");
    assert_unsampled("*/no/red+1002");
}

static void fork_copies_a_space_and_exec_empties_it(void **state)
{
    Scene scene = begin(*state);
    exec(&scene, PARENT, "p");
    map(&scene, PARENT, 0x1000, 0x2000, "/no/first");
    spawn(&scene, PARENT, CHILD, CHILD);
    spawn(&scene, PARENT, PARENT, THREAD);
    map(&scene, PARENT, 0x1000, 0x1000, "/no/later");
    sample(&scene, CHILD, CHILD, 0x1001);
    sample(&scene, PARENT, THREAD, 0x1002);
    exec(&scene, CHILD, "second");
    map(&scene, CHILD, 0x1000, 0x1000, "/no/second");
    sample(&scene, CHILD, CHILD, 0x1003);
    sample(&scene, CHILD, CHILD, 0x2004);
    end(&scene, *state);
    assert_sampled("*/no/first+1");
    assert_sampled("*/no/later+2");
    assert_sampled("*/no/second+3");
    assert_unsampled("*/no/first+1004");
}

static void a_reused_pid_starts_afresh_even_if_an_exit_was_lost(void **state)
{
    Scene scene = begin(*state);
    exec(&scene, PARENT, "p");
    map(&scene, PARENT, 0x1000, 0x1000, "/no/parent");
    for (uint64_t round = 0; round < 3; round++) {
        spawn(&scene, PARENT, CHILD, CHILD);
        sample(&scene, CHILD, CHILD, 0x1000 + round);
        map(&scene, CHILD, 0x1000, 0x1000, "/no/child");
        if (round == 0)
            finish(&scene, CHILD, CHILD);
    }
    end(&scene, *state);
    assert_unsampled("*/no/child*");
    assert_sampled("*/no/parent+2");
    assert_int_equal(experiment_count(((Tape *)*state)->experiment, TABLE_PROCESS), 4);
}

static void a_thread_outlives_its_leader_and_calls_exec(void **state)
{
    Scene scene = begin(*state);
    exec(&scene, PARENT, "p");
    map(&scene, PARENT, 0x1000, 0x1000, "/no/first");
    spawn(&scene, PARENT, PARENT, THREAD);
    put_name(&scene, 0, PARENT, THREAD, "worker");
    finish(&scene, PARENT, PARENT);
    sample(&scene, PARENT, THREAD, 0x1001);
    exec(&scene, PARENT, "second");
    int64_t exec_time = scene.time;
    sample(&scene, PARENT, PARENT, 0x1002);
    end(&scene, *state);
    assert_sampled("*/no/first+1");
    assert_unsampled("*/no/first+2");
    const ThreadRow *threads = experiment_rows(((Tape *)*state)->experiment, TABLE_THREAD);
    assert_string_equal(threads[2].name, "worker");
    assert_int_equal(threads[2].ended, exec_time);
    assert_string_equal(threads[3].name, "second");
}

static void a_daemon_is_left_out_of_what_its_parent_is_charged(void **state)
{
    Scene scene = begin(*state);
    exec(&scene, PARENT, "p");
    tasks_follow(scene.recorder->tasks, PARENT);
    spawn(&scene, PARENT, CHILD, CHILD);
    finish(&scene, CHILD, CHILD);
    spawn(&scene, PARENT, THREAD, THREAD);
    finish(&scene, PARENT, PARENT);
    sample(&scene, THREAD, THREAD, 0);
    CpuTimes times = end(&scene, *state);
    assert_int_equal(times.own, 6 * NS_PER_MS);
    assert_int_equal(times.children, 1 * NS_PER_MS);
    assert_int_equal(times.all, 9 * NS_PER_MS);
}

static void an_orphan_is_charged_to_the_process_that_adopts_it(void **state)
{
    Scene scene = begin(*state);
    exec(&scene, PARENT, "p");
    tasks_follow(scene.recorder->tasks, PARENT);
    spawn(&scene, PARENT, CHILD, CHILD);
    spawn(&scene, CHILD, THREAD, THREAD);
    finish(&scene, CHILD, CHILD);
    put(&scene, PERF_RECORD_EXIT, 0, THREAD, THREAD, &(TaskBody){THREAD, PARENT, THREAD, PARENT});
    finish(&scene, PARENT, PARENT);
    CpuTimes times = end(&scene, *state);
    assert_int_equal(times.own + times.children, times.all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tape_test(a_mapping_replaces_only_what_it_covers),
        tape_test(fork_copies_a_space_and_exec_empties_it),
        tape_test(a_reused_pid_starts_afresh_even_if_an_exit_was_lost),
        tape_test(a_thread_outlives_its_leader_and_calls_exec),
        tape_test(a_daemon_is_left_out_of_what_its_parent_is_charged),
        tape_test(an_orphan_is_charged_to_the_process_that_adopts_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
