#include "collect/probe/machine.h"

#ifdef __aarch64__

#include "collect/arch/arch.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

enum {
    PSTATE_SINGLE_STEP = 1 << 21,
};

enum {
    WORD_ABI,
    WORD_LR,
    WORD_SP,
    WORD_PC,
};

/* The kernel single-steps over both kinds of probe, and cannot do the two at once. */
const bool MACHINE_MIXES_PROBES = false;
const unsigned MACHINE_BREAKPOINT_LENGTH = 4;

void machine_ask(struct perf_event_attr *attr)
{
    attr->sample_type |= PERF_SAMPLE_REGS_USER;
    attr->sample_regs_user = UINT64_C(1) << PERF_REG_ARM64_LR | UINT64_C(1) << PERF_REG_ARM64_SP |
                             UINT64_C(1) << PERF_REG_ARM64_PC;
}

Place machine_here(const uint64_t *words)
{
    return (Place){words[WORD_PC], words[WORD_SP]};
}

Place machine_caller(const uint64_t *words)
{
    return (Place){arch_plain_address(words[WORD_LR]), words[WORD_SP]};
}

bool machine_is_stepping(pid_t tid)
{
    struct user_regs_struct registers;
    struct iovec buffer = {&registers, sizeof registers};
    return ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &buffer) == 0 &&
           registers.pstate & PSTATE_SINGLE_STEP;
}

/* The result overwrites a call's first argument, and a tracer cannot get it back. */
bool machine_system_call(pid_t tid G_GNUC_UNUSED, SystemCall *call G_GNUC_UNUSED)
{
    return false;
}

void machine_set_result(pid_t tid G_GNUC_UNUSED, int64_t result G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

#endif
