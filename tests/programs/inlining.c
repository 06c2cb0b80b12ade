/* Spends its time on one line of a function that is inlined into another. */
#include <time.h>

#ifndef WORKER
#define WORKER worker
#endif

static inline __attribute__((always_inline)) void kernel(void)
{
    for (volatile int i = 0; i < 1000000; i++) { /* the hot line */
    }
}

__attribute__((noinline)) void WORKER(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        kernel();
}

int main(void)
{
    WORKER();
    return 0;
}
