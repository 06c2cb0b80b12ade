#include "collect/probe/machine.h"

#ifdef __x86_64__

#include <asm/perf_regs.h>
#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum {
    ERESTARTNOHAND = 514, /* the kernel's own code for "repeat, unless a handler runs" */
};

enum {
    WORD_ABI,
    WORD_SP,
    WORD_PC,
    WORD_STACK_SIZE,
    WORD_STACK,
};

const bool MACHINE_MIXES_PROBES = true;
const unsigned MACHINE_BREAKPOINT_LENGTH = sizeof(long);

void machine_ask(struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP;
    attr->sample_stack_user = sizeof(uint64_t);
}

Place machine_here(const uint64_t *words)
{
    return (Place){words[WORD_PC], words[WORD_SP]};
}

Place machine_caller(const uint64_t *words)
{
    return (Place){words[WORD_STACK], words[WORD_SP] + sizeof(uint64_t)};
}

bool machine_is_stepping(pid_t tid G_GNUC_UNUSED)
{
    return false;
}

void machine_restart_call(pid_t tid)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) != 0 || (int64_t)registers.orig_rax < 0 ||
        (int64_t)registers.rax != -EINTR)
        return;
    registers.rax = (uint64_t)-ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, tid, NULL, &registers);
}

#endif
