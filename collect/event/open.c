/* perf_event_open, and what its refusals mean. */
#include "collect/event.h"
#include "collect/system.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A call of perf_event_open, for explaining it afterwards. */
typedef struct {
    const Event *event;
    const struct perf_event_attr *attr;
    pid_t pid;
    int group;
} Request;

static int open_raw(struct perf_event_attr *attr, pid_t pid, int cpu, int group)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

/* The kernel checks permission before it looks for the event, and finding none costs nothing. */
static bool is_permitted(bool kernel_mode, pid_t pid)
{
    struct perf_event_attr none = {
        .type = PERF_TYPE_SOFTWARE, .config = UINT32_MAX, .exclude_kernel = !kernel_mode};
    return open_raw(&none, pid, -1, -1) < 0 && errno == ENOENT;
}

bool event_kernel_is_visible(void)
{
    return is_permitted(true, 0);
}

static int paranoid_level(void)
{
    g_autofree char *text = system_read("/proc/sys/kernel/perf_event_paranoid");
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 2;
}

static char *too_paranoid(const char *what, int needed)
{
    return g_strdup_printf(
        "no permission to %s while kernel.perf_event_paranoid is %d; run as "
        "root or with CAP_PERFMON, or set `sysctl kernel.perf_event_paranoid=%d`",
        what, paranoid_level(), needed);
}

static char *explain_denial(const Request *request, int code)
{
    int level = paranoid_level();
    if (!is_permitted(false, 0)) {
        if (code == EACCES && level > 2)
            return too_paranoid("use perf events", 2);
        if (prctl(PR_GET_SECCOMP) > 0)
            return g_strdup(
                "a seccomp filter forbids perf_event_open, as containers do by default; "
                "start the container with `--cap-add PERFMON`, or allow that call");
        return g_strdup(code == ENOSYS
                            ? "this kernel was built without CONFIG_PERF_EVENTS"
                            : "a security module forbids perf events; see its audit log");
    }
    if (request->pid == -1 && level > 0)
        return too_paranoid("watch whole CPUs", 0);
    if (!request->attr->exclude_kernel && !event_kernel_is_visible())
        return too_paranoid("count in kernel mode", 1);
    if (request->attr->type == PERF_TYPE_TRACEPOINT && level > -1)
        return too_paranoid("use this tracepoint", -1);
    if (request->pid > 0)
        return g_strdup_printf("no permission to watch process %d, which is another user's or is "
                               "privileged; run as root",
                               request->pid);
    return g_strdup("no permission; run as root");
}

static bool has_pmu(void)
{
    struct perf_event_attr cycles = {
        .type = PERF_TYPE_HARDWARE, .disabled = 1, .exclude_kernel = 1};
    int fd = open_raw(&cycles, 0, -1, -1);
    return fd >= 0 && close(fd) == 0;
}

static const char *explain_invalid(const Request *request)
{
    const struct perf_event_attr *attr = request->attr;
    bool on_core = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
                   attr->type == PERF_TYPE_RAW;
    if (on_core && !has_pmu())
        return "this machine has no PMU (hardware counters), as is usual in a virtual machine; "
               "have the hypervisor expose one, or use a software event such as task-clock";
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return attr->bp_type == HW_BREAKPOINT_R
                   ? "this processor cannot watch reads alone; use :rw"
                   : "a breakpoint watches 1, 2, 4 or 8 bytes, aligned to that length";
    if (request->event->cpus && request->pid != -1)
        return "its PMU is shared by several CPUs and cannot follow a process; use --count -a";
    if (attr->type >= PERF_TYPE_MAX && attr->sample_period)
        return "its PMU does not sample this; try --count";
    if (attr->type >= PERF_TYPE_MAX && attr->exclude_kernel)
        return "its PMU cannot leave out kernel mode; run as root, without :u";
    if (attr->precise_ip)
        return "this PMU cannot sample it so precisely; use fewer p modifiers";
    if (on_core && request->group >= 0)
        return "the PMU lacks it, or cannot count the whole group at once; split the group";
    return "this kernel or processor does not support it; rec --list-events shows what it does";
}

static char *explain(const Request *request, int code)
{
    struct rlimit files;
    switch (code) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return explain_denial(request, code);
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
        return g_strdup(explain_invalid(request));
    case EMFILE:
        getrlimit(RLIMIT_NOFILE, &files);
        return g_strdup_printf(
            "the limit of %ju open files is reached; raise it with `ulimit -Hn`, "
            "or ask for fewer events",
            (uintmax_t)files.rlim_cur);
    case ENOSPC:
        return g_strdup("no breakpoint slot is free; most processors have four, which mem: events, "
                        "an ordinary user's probes and debuggers share");
    case EBUSY:
        return g_strdup("another program has the PMU to itself; wait for it to end");
    case ESRCH:
        return g_strdup_printf("there is no process %d", request->pid);
    default:
        return g_strdup(g_strerror(code));
    }
}

int event_open(const Event *event, struct perf_event_attr *attr, pid_t pid, int cpu, int group,
               GError **error)
{
    int fd = open_raw(attr, pid, cpu, group);
    if (fd < 0 && errno == EACCES && !attr->exclude_kernel && !event->levels_given &&
        !event->kernel_only) {
        attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
        fd = open_raw(attr, pid, cpu, group);
    }
    if (fd < 0 && error) {
        int code = errno;
        char *reason = explain(&(Request){event, attr, pid, group}, code);
        g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED, "cannot open event %s: %s",
                    event->name, reason);
        g_free(reason);
        errno = code;
    }
    return fd;
}

bool event_task_has_ended(GError **error)
{
    if (errno != ESRCH)
        return false;
    g_clear_error(error);
    return true;
}

bool event_can_wait(const Event *event)
{
    uint32_t type = event->attr.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT;
}

bool event_list_check_countable(const GPtrArray *events, GError **error)
{
    for (guint i = 0; i < events->len; i++) {
        const Event *event = events->pdata[i],
                    *next = i + 1 < events->len ? events->pdata[i + 1] : NULL;
        /* A group's modifier is meant for its other members. */
        bool grouped = event->follows_leader || (next && next->follows_leader);
        if (event->role == ROLE_CLOCK && !grouped &&
            (event->attr.exclude_user || event->attr.exclude_kernel))
            return error_usage(
                error,
                "event %s: a clock that is counted runs in user and kernel mode alike; "
                "leave out the u or k, or sample it",
                event->name);
    }
    return true;
}

GArray *event_cpus(const Event *event)
{
    return event->cpus ? system_parse_cpus(event->cpus) : system_cpus();
}

bool event_try(const Event *event, GError **error)
{
    struct perf_event_attr attr = event->attr;
    attr.disabled = 1;
    attr.sample_period = 0;
    int fd = event->cpus ? event_open(event, &attr, -1, (int)g_ascii_strtoll(event->cpus, NULL, 10),
                                      -1, error)
                         : event_open(event, &attr, 0, -1, -1, error);
    return fd >= 0 && close(fd) == 0;
}
