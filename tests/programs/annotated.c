/* A hot loop with an inlined call, for the reports that show code. */
#include <stdlib.h>

static long table[4096];

static inline __attribute__((always_inline)) long square(long x)
{
    return x * x + (x >> 3);
}

__attribute__((noinline)) long work(long rounds)
{
    long sum = 0;
    for (long i = 0; i < rounds; i++) {
        sum += square(i);
        table[sum & 4095]++;
    }
    return sum + table[rounds & 4095];
}

int main(int count, char **arguments)
{
    return count < 2 || work(strtol(arguments[1], NULL, 10)) == 3;
}
