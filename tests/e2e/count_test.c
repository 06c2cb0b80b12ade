/* -e, --count and --counters on tests/programs/tally.c, whose counts are known. */
#include "tests/support/sandbox.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AWAIT(condition) "for i in $(seq 3000); do " condition " && break; sleep 0.01; done; "

static Sandbox *with_tally(void **state)
{
    sandbox_sh(*state, "cc -O1 -g -pthread -fPIE -pie -o tally \"$SRC/tests/programs/tally.c\"");
    return *state;
}

static json_t *counters(Sandbox *box, const char *options)
{
    return sandbox_json(box, "ana exp.db --counters %s --format json", options);
}

static double field(json_t *row, const char *name)
{
    return json_number_value(json_object_get(row, name));
}

static void assert_refused(Sandbox *box, const char *options, const char *reason)
{
    assert_int_equal(sandbox_run(box, "rec %s -- touch ran", options), 125);
    assert_contains(box->err, reason);
    sandbox_sh(box, "test ! -e ran && test ! -e exp.db");
}

static void need_bpf(Sandbox *box)
{
    sandbox_need_root(box);
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        skip_because("the kernel has no BTF");
    if (sandbox_run(box, "rec -o trial.db --bpf-counters -- true") != 0 &&
        (strstr(box->err, "built without BPF") || strstr(box->err, "no permission")))
        skip_because(box->err);
}

static void need_tracepoints(Sandbox *box)
{
    sandbox_need_root(box);
    if (!strstr(sandbox_ok(box, "rec --list-events"), "syscalls:sys_enter_getppid"))
        skip_because("there are no tracepoints of system calls");
}

static void need_exit_reports(Sandbox *box)
{
    sandbox_ok(box, "rec -o trial.db --count --per-thread -e faults -- ./tally 2 0");
    if (strstr(box->err, "does not tell the counts of threads"))
        skip_because("this kernel does not report the counts of threads that exit");
}

/* For tally 3 2, counted with events of these names. */
static void assert_workers_counted(Sandbox *box, const char *faults, const char *writes)
{
    for (int n = 1; n <= 3; n++) {
        g_autofree char *filter = g_strdup_printf("--thread worker%d", n);
        json_t *rows = counters(box, filter);
        int shares = n == 1 ? 3 : n;
        assert_near(report_value(rows, faults, "value"), 1000 * shares + 100, 100);
        if (writes)
            assert_int_equal(report_value(rows, writes, "value"), 100 * shares);
    }
    json_t *rows = counters(box, "--per-thread"), *row;
    size_t index, threads = 0;
    double sum = 0;
    json_array_foreach(rows, index, row)
        if (g_str_equal(json_string_value(json_object_get(row, "name")), faults)) {
            sum += field(row, "value");
            threads++;
        }
    assert_int_equal(threads, 6);
    assert_int_equal(sum, report_value(counters(box, ""), faults, "value"));
}

static void prints_and_stores_the_usual_counts(void **state)
{
    Sandbox *box = with_tally(state);
    assert_int_equal(sandbox_run(box, "rec --count -- sh -c './tally 3 2; exit 7'"), 7);
    assert_contains(box->err, "msec task-clock");
    assert_contains(box->err, "seconds time elapsed");
    assert_contains(box->err, "context-switches");
    json_t *rows = counters(box, "");
    assert_near(report_value(rows, "page-faults", "value"), 8300, 300);
    assert_true(report_value(rows, "task-clock", "value") > 1e6);
    assert_true(report_value(rows, "page-faults", "running") > 0);
    assert_near(report_value(rows, "page-faults", "running"),
                report_value(rows, "page-faults", "enabled"), 0);
}

static void every_user_gets_a_commands_switches(void **state)
{
    Sandbox *box = *state;
    sandbox_ok(box, "rec --count --repeat 2 -- sh -c 'for i in $(seq 10); do sleep 0.02; done'");
    assert_true(report_value(counters(box, ""), "context-switches", "value") >= 10);
}

