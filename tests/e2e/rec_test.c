/* rec as a command: exit codes, signals, files, attaching, and what happens when things go wrong.
 */
#include "tests/support/scenes.h"

#include <unistd.h>

#define UNTIL_READY "until [ -e ready ]; do sleep 0.01; done; "
#define END_SCENE "touch may-end; until [ -e survived ]; do sleep 0.01; done; "
#define UNTIL_SAMPLED \
    "until ana exp.db --functions 2>/dev/null | grep first_work >/dev/null; do sleep 0.05; done; "

static const char *files(Sandbox *box)
{
    return sandbox_sh(box, "echo *.db*");
}

static const char *query(Sandbox *box, const char *sql)
{
    return sandbox_ok(box, "sqlite3 exp.db '%s'", sql);
}

static void exits_as_the_command_did(void **state)
{
    Sandbox *box = *state;
    assert_int_equal(sandbox_run(box, "rec -- no-such-command"), 127);
    assert_contains(box->err, "no-such-command: command not found");
    assert_int_equal(sandbox_run(box, "rec -- /etc/passwd"), 126);
    assert_int_equal(sandbox_run(box, "rec -F 0 -- true"), 125);
    assert_int_equal(sandbox_run(box, "rec -o no/such/folder.db -- touch ran.db"), 125);
    assert_int_equal(sandbox_run(box, "rec -p 4999999"), 125);
    assert_string_equal(files(box), "*.db*\n");
    assert_int_equal(sandbox_run(box, "rec -- sh -c 'exit 3'"), 3);
    assert_contains(box->err, "ana exp.db");
    assert_int_equal(sandbox_run(box, "rec sh -c 'kill -TERM $$'"), 143);
}

static void options_are_read_as_perf_reads_them(void **state)
{
    Sandbox *box = *state;
    assert_string_equal(
        sandbox_ok(box, "rec -qgF99 --call-graph dwarf -oexp.db sh -c 'exec echo $0' -F9"),
        "-F9\n");
    assert_string_equal(query(box, "SELECT command FROM run"), "sh -c 'exec echo $0' -F9\n");
    assert_string_equal(query(box, "SELECT period > 9e6 FROM event WHERE role = 2"), "1\n");
    assert_contains(sandbox_ok(box, "ana exp.db"), " in 1 thread\n");
    assert_contains(sandbox_ok(box, "ana exp.db --counters --process sh"), "counted only in all");
    assert_int_equal(sandbox_run(box, "rec --ouput x -- true"), 125);
    assert_contains(box->err, "did you mean --output?");
    assert_int_equal(sandbox_run(box, "rec -o - -- true"), 125);
}

static void messages_name_the_cause_and_stay_text(void **state)
{
    Sandbox *box = *state;
    sandbox_sh(box, "echo '#!/no/such/shell' >script; chmod +x script");
    assert_int_equal(sandbox_run(box, "rec -- ./script"), 127);
    assert_contains(box->err, "interpreter");
    assert_int_equal(sandbox_run(box, "rec -- \033[2J"), 127);
    assert_contains(box->err, "\\x1b[2J: command not found");
    sandbox_ok(box, "rec --count -o '\033.db' -- true '\033'");
    assert_null(strchr(box->err, '\033'));
}

static void closed_streams_stay_closed_and_harmless(void **state)
{
    sandbox_ok(*state, "rec --count -I 1 -- sh -c 'sleep 0.1; test ! -e /proc/self/fd/2' <&- >&- "
                       "2>&- && ! grep -a 'msec task-clock' exp.db && ana exp.db");
}

/* Of the ignored signals only the first 28 are compared: posix_spawn leaves glibc's private 32 and
 * 33 ignored, and any program with threads takes 33 back. */
static void the_command_notices_nothing(void **state)
{
    Sandbox *box = *state;
    const char *setup =
        "trap '' USR1 CHLD; ulimit -Sn 200; look='cat; echo oops >&2; ulimit -n; "
        "nice; ls /proc/self/fd;"
        " grep ^SigBlk /proc/self/status; grep ^SigIgn /proc/self/status | tail -c 8;"
        " env | grep -v ^_= | sort | cksum';";
    const char *alone = sandbox_ok(box, "%s echo in | bash -c \"$look\" 2>&1", setup);
    assert_string_equal(sandbox_ok(box, "%s echo in | rec -q -- bash -c \"$look\" 2>&1", setup),
                        alone);
}

