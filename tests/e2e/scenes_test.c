/* Every second in the right place, on programs that are built to mislead. */
#include "tests/support/scenes.h"

/* Beyond the kernel's copy, a stack is whole only if rec got a snapshot on each side of it. */
static void assert_whole_or_cut(Sandbox *box, const char *whole, const char *cut)
{
    assert_true(scene_seconds(box, whole) > 0);
    assert_near(scene_seconds(box, whole) + scene_seconds(box, cut), SCENE_WORK, SCENE_SLACK);
    assert_near(scene_summary(box, "complete_stacks"),
                1 - scene_seconds(box, cut) / (2 * SCENE_WORK), 0.1);
}

static void a_deep_stack_is_whole_or_says_that_it_is_not(void **state)
{
    scene_build(*state, "-O2");
    scene_record(*state, "", "deep");
    assert_scene_work(*state, "_start;*;main;deep;descend;*;first_work*");
    assert_whole_or_cut(*state, "_start;*;main;deep;descend;*;second_work*",
                        "<Truncated-stack>;descend;*;second_work*");
}

static void a_signal_handler_is_under_what_it_interrupted(void **state)
{
    scene_build(*state, "-O2");
    scene_record(*state, "", "signals");
    assert_scene_work(*state, "*;main;signals;*raise;*;on_signal;first_work*");
    assert_whole_or_cut(*state, "*;main;signals;*raise;*;on_signal;second_work*",
                        "<Truncated-stack>;*;on_signal;second_work*");
}

static void libraries_that_take_turns_and_vanish_keep_their_names(void **state)
{
    scene_build(*state, "-O2");
    sandbox_write(*state, "library.c",
                  "#include \"tests/workloads/timing.h\"\n"
                  "static PROFILED void NAME(void) { SPIN(0.2); }\n"
                  "void library_work(void) { NAME(); KEEP_FRAME(); }\n");
    sandbox_sh(*state, "for name in red blue; do gcc -I\"$SRC\" -O2 -shared -fPIC -DNAME=$name -o "
                       "$name.so library.c; done");
    scene_record(*state, "", "libraries");
    assert_scene_work(*state, "*;main;libraries;*library_work;red*");
    /* Only root can open a file that is deleted and closed; memory holds only exported names. */
    assert_scene_work(*state, "*;main;libraries;*library_work;blue*");
}

static void a_periodic_program_does_not_lock_on(void **state)
{
    scene_build(*state, "-O2");
    scene_record(*state, "-F 1000", "periodic");
    double early = scene_seconds(*state, "*;early_phase*"),
           late = scene_seconds(*state, "*;late_phase*");
    assert_near(early / (early + late), 0.3, 0.05);
}

static void system_time_stays_with_its_caller(void **state)
{
    Sandbox *box = *state;
    scene_build(box, "-O2");
    scene_record(box, "", "system_time");
    assert_scene_work(box, "*;first_work*");
    assert_scene_work(box, "*;second_work*");
    assert_near(scene_seconds(box, "*;main;system_time*"), 1, 2 * SCENE_SLACK);
    assert_true(scene_seconds(box, "*;in_kernel;*") > 0.4);
    assert_string_equal(
        sandbox_sh(box, "sqlite3 exp.db 'SELECT count(*) FROM frame WHERE address < 0 OR other < 0;"
                        " SELECT count(*) FROM symbol WHERE address < 0'"),
        "0\n0\n");
}

static void root_sees_kernel_frames(void **state)
{
    sandbox_need_root(*state);
    scene_build(*state, "-O2");
    scene_record(*state, "", "system_time");
    assert_true(scene_seconds(*state, "*;in_kernel;*;vfs_read*") > 0.3);
}

static void short_threads_are_in_the_total(void **state)
{
    scene_build(*state, "-O2");
    scene_record(*state, "", "short_threads 2000");
    assert_scene_work(*state, "*;first_work*");
    assert_true(scene_seconds(*state, "*brief_thread*") + scene_seconds(*state, "*<Unsampled>") >
                0.35);
}

static void short_processes_are_in_the_total(void **state)
{
    scene_build(*state, "-O2");
    scene_record(*state, "", "short_processes 1000");
    assert_string_equal(
        sandbox_sh(*state, "sqlite3 exp.db \"SELECT count(*) FROM process WHERE name = 'true'\""),
        "1000\n");
}

static void fork_a_leaderless_thread_and_exec_are_followed(void **state)
{
    scene_build(*state, "-O2 -no-pie");
    scene_record(*state, "", "life_cycle");
    assert_scene_work(*state, "*;main;life_cycle;first_work*");
    assert_scene_work(*state, "*;exec_thread;second_work*");
    assert_scene_work(*state, "_start;*;main;third;third_work*");
    assert_contains(sandbox_ok(*state, "ana exp.db --threads"), "renamed");
}

static void a_crash_keeps_its_profile(void **state)
{
    scene_build(*state, "-O2");
    assert_int_equal(sandbox_run(*state, "ulimit -c 0; rec -- ./scenes crash"), 134);
    assert_scene_work(*state, "*;main;crash;first_work*");
}

static void a_daemon_is_recorded_until_the_command_ends(void **state)
{
    scene_build(*state, "-O2");
    sandbox_ok(*state, "rec -- ./scenes daemonize >log 2>&1; touch may-end; until [ -e survived ]; "
                       "do sleep 0.01; done");
    assert_scene_work(*state, "*;daemonize;first_work*");
}