static void page_faults_agree_with_perf(void **state)
{
    sandbox_need("perf");
    Sandbox *box = with_tally(state);
    if (sandbox_run(box, "perf stat -x, -e page-faults -- ./tally 3 2") != 0)
        skip_because("perf does not work here");
    double theirs = g_ascii_strtod(box->err, NULL);
    sandbox_ok(box, "rec --count -e page-faults -- ./tally 3 2");
    assert_near(report_value(counters(box, ""), "page-faults", "value"), theirs, 0.02 * theirs);
}

/* On one CPU the threads switch to each other, which is when the kernel trades their events. */
static void threads_keep_their_own_counts(void **state)
{
    Sandbox *box = with_tally(state);
    need_exit_reports(box);
    const char *pin = "taskset -c $(taskset -cp $$ | sed 's/.*[ ,-]//')";
    sandbox_ok(box, "%s rec --count --per-thread -e task-clock,faults,major-faults -- ./tally 3 2",
               pin);
    assert_workers_counted(box, "faults", NULL);
    sandbox_ok(box,
               "%s rec --count --per-thread -e 'task-clock,{faults,mem:watched:w}' -- ./tally 3 2",
               pin);
    assert_workers_counted(box, "faults", "mem:watched:w");
}

static void attach(Sandbox *box, const char *options)
{
    sandbox_ok(
        box,
        "./tally 3 2 wait & " AWAIT("test -e ready") "rec --count -I 10 %s -p $! 2>log & " AWAIT(
            "test -s log") "touch go; wait $!",
        options);
}

static void counts_a_running_process(void **state)
{
    Sandbox *box = with_tally(state);
    need_exit_reports(box);
    attach(box, "--per-thread -e task-clock,faults,mem:watched:w");
    assert_workers_counted(box, "faults", "mem:watched:w");
}

static void counts_the_whole_machine(void **state)
{
    Sandbox *box = with_tally(state);
    if (sandbox_run(box, "rec --count -a -e faults,cpu-clock -- ./tally 3 2") != 0) {
        assert_contains(box->err, "no permission to watch whole CPUs");
        return;
    }
    assert_true(report_value(counters(box, ""), "faults", "value") >= 8000);
}

static void repeats_give_mean_and_spread(void **state)
{
    Sandbox *box = with_tally(state);
    /* 1,000, 3,000 and 6,000 pages: the standard error of their mean is 1,453. */
    sandbox_ok(box, "rec --count -r 3 -e faults -- sh -c 'echo >>runs; ./tally $(wc -l <runs) 0'");
    assert_contains(box->err, "(3 runs)");
    assert_contains(box->err, "+-");
    json_t *row = report_row(counters(box, ""), "name", "faults");
    assert_near(field(row, "value"), 3333 + 300, 300);
    assert_near(field(row, "value") * field(row, "spread"), 1453, 50);
}

static void intervals_add_up_to_the_total(void **state)
{
    Sandbox *box = with_tally(state);
    sandbox_ok(box, "rec --count -I 10 -e faults -- sh -c './tally 1 0; " AWAIT(
                        "test -s log") "./tally 2 0' 2>log");
    json_t *rows = counters(box, "--per-interval"), *row;
    size_t index;
    double sum = 0;
    json_array_foreach(rows, index, row)
        sum += field(row, "value");
    assert_true(json_array_size(rows) >= 2);
    assert_int_equal(sum, report_value(counters(box, ""), "faults", "value"));
}

static void experiments_add_up(void **state)
{
    Sandbox *box = with_tally(state);
    sandbox_ok(box, "rec --count -r 2 -e mem:watched:w -- ./tally 2 0 && rec -o other.db -e "
                    "mem:watched:w -- ./tally 1 0");
    assert_int_equal(report_value(counters(box, "other.db"), "mem:watched:w", "value"), 300 + 100);
    assert_int_equal(sandbox_run(box, "ana exp.db --counters --cpu 0"), 2);
}