static void an_earlier_file_is_kept(void **state)
{
    Sandbox *box = *state;
    sandbox_ok(box, "echo first >exp.db; rec -- true; rec -- true; ! rec -- no-such-command");
    assert_string_equal(files(box), "exp.1.db exp.2.db exp.db\n");
    assert_string_equal(sandbox_read(box, "exp.1.db"), "first\n");
    sandbox_ok(box,
               "rm exp.[12].db; rec --overwrite -- true; PMI_RANK=7 rec -o run.%%r.db -- true");
    assert_string_equal(files(box), "exp.db run.7.db\n");
}

static void a_link_is_never_written_through(void **state)
{
    sandbox_ok(*state,
               "echo precious >victim; for name in exp.db exp.db-wal exp.db-journal; do ln -s "
               "victim $name; done;"
               " rec --overwrite -- true; ln -s victim new.db-wal; rec -o new.db -- true; true");
    assert_string_equal(sandbox_read(*state, "victim"), "precious\n");
    assert_int_equal(sandbox_run(*state, "rec -o /dev/null -- true"), 125);
}

static void a_signal_reaches_the_command_and_the_file_is_finished(void **state)
{
    scene_build(*state, "-O2");
    assert_int_equal(
        sandbox_run(*state, "rec -- ./scenes endless & " UNTIL_READY "kill -TERM $!; wait $!"),
        143);
    assert_string_equal(query(*state, "SELECT finished, status FROM run"), "1|143\n");
    assert_string_equal(files(*state), "exp.db\n");
}

static void ctrl_c_reaches_the_command_once(void **state)
{
    sandbox_need("script");
    sandbox_write(*state, "count",
                  "trap 'echo >>caught' INT; test -t 0 && touch ready; until [ -e caught ]; do :; "
                  "done; sleep 0.3; exit 5");
    assert_int_equal(sandbox_run(*state, "(" UNTIL_READY
                                         "printf '\\3'; sleep 0.5) | SHELL=/bin/sh script -qec "
                                         "'exec rec -- sh count' /dev/null"),
                     5);
    assert_string_equal(sandbox_read(*state, "caught"), "\n");
    assert_string_equal(query(*state, "SELECT finished FROM run"), "1\n");
}

static void a_kill_loses_less_than_a_second(void **state)
{
    Sandbox *box = *state;
    scene_build(box, "-O2");
    const char *ticks = sandbox_ok(
        box, "rec -- sh -c 'echo $$ >pid; exec ./scenes endless' >log 2>&1 & " UNTIL_SAMPLED
             "sleep 1.5; cut -d' ' -f14 /proc/$(cat pid)/stat; kill -KILL $!; " END_SCENE);
    assert_true(scene_seconds(box, "*;endless_thread;first_work*") >
                g_ascii_strtod(ticks, NULL) / 100 - 1);
    assert_contains(sandbox_ok(box, "ana exp.db 2>&1"), "unfinished");
    assert_string_equal(files(box), "exp.db\n");
    assert_true(report_value(sandbox_json(box, "ana exp.db --functions --format json"), "endless",
                             "incl_sync") > 0.5);
}

static void a_kill_at_any_moment_leaves_a_file_that_opens(void **state)
{
    sandbox_ok(*state,
               "for ms in $(seq 0 3 60) 250 255 260; do rm -f exp.db*; rec -q -- sleep 0.3 & "
               "sleep $(printf 0.%%03d $ms); kill -KILL $!; wait $!; "
               "[ ! -e exp.db ] || ana exp.db --summary || exit; done");
}

