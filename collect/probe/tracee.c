#include "collect/probe/tracee.h"

#include "collect/probe/machine.h"
#include "collect/system.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* `key` begins a line of /proc/TID/status. */
static uint64_t status_number(const char *status, const char *key, unsigned base)
{
    const char *line = status ? strstr(status, key) : NULL;
    return line ? g_ascii_strtoull(line + strlen(key), NULL, base) : 0;
}

bool tracee_seize(pid_t tid, GError **error)
{
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    if (ptrace(PTRACE_SEIZE, tid, NULL, options) == 0)
        return true;
    int cause = errno;
    g_autofree char *status = system_read("/proc/%d/status", tid);
    return (pid_t)status_number(status, "\nTracerPid:", 10) == gettid() ||
           error_fail(error,
                      "cannot trace thread %d, as probes must: %s; it may be under a debugger or "
                      "another user's, or kernel.yama.ptrace_scope may forbid it",
                      tid, g_strerror(cause));
}

static bool is_from_probe(pid_t tid, int signal)
{
    siginfo_t info;
    return signal == SIGSTOP && ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 &&
           info.si_code == POLL_IN;
}

static bool is_ignored(pid_t tid, int signal)
{
    const uint64_t by_default = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    g_autofree char *status = system_read("/proc/%d/status", tid);
    uint64_t ignored = status_number(status, "\nSigIgn:", 16) |
                       (by_default & ~status_number(status, "\nSigCgt:", 16));
    return ignored & SIGNAL_BIT(signal);
}

/* Returns the signal that the thread is to get, or 0. */
static int take_signal(pid_t tid, int signal, Retry *retry)
{
    if (signal == SYSTEM_CALL_STOP) {
        retry_at_system_call(retry, tid);
        return 0;
    }
    if (is_from_probe(tid, signal))
        return 0;
    if (is_ignored(tid, signal))
        retry_after_signal(retry, tid);
    else
        *retry = (Retry){0};
    return signal;
}

void tracee_resume(pid_t tid, int status, Retry *retry)
{
    int event = status >> 16;
    if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
        /* Job control has stopped it, and only SIGCONT may end that. */
        *retry = (Retry){0};
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        return;
    }
    long signal = event ? 0 : take_signal(tid, WSTOPSIG(status), retry);
    if (machine_is_stepping(tid))
        ptrace(PTRACE_SINGLESTEP, tid, NULL, signal);
    else
        ptrace(retry->deadline ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, signal);
}

bool tracee_has_execed(int status)
{
    return status >> 16 == PTRACE_EVENT_EXEC;
}

pid_t tracee_process(pid_t tid)
{
    g_autofree char *status = system_read("/proc/%d/status", tid);
    return (pid_t)status_number(status, "\nTgid:", 10);
}

bool tracee_is_dying(pid_t tid)
{
    enum {
        PF_EXITING = 4,
        FLAGS_FIELD = 7, /* counted from the end of the name */
    };
    g_autofree char *stat = system_read("/proc/%d/stat", tid);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int i = 0; field && i < FLAGS_FIELD; i++)
        field = strchr(field + 1, ' ');
    return !field || g_ascii_strtoull(field, NULL, 10) & PF_EXITING;
}

bool tracee_will_stop(pid_t tid)
{
    g_autofree char *status = system_read("/proc/%d/status", tid);
    return status_number(status, "\nSigPnd:", 16) & SIGNAL_BIT(SIGSTOP);
}