static void samples_several_events_at_once(void **state)
{
    Sandbox *box = with_tally(state);
    sandbox_ok(
        box,
        "rec --stack-bytes 2048 -e '{faults/period=50/,mem:watched:w/name=writes,period=5/}' -e "
        "mem:scribble:x/name=calls,period=5/ -- ./tally 3 2");
    json_t *totals = counters(box, ""), *functions = sandbox_json(box, "ana exp.db --format json");
    assert_int_equal(report_value(totals, "writes", "value"), 800);
    assert_int_equal(report_value(totals, "calls", "value"), 80);
    assert_true(report_value(totals, "task-clock", "value") > 0);
    assert_int_equal(report_value(functions, "<Total>", "incl_writes"), 800);
    assert_true(report_value(functions, "scribble", "excl_writes") > 400);
    assert_true(report_value(functions, "touch", "excl_faults") > 4000);
}

static void tracepoints_leave_the_mounts_alone(void **state)
{
    Sandbox *box = with_tally(state);
    need_tracepoints(box);
    sandbox_ok(box, "cat /proc/mounts >before; rec --count -e "
                    "'syscalls:sys_enter_getpp*' -- ./tally 3 2 && "
                    "test $(grep -c tracefs /proc/mounts) = $(grep -c tracefs before)");
    assert_int_equal(report_value(counters(box, ""), "syscalls:sys_enter_getppid", "value"), 80);
    sandbox_ok(box,
               "rec --stack-bytes 2048 -e syscalls:sys_enter_getppid/name=asks/ -- ./tally 3 2");
    assert_int_equal(
        report_value(sandbox_json(box, "ana exp.db --format json"), "work", "incl_asks"), 80);
}

static void listed_events_open(void **state)
{
    Sandbox *box = *state;
    sandbox_ok(box, "rec --list-events >list && rec --count -e $(sed -n '/^$/q; s/^  \\([^ "
                    "]*\\).*/\\1/p' list | paste -sd,) -- true");
    assert_non_null(report_row(counters(box, ""), "name", "page-faults"));
    assert_int_equal(sandbox_run(box, "grep -q '^  cycles ' list") == 0,
                     sandbox_run(box, "rec --count -e cycles -- true") == 0);
}

static void refusals_say_why(void **state)
{
    Sandbox *box = *state;
    const char *list = sandbox_ok(box, "rec --list-events");
    assert_refused(box, "--count -e page-fualts", "did you mean page-faults?");
    assert_refused(box, "--count -e mem:nonesuch:w", "no symbol nonesuch");
    assert_refused(box, "-e mem:nonesuch:w", "no symbol nonesuch");
    assert_refused(box, "--count -e $(seq -f mem:%.0f:w -s, 4096 8 4300)", "no breakpoint slot");
    assert_refused(box, "-e '{faults,minor-faults:b}'", "cannot be in a group");
    assert_refused(box, "--count -e task-clock:u", "user and kernel mode alike");
    assert_refused(box, "--probe main -e cpu-clock:k", "user and kernel mode alike");
    assert_refused(box, "--count --repeat 2 --duration 1", "cannot go with");
    if (!strstr(list, "\n  cycles "))
        assert_refused(box, "-e cycles", "no PMU");
    if (!strstr(list, "\n  context-switches ")) {
        assert_refused(box, "--count -e context-switches", "perf_event_paranoid");
        assert_refused(box, "--count -e faults:k", "perf_event_paranoid");
        assert_int_equal(sandbox_run(box, "rec --bpf-counters -- true"), 125);
        assert_contains(box->err, "BPF");
    }
    assert_int_equal(
        sandbox_run(box, "ulimit -n 30; rec --count -e $(seq -f faults/name=%%g/ -s, 40) -- true"),
        125);
    assert_contains(box->err, "open files");
}

static void forbid_perf_events(void *data G_GNUC_UNUSED)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){G_N_ELEMENTS(filter), filter});
}

