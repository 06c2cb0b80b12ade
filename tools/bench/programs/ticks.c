/* Usage: ticks HZ COMMAND [ARG...]
 * Runs a command under timer interrupts that nobody reads: the least that any sampler costs. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long open_timer(long hertz, int exclude_kernel)
{
    struct perf_event_attr timer = {
        .size = sizeof timer,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = 1000000000 / hertz,
        .inherit = 1,
        .exclude_kernel = exclude_kernel,
    };
    return syscall(SYS_perf_event_open, &timer, 0, -1, -1, 0);
}

int main(int argc, char **argv)
{
    long hertz = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    if (hertz <= 0)
        errx(2, "usage: ticks HZ COMMAND [ARG...]");
    /* The command inherits the descriptor, which keeps the timer running. */
    if (open_timer(hertz, 0) < 0 && open_timer(hertz, 1) < 0)
        err(1, "perf_event_open");
    execvp(argv[2], argv + 2);
    err(127, "%s", argv[2]);
}