static void a_second_recorder_leaves_the_first_alone(void **state)
{
    Sandbox *box = *state;
    scene_build(box, "-O2");
    assert_string_equal(sandbox_ok(box, "rec -- ./scenes endless & " UNTIL_READY
                                        "rec --overwrite -- true; echo $?; " END_SCENE "wait $!"),
                        "125\n");
    assert_contains(box->err, "another rec is writing exp.db");
    assert_string_equal(files(box), "exp.db\n");
    assert_string_equal(query(box, "SELECT finished, command FROM run"), "1|./scenes endless\n");
}

static void a_crowd_of_recorders_spares_the_earlier_file(void **state)
{
    sandbox_ok(*state, "for round in $(seq 10); do rm -f exp*; echo precious >exp.db; "
                       "for i in $(seq 8); do rec -q -- true & done; wait; "
                       "grep -lx precious exp*.db || exit; done");
}

static void a_full_disk_spares_the_command_and_the_earlier_data(void **state)
{
    Sandbox *box = *state;
    sandbox_need_root(box);
    if (sandbox_run(box, "unshare -m true") != 0)
        skip_because("it needs a mount namespace");
    scene_build(box, "-O2");
    sandbox_write(box, "fill",
                  "mkdir disk; mount -t tmpfs -o size=2m none disk; cd disk; "
                  "(cd ..; exec rec -o disk/exp.db -- ./scenes endless) & " UNTIL_SAMPLED
                  "cat /dev/zero >filler; sleep 1; cd ..; " END_SCENE
                  "wait $!; echo $?; cp disk/exp.db* .");
    assert_string_equal(sandbox_ok(box, "unshare -m bash fill"), "125\n");
    assert_contains(box->err, "disk is full");
    assert_true(scene_seconds(box, "*first_work*") > 0);
}

static void too_few_descriptors_are_named_as_the_cause(void **state)
{
    Sandbox *box = *state;
    sandbox_ok(box, "echo earlier >exp.db");
    for (int limit = 5; sandbox_run(box, "ulimit -n %d; rec -- true", limit) != 0; limit++) {
        assert_contains(box->err, "open files");
        assert_string_equal(files(box), "exp.db\n");
        assert_string_equal(sandbox_read(box, "exp.db"), "earlier\n");
    }
    assert_string_equal(query(box, "SELECT finished FROM run"), "1\n");
}

static void little_locked_memory_makes_smaller_rings(void **state)
{
    scene_build(*state, "-O2");
    if (sandbox_run(*state, "ulimit -l 0; rec -- ./scenes third") != 0) {
        assert_contains(((Sandbox *)*state)->err, "ulimit -l");
        skip_because("other recordings of this user hold all of its locked memory");
    }
    assert_true(scene_seconds(*state, "*;main;third;third_work*") > SCENE_WORK / 2);
}

static void five_hundred_busy_threads_lose_nothing(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    skip_because("an instrumented recorder needs several times its share of a CPU");
#endif
    scene_build(*state, "-O2");
    /* Nothing can promise an ordinary user's threads a CPU on a machine that has other work. */
    int tries = ((Sandbox *)*state)->as_user || geteuid() != 0 ? 3 : 1;
    do
        sandbox_ok(*state, "rec --overwrite -- ./scenes busy_threads 500");
    while (scene_summary(*state, "lost") > 0 && --tries > 0);
    assert_int_equal(scene_summary(*state, "lost"), 0);
    assert_true(scene_seconds(*state, "*busy_thread*") > 4);
}

/* A recorder that is stopped is as overloaded as one can be. */
static void overload_is_counted_and_the_total_holds(void **state)
{
    Sandbox *box = *state;
    scene_build(box, "-O2");
    sandbox_ok(box, "rec -F 10000 -- sh -c './scenes third; kill -STOP $PPID; ./scenes marks; kill "
                    "-CONT $PPID; ./scenes third'");
    assert_contains(box->err, "lost (");
    assert_true(scene_summary(box, "lost") > 2000);
    assert_near(scene_summary(box, "cpu"), 4 * SCENE_WORK, 2 * SCENE_SLACK);
    assert_true(scene_seconds(box, "<Unsampled>") > SCENE_WORK);
    assert_true(scene_seconds(box, "*third_work*") < 2 * SCENE_WORK + SCENE_SLACK);
}