static void a_container_is_recognised(void **state)
{
    const char *argv[] = {BUILD_DIR "/rec", "--count", "-o", sandbox_path(*state, "exp.db"),
                          "true",           NULL};
    g_autofree char *message = NULL;
    assert_true(g_spawn_sync(NULL, (char **)argv, NULL, 0, forbid_perf_events, NULL, NULL, &message,
                             NULL, NULL));
    assert_contains(message, "seccomp");
}

static void bpf_agrees_with_plain_counting(void **state)
{
    Sandbox *box = with_tally(state);
    need_bpf(box);
    static const char *const cases[][2] = {
        {"--count", "faults"}, {"--count", "cs"}, {"--count", "mem:watched:w"}, {"", "faults"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        sandbox_ok(box, "rec %s -e %s/name=plain/,%s/name=summed/b -- ./tally 3 2", cases[i][0],
                   cases[i][1], cases[i][1]);
        json_t *rows = counters(box, "");
        double plain = report_value(rows, "plain", "value");
        assert_true(plain > 0);
        /* A thread may be preempted between the two places where the counts end. */
        assert_near(report_value(rows, "summed", "value"), plain, MAX(0.02 * plain, 6));
        assert_string_equal(
            json_string_value(json_object_get(report_row(rows, "name", "summed"), "source")),
            "bpf");
    }
}

static void bpf_follows_threads_and_children(void **state)
{
    Sandbox *box = with_tally(state);
    need_bpf(box);
    sandbox_ok(box, "rec --bpf-counters -- ./tally 3 2");
    assert_workers_counted(box, "page-faults", NULL);
    attach(box, "--bpf-counters -e faults,mem:watched:w");
    assert_workers_counted(box, "faults", "mem:watched:w");
    if (sandbox_run(box, "unshare --pid --fork --mount-proc true") == 0) {
        sandbox_ok(box, "unshare --pid --fork --mount-proc rec --bpf-counters -- ./tally 3 2");
        assert_workers_counted(box, "page-faults", NULL);
    }
}

/* The ids of the maps of counters that the process in $1 holds. */
#define POOLED \
    "pooled() { grep -l 'map_type:.4$' /proc/$1/fdinfo/* | xargs sed -n 's/^map_id:.//p'; }; "

static void bpf_recorders_share_counters_and_leave_nothing(void **state)
{
    sandbox_need("bpftool");
    Sandbox *box = with_tally(state);
    need_bpf(box);
    sandbox_ok(
        box, POOLED
        "rec -o first.db -e minor-faults:ub --count -- sh -c 'echo $$ >first; exec sleep 60' & "
        "first=$!; "
        "rec -e minor-faults:ub --count --per-thread -- ./tally 3 2 wait & second=$!; " AWAIT(
            "test -s first -a -e ready") "pooled $first >maps; pooled $second >>maps; kill -9 "
                                         "$first $(cat first); touch go; wait $second");
    assert_workers_counted(box, "minor-faults:ub", NULL);
    assert_string_equal(sandbox_sh(box, "uniq -c maps | awk '{ print $1 }'"), "2\n");
    sandbox_sh(box, "gone() { ! bpftool map show id $(head -1 maps); }; " AWAIT("gone") "gone");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(prints_and_stores_the_usual_counts),
        sandbox_test_both(every_user_gets_a_commands_switches),
        sandbox_test_both(page_faults_agree_with_perf),
        sandbox_test_both(threads_keep_their_own_counts),
        sandbox_test_both(counts_a_running_process),
        sandbox_test_both(counts_the_whole_machine),
        sandbox_test(repeats_give_mean_and_spread),
        sandbox_test(intervals_add_up_to_the_total),
        sandbox_test(experiments_add_up),
        sandbox_test_both(samples_several_events_at_once),
        sandbox_test(tracepoints_leave_the_mounts_alone),
        sandbox_test_both(listed_events_open),
        sandbox_test_both(refusals_say_why),
        sandbox_test(a_container_is_recognised),
        sandbox_test(bpf_agrees_with_plain_counting),
        sandbox_test(bpf_follows_threads_and_children),
        sandbox_test(bpf_recorders_share_counters_and_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
