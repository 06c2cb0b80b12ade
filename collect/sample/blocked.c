#include "collect/sample/blocked.h"

#include "collect/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum {
    LINE_BYTES = 256,
    FIRST_COPY = 8 << 10,
    LARGEST_COPY = 512 << 10,
    /* Newer than some C libraries, and the same on every architecture. */
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
    /* In 32-bit programs, for x86 and Arm alike. */
    CALL_32_FUTEX = 240,
    CALL_32_FUTEX_TIME64 = 422,
};

typedef struct {
    long number; /* -1 if it is blocked outside a system call, as in a page fault */
    uint64_t arguments[6];
    uint64_t sp, pc;
} SystemCall;

/* This runs for every wait that is looked at, so it makes as few calls as can be. */
static bool read_task_file(pid_t pid, pid_t tid, const char *name, char text[static LINE_BYTES])
{
    snprintf(text, LINE_BYTES, "/proc/%d/task/%d/%s", pid, tid, name);
    g_auto(Fd) fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, LINE_BYTES - 1);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

Queueing queueing_read(pid_t pid, pid_t tid)
{
    char text[LINE_BYTES], *next;
    if (!read_task_file(pid, tid, "schedstat", text) || !(next = strchr(text, ' ')))
        return (Queueing){0};
    int64_t delay = strtoll(next, &next, 10);
    return (Queueing){delay, strtoull(next, NULL, 10)};
}

static bool read_system_call(pid_t pid, pid_t tid, SystemCall *call)
{
    char text[LINE_BYTES];
    if (!read_task_file(pid, tid, "syscall", text) || g_str_has_prefix(text, "running"))
        return false;

    char *next;
    *call = (SystemCall){.number = strtol(text, &next, 10)};
    for (size_t i = 0; call->number >= 0 && i < G_N_ELEMENTS(call->arguments); i++)
        call->arguments[i] = strtoull(next, &next, 16);
    call->sp = strtoull(next, &next, 16);
    call->pc = strtoull(next, &next, 16);
    return call->pc != 0;
}

static bool waits_for_lock(const SystemCall *call, const Space *space)
{
    const Mapping *code = space_find(space, call->pc);
    if (code && code->module->object && object_is_32_bit(code->module->object))
        return call->number == CALL_32_FUTEX || call->number == CALL_32_FUTEX_TIME64;
    switch (call->number) {
    case SYS_futex:
    case CALL_FUTEX_WAITV:
    case CALL_FUTEX_WAIT:
    case SYS_flock:
    case SYS_semop:
    case SYS_semtimedop:
        return true;
    case SYS_fcntl:
        return call->arguments[1] == F_SETLKW || call->arguments[1] == F_OFD_SETLKW;
    default:
        return false;
    }
}

bool blocked_thread_read(BlockedThread *thread, pid_t pid, pid_t tid, Unwinder *unwinder,
                         const Space *space, GByteArray *buffer)
{
    SystemCall call;
    if (!read_system_call(pid, tid, &call))
        return false;
    thread->role = waits_for_lock(&call, space) ? ROLE_LOCK : ROLE_BLOCKED;
    thread->queueing = thread->role == ROLE_LOCK ? (Queueing){0} : queueing_read(pid, tid);

    /* Most stacks are small, and the read stops by itself where the stack's mapping ends. */
    for (size_t size = FIRST_COPY;; size *= 4) {
        system_read_memory(tid, call.sp, size, buffer);
        if (buffer->len == 0)
            return false;
        thread->copied = system_now();
        Cursor cursor = cursor_from_pointers(call.pc, call.sp, buffer->data, buffer->len);
        if (call.number >= 0) /* vfork keeps its return address there */
            cursor_set(&cursor, ARCH.argument, call.arguments[0]);
        thread->walk = unwinder_walk(unwinder, space, cursor);
        if (thread->walk.complete || buffer->len < size || size >= LARGEST_COPY)
            return true;
    }
}