static void a_process_whose_first_thread_has_exited_can_be_attached_to(void **state)
{
    scene_build(*state, "-O2");
    sandbox_ok(*state,
               "./scenes leaderless & until grep -q ') Z' /proc/$!/stat; do sleep 0.01; "
               "done; rec -p $! --duration 0.5; ended=$?; touch may-end; wait; exit $ended");
    assert_true(scene_seconds(*state, "*;endless_thread;first_work*") > 0);
    assert_near(scene_seconds(*state, "*<Unknown>*"), 0, 0);
    assert_string_equal(sandbox_sh(*state, "sqlite3 exp.db 'SELECT count(*) FROM thread'"), "1\n");
}

static void a_child_that_nobody_waits_for_keeps_its_time(void **state)
{
    scene_build(*state, "-O2");
    sandbox_ok(*state, "rec -- ./scenes unwaited");
    assert_true(scene_summary(*state, "cpu") > SCENE_WORK - SCENE_SLACK);
}

static void a_parent_that_waits_in_vfork_has_its_callers(void **state)
{
    scene_build(*state, "-O2");
    sandbox_ok(*state, "rec -- ./scenes slow_vfork");
    json_t *rows = sandbox_json(*state, "ana exp.db --functions --format json");
    assert_true(report_value(rows, "slow_vfork", "incl_wall") > 0.9); /* and so has its child */
}

static void check_waits(Sandbox *box, const char *flags)
{
    scene_build(box, flags);
    sandbox_write(box, "own.json", scene_record(box, "", "waits"));
    json_t *own = sandbox_json(box, "cat own.json");
    json_t *rows = sandbox_json(box, "ana exp.db --functions --format json");
    double lock = json_real_value(json_object_get(own, "lock"));
    double poll = json_real_value(json_object_get(own, "poll"));
    double nap = json_real_value(json_object_get(own, "nap"));
    assert_near(report_value(rows, "take_lock", "incl_sync"), lock, SCENE_SLACK);
    assert_near(report_value(rows, "poll_nothing", "incl_wall"), poll, SCENE_SLACK);
    assert_near(report_value(rows, "poll_nothing", "incl_sync"), 0, 0);
    /* Short waits get their stacks by sampling, and where rec is kept from a CPU they stay under
     * the caller. ledger_test has the exact shares. */
    assert_in_range(100 * report_value(rows, "nap", "incl_wall") / nap, 50, 115);
    assert_true(report_value(rows, "waits", "incl_wall") > poll + nap);
}

static void waits_have_their_stacks(void **state)
{
    check_waits(*state, "-O2");
}

static void waits_have_their_stacks_without_the_frame_pointer(void **state)
{
    check_waits(*state, "-O0");
}

static void threads_that_share_a_cpu_are_runnable_in_turn(void **state)
{
    scene_build(*state, "-O2");
    scene_record(*state, "", "one_cpu");
    json_t *rows = sandbox_json(*state, "ana exp.db --functions --format json");
    assert_near(report_value(rows, "first_work", "incl_cpu"), 3 * SCENE_WORK, 2 * SCENE_SLACK);
    assert_true(report_value(rows, "first_work", "incl_wall") > 7 * SCENE_WORK);
    assert_true(report_value(rows, "<Kernel>", "incl_cpu") < SCENE_WORK / 2);
}

static void the_cost_of_switching_is_counted_once(void **state)
{
    scene_build(*state, "-O2");
    scene_record(*state, "", "rally 30000");
    json_t *rows = sandbox_json(*state, "ana exp.db --functions --format json");
    double lives = g_ascii_strtod(
        sandbox_sh(*state, "sqlite3 exp.db 'SELECT sum(ended - started) / 1e9 FROM thread'"), NULL);
    assert_near(report_value(rows, "<Total>", "incl_wall"), lives, 0.02 * lives);
}

static void marks_divide_a_run(void **state)
{
    scene_build(*state, "-O2");
    sandbox_ok(*state, "./scenes marks");
    scene_record(*state, "", "marks");
    assert_string_equal(sandbox_sh(*state, "sqlite3 exp.db 'SELECT label FROM mark'"),
                        "one\ntwo, (deleted)\n");
    json_t *rows = sandbox_json(*state, "ana exp.db --functions --interval 2 --format json");
    assert_near(report_value(rows, "second_work", "incl_cpu"), SCENE_WORK, SCENE_SLACK);
    assert_near(report_value(rows, "first_work", "incl_cpu"), 0, 0);
    sandbox_sh(*state,
               "for language in 'c -std=c89' 'c -std=c11' c++; do gcc -x $language -pedantic -Wall"
               " -Werror -fsyntax-only -include \"$SRC\"/collect/recana.h /dev/null || exit; done");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(a_deep_stack_is_whole_or_says_that_it_is_not),
        sandbox_test_both(a_signal_handler_is_under_what_it_interrupted),
        sandbox_test_both(libraries_that_take_turns_and_vanish_keep_their_names),
        sandbox_test_both(a_periodic_program_does_not_lock_on),
        sandbox_test_both(system_time_stays_with_its_caller),
        sandbox_test(root_sees_kernel_frames),
        sandbox_test_both(short_threads_are_in_the_total),
        sandbox_test_both(short_processes_are_in_the_total),
        sandbox_test_both(fork_a_leaderless_thread_and_exec_are_followed),
        sandbox_test_both(a_crash_keeps_its_profile),
        sandbox_test_both(a_daemon_is_recorded_until_the_command_ends),
        sandbox_test_both(a_process_whose_first_thread_has_exited_can_be_attached_to),
        sandbox_test(a_child_that_nobody_waits_for_keeps_its_time),
        sandbox_test(a_parent_that_waits_in_vfork_has_its_callers),
        sandbox_test_both(waits_have_their_stacks),
        sandbox_test_both(waits_have_their_stacks_without_the_frame_pointer),
        sandbox_test_both(threads_that_share_a_cpu_are_runnable_in_turn),
        sandbox_test_both(the_cost_of_switching_is_counted_once),
        sandbox_test_both(marks_divide_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
