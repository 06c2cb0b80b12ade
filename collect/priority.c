#include "collect/priority.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool request(struct sched_attr attr)
{
    attr.size = sizeof attr;
    attr.sched_flags = SCHED_FLAG_RESET_ON_FORK;
    return syscall(SYS_sched_setattr, 0, &attr, 0) == 0;
}

void priority_raise(Priority priority)
{
    /* Since Linux 6.12 anyone may ask for a short slice, which brings a waking thread's turn
     * forward without giving it a larger share. */
    enum {
        SLICE_NS = 100000,
        HIGHEST_NICE = -20
    };
    if (priority == PRIORITY_URGENT &&
        request((struct sched_attr){.sched_policy = SCHED_FIFO, .sched_priority = 1}))
        return;
    if (!request((struct sched_attr){.sched_nice = HIGHEST_NICE, .sched_runtime = SLICE_NS}))
        request((struct sched_attr){.sched_nice = getpriority(PRIO_PROCESS, 0),
                                    .sched_runtime = SLICE_NS});
}
