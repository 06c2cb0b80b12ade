#include "collect/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

struct Target {
    const Options *options;
    pid_t pid;
    int signals, process_fd;
    int64_t deadline;
    bool started, running, held, traced, exited, interrupted;
    int status;
    struct rusage usage;

    /* What rec was given and has changed. */
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit files;
};

static bool signal_asks_to_stop(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static bool take_signals(Target *target, GError **error)
{
    static const int passed[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
                                 SIGUSR2, SIGALRM, SIGWINCH, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++)
        sigaddset(&set, passed[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    target->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (target->signals < 0)
        return error_fail(error, "cannot watch for signals: %s", g_strerror(errno));

    /* A closed pipe or a limit on file size must be an error and not the end of rec. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &target->mask);
    /* An ignored SIGCHLD would throw away the command's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &target->on_child);
    return true;
}

Target *target_new(const Options *options, GError **error)
{
    g_autoptr(Target) target = g_new(Target, 1);
    *target = (Target){.options = options, .pid = options->pid, .signals = -1, .process_fd = -1};
    getrlimit(RLIMIT_NOFILE, &target->files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){target->files.rlim_max, target->files.rlim_max});
    if (!take_signals(target, error))
        return NULL;
    if (options->pid && (target->process_fd = (int)syscall(SYS_pidfd_open, options->pid, 0)) < 0) {
        const char *cause = errno == EINVAL || errno == ENOENT
                                ? "it is a thread; give its process's id"
                                : g_strerror(errno);
        g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED, "cannot record process %d: %s",
                    options->pid, cause);
        return NULL;
    }
    return g_steal_pointer(&target);
}

void target_free(Target *target)
{
    if (target->held) {
        kill(target->pid, SIGKILL);
        waitpid(target->pid, NULL, 0);
    }
    if (target->signals >= 0)
        close(target->signals);
    if (target->process_fd >= 0)
        close(target->process_fd);
    g_free(target);
}

GArray *target_tasks(const Target *target)
{
    if (target->options->pid)
        return system_numbered_entries("/proc/%d/task", target->pid);
    pid_t task = target->options->all ? -1 : 0;
    return g_array_append_val(g_array_new(false, false, sizeof task), task);
}

bool target_has_new_tasks(const Target *target, const GArray *before)
{
    g_autoptr(GArray) now = target_tasks(target);
    pid_t *last = now->len ? &g_array_index(now, pid_t, now->len - 1) : NULL;
    return last && !memmem(before->data, before->len * sizeof *last, last, sizeof *last);
}

void target_aim(const Target *target, struct perf_event_attr *attr)
{
    attr->disabled = true;
    attr->inherit = !target->options->all;
    attr->enable_on_exec = !target->options->all && !target->options->pid;
}

/* Runs in the child. Returns only on failure. */
static void become_command(const Target *target, char **argv, bool held)
{
    sigaction(SIGCHLD, &target->on_child, NULL);
    sigprocmask(SIG_SETMASK, &target->mask, NULL);
    setrlimit(RLIMIT_NOFILE, &target->files);
    if (!held || ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
        execvp(argv[0], argv);
}

static bool explain_exec_failure(const char *name, int cause, GError **error)
{
    bool exists = g_file_test(name, G_FILE_TEST_IS_REGULAR);
    g_autofree char *found = g_find_program_in_path(name);
    if (cause == ENOENT && found)
        return error_set(error, RECANA_ERROR_NOT_FOUND,
                         "cannot run %s: the interpreter or loader that it names is missing", name);
    /* execvp blames permissions if any folder on PATH is closed to this user. */
    if (cause == ENOENT || (!found && !strchr(name, '/')))
        return error_set(error, RECANA_ERROR_NOT_FOUND, "%s: command not found%s", name,
                         exists ? "; write ./ before a program in this folder" : "");
    return error_set(error, RECANA_ERROR_CANNOT_RUN, "cannot run %s: %s", name, g_strerror(cause));
}

static bool spawn(Target *target, char **argv, bool held, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_fail(error, "cannot start %s: %s", argv[0], g_strerror(errno));
    g_auto(Fd) failure = ends[0];
    pid_t pid = fork();
    if (pid == 0) {
        become_command(target, argv, held);
        _exit(write(ends[1], &errno, sizeof errno) > 0 ? 127 : 126);
    }
    int cause = errno;
    close(ends[1]);
    if (pid < 0)
        return error_fail(error, "cannot start %s: %s", argv[0], g_strerror(cause));

    bool failed = read(failure, &cause, sizeof cause) > 0;
    if (failed || held)
        waitpid(pid, NULL, 0);
    if (failed)
        return explain_exec_failure(argv[0], cause, error);
    target->pid = pid;
    target->running = true;
    target->held = held;
    target->exited = false;
    return true;
}

static void begin(Target *target)
{
    int64_t duration = (int64_t)(target->options->duration * NS_PER_SECOND);
    target->deadline = duration ? system_now() + duration : INT64_MAX;
    target->started = true;
}

bool target_start(Target *target, char **argv, GError **error)
{
    if (argv && !spawn(target, argv, false, error))
        return false;
    begin(target);
    return true;
}

bool target_start_held(Target *target, char **argv, GError **error)
{
    return !argv || spawn(target, argv, true, error);
}

void target_release(Target *target)
{
    if (target->held)
        ptrace(PTRACE_DETACH, target->pid, NULL, NULL);
    target->held = false;
    begin(target);
}

static pid_t reap(Target *target, pid_t which, int *status, int flags)
{
    struct rusage usage;
    pid_t pid = wait4(which, status, flags, &usage);
    if (pid == target->pid && target->running && !WIFSTOPPED(*status)) {
        target->status = WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status);
        target->usage = usage;
        target->running = false;
        target->exited = true;
    }
    return pid;
}

void target_set_traced(Target *target, bool traced)
{
    target->traced = traced;
    /* The command's SIGCHLD may have gone by unheeded. */
    if (!traced && target->running)
        kill(getpid(), SIGCHLD);
}

pid_t target_reap(Target *target, int *status)
{
    return reap(target, -1, status, WNOHANG | __WALL);
}

void target_abandon(Target *target)
{
    int status;
    if (target->running)
        kill(target->pid, SIGKILL);
    while (target->running && reap(target, target->pid, &status, 0) > 0)
        continue;
    target->started = false;
}

static void handle_signal(Target *target, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    int status;
    target->interrupted |= signal_asks_to_stop(number);
    if (!target->running)
        return;
    if (number != SIGCHLD) {
        /* The terminal signals the whole group, so the command has had those already. Its hangup
         * is the exception: that goes to the session's leader alone. */
        bool from_terminal =
            info->ssi_code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid());
        if (!from_terminal && (pid_t)info->ssi_pid != target->pid)
            kill(target->pid, number);
    } else if (!target->traced) {
        reap(target, target->pid, &status, WNOHANG);
    }
}

bool target_wait(Target *target, int64_t timeout)
{
    int64_t left = MAX(target->deadline - system_now(), 0);
    int64_t wait = timeout < 0 ? left : MIN(timeout, left);
    struct pollfd fds[] = {{target->signals, POLLIN, 0}, {target->process_fd, POLLIN, 0}};
    if (!target->exited)
        ppoll(fds, G_N_ELEMENTS(fds),
              &(struct timespec){wait / NS_PER_SECOND, wait % NS_PER_SECOND}, NULL);

    struct signalfd_siginfo info;
    while (fds[0].revents && read(target->signals, &info, sizeof info) > 0)
        handle_signal(target, &info);
    if (system_now() >= target->deadline)
        return false;
    return target->options->command ? target->running : !target->interrupted && !fds[1].revents;
}

void target_join(Target *target)
{
    target->deadline = INT64_MAX;
    while (target->running && !target->held)
        target_wait(target, -1);
}

bool target_has_started(const Target *target)
{
    return target->started;
}

bool target_was_interrupted(const Target *target)
{
    return target->interrupted;
}

pid_t target_pid(const Target *target)
{
    return target->pid;
}

int target_status(const Target *target)
{
    return target->status;
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

bool target_usage(const Target *target, TargetUsage *usage)
{
    const struct rusage *used = &target->usage;
    *usage = (TargetUsage){nanoseconds(used->ru_utime), nanoseconds(used->ru_stime),
                           (uint64_t)(used->ru_nvcsw + used->ru_nivcsw)};
    return target->exited;
}