static void loss_at_the_very_end_is_counted_too(void **state)
{
    Sandbox *box = *state;
    scene_build(box, "-O2");
    sandbox_ok(
        box, "rec -F 10000 -- sh -c 'kill -STOP $PPID; ./scenes marks; touch ready' & " UNTIL_READY
             "sleep 0.1; kill -CONT $!; wait $!");
    assert_true(scene_summary(box, "lost") > 2000);
    assert_true(scene_seconds(box, "<Unsampled>") > SCENE_WORK);
}

static void attaches_to_every_thread_and_lets_go(void **state)
{
    Sandbox *box = *state;
    scene_build(box, "-O2");
    sandbox_ok(box, "./scenes endless & " UNTIL_READY "rec -p $! --duration 0.6 && " END_SCENE
                    "wait $!");
    json_t *rows = sandbox_json(box, "ana exp.db --functions --format json");
    assert_near(report_value(rows, "endless_thread", "incl_wall"), 0.6, 0.1);
    assert_near(report_value(rows, "<Total>", "incl_wall"), 1.2, 0.2);
    assert_near(scene_seconds(box, "*;endless_thread;first_work*"), scene_summary(box, "cpu"),
                SCENE_SLACK);
    assert_true(scene_summary(box, "complete_stacks") > 0.99);
}

static void a_duration_ends_the_recording_but_not_the_command(void **state)
{
    assert_int_equal(sandbox_run(*state, "rec --duration 0.1 -- sh -c 'sleep 1; exit 4'"), 4);
    assert_string_equal(query(*state, "SELECT finished, duration < 9e8 FROM run"), "1|1\n");
}

static void records_the_whole_machine_or_says_why_not(void **state)
{
    Sandbox *box = *state;
    scene_build(box, "-O2");
    if (sandbox_run(box, "rec -a -- ./scenes life_cycle") == 125) {
        assert_contains(box->err, "perf_event_paranoid");
        assert_true(box->as_user || geteuid() != 0);
        return;
    }
    assert_true(scene_seconds(box, "*;exec_thread;second_work*") > SCENE_WORK - SCENE_SLACK);
    assert_string_equal(sandbox_sh(box, "stat -c %%a exp.db"), "600\n");
}

static void holds_neither_stack_memory_nor_environment(void **state)
{
    scene_build(*state, "-O2");
    sandbox_ok(*state, "SECRET=swordfish rec -- ./scenes third && ! grep -a swordfish exp.db");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(exits_as_the_command_did),
        sandbox_test(options_are_read_as_perf_reads_them),
        sandbox_test(messages_name_the_cause_and_stay_text),
        sandbox_test(closed_streams_stay_closed_and_harmless),
        sandbox_test_both(the_command_notices_nothing),
        sandbox_test(an_earlier_file_is_kept),
        sandbox_test(a_link_is_never_written_through),
        sandbox_test_both(a_signal_reaches_the_command_and_the_file_is_finished),
        sandbox_test(ctrl_c_reaches_the_command_once),
        sandbox_test_both(a_kill_loses_less_than_a_second),
        sandbox_test(a_kill_at_any_moment_leaves_a_file_that_opens),
        sandbox_test(a_second_recorder_leaves_the_first_alone),
        sandbox_test(a_crowd_of_recorders_spares_the_earlier_file),
        sandbox_test(a_full_disk_spares_the_command_and_the_earlier_data),
        sandbox_test(too_few_descriptors_are_named_as_the_cause),
        sandbox_test_both(little_locked_memory_makes_smaller_rings),
        sandbox_test_both(five_hundred_busy_threads_lose_nothing),
        sandbox_test_both(overload_is_counted_and_the_total_holds),
        sandbox_test(loss_at_the_very_end_is_counted_too),
        sandbox_test_both(attaches_to_every_thread_and_lets_go),
        sandbox_test(a_duration_ends_the_recording_but_not_the_command),
        sandbox_test_both(records_the_whole_machine_or_says_why_not),
        sandbox_test(holds_neither_stack_memory_nor_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
