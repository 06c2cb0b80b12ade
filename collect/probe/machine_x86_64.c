#include "collect/probe/machine.h"

#ifdef __x86_64__

#include <asm/perf_regs.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>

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

bool machine_system_call(pid_t tid, SystemCall *call)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return false;
    *call =
        (SystemCall){(int64_t)r.orig_rax, (int64_t)r.rax, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
    return call->number >= 0;
}

void machine_set_result(pid_t tid, int64_t result)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), result);
}

#endif
