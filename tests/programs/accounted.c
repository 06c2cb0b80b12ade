/* Accounts for a function and a range of it in two intervals, and for the calls of another. */
#include "collect/recana.h"
#include "tests/workloads/timing.h"

#define LABEL(name) __asm__ volatile(".globl " #name "\n" #name ":" ::: "memory")

PROFILED void tick(void)
{
    KEEP_FRAME();
}

PROFILED void step(double seconds, Times *range)
{
    SPIN(seconds);
    LABEL(from);
    TIMED(*range, SPIN(seconds));
    LABEL(to);
}

int main(void)
{
    FILE *times = fopen("times.acct", "w"), *calls = fopen("calls.acct", "w");
    if (!times || !calls)
        err(1, "cannot write");
    fputs("X CPU Interval Name\n", times);
    for (int interval = 1; interval <= 2; interval++) {
        Times whole = {0}, range = {0};
        TIMED(whole, step(0.1 * interval, &range));
        recana_mark("stepped");
        fprintf(times, "X %.6f %d step\n", whole.cpu, interval);
        fprintf(times, "X %.6f %d from..to\n", range.cpu, interval);
    }
    for (int i = 0; i < 25; i++)
        tick();
    fputs("X Calls Name\nX 25 tick\n", calls);
    return fclose(times) != 0 || fclose(calls) != 0;
}
