#include "collect/probe/retry.h"

#include "collect/probe/machine.h"
#include "collect/system.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
    ERESTARTNOHAND = 514, /* the kernel's own code for "repeat, unless a handler runs" */
};

typedef struct {
    int number, argument;
    bool in_milliseconds; /* or else the argument points to a timespec */
    int result;
} Timeout;

static const Timeout TIMEOUTS[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, 3, true, 0},
#endif
    {SYS_epoll_pwait, 3, true, 0},       {SYS_epoll_pwait2, 3, false, 0},
    {SYS_io_getevents, 4, false, 0},     {SYS_rt_sigtimedwait, 2, false, -EAGAIN},
    {SYS_semtimedop, 3, false, -EAGAIN},
};

/* In nanoseconds; negative if the call waits without limit. */
static int64_t timeout_length(const Timeout *timeout, const SystemCall *call, pid_t tid)
{
    uint64_t argument = call->arguments[timeout->argument];
    if (timeout->in_milliseconds)
        return (int64_t)(int)argument * NS_PER_MS;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    system_read_memory(tid, argument, sizeof(struct timespec), bytes);
    const struct timespec *time = (const struct timespec *)bytes->data;
    if (bytes->len < sizeof *time || (uint64_t)time->tv_sec > INT32_MAX)
        return -1;
    return time->tv_sec * NS_PER_SECOND + (uint32_t)time->tv_nsec;
}

void retry_after_signal(Retry *retry, pid_t tid)
{
    SystemCall call;
    if (!machine_system_call(tid, &call) || call.result != -EINTR)
        return;
    machine_set_result(tid, -ERESTARTNOHAND);
    retry->state = RETRY_DUE;
    for (size_t i = 0; !retry->deadline && i < G_N_ELEMENTS(TIMEOUTS); i++) {
        const Timeout *timeout = &TIMEOUTS[i];
        int64_t length = timeout->number == call.number ? timeout_length(timeout, &call, tid) : -1;
        if (length >= 0)
            *retry = (Retry){.deadline = system_now() + length, .result = timeout->result};
    }
}

void retry_at_system_call(Retry *retry, pid_t tid)
{
    SystemCall call;
    if (!retry->deadline || !machine_system_call(tid, &call))
        return;
    if (call.result == -ENOSYS && retry->state == RETRY_DUE) {
        retry->state = RETRY_WAITING;
    } else if (call.result == -EINTR && system_now() < retry->deadline) {
        retry->state = RETRY_INTERRUPTED;
    } else {
        if (call.result == -EINTR)
            machine_set_result(tid, retry->result);
        *retry = (Retry){0};
    }
}

void retry_poll(const Retry *retry, pid_t tid, int64_t now)
{
    if (retry->state == RETRY_WAITING && now >= retry->deadline)
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}
