/* Runs a known number of instructions: known CASE TURNS, where a turn is two instructions.
 *
 *   loop     TURNS turns
 *   shares   three times as many turns under heavy as under light, 4 * TURNS in all
 *   calls    50 calls of measured, of TURNS turns each
 *   frames   about TURNS turns in each kind of frame that is hard to unwind */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static volatile long handler_turns;

/* A leaf without a frame: on aarch64 only the link register tells its caller. */
KEPT void spin(long turns)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0\njg 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: subs %0, %0, #1\nb.gt 1b" : "+r"(turns) : : "cc");
#endif
}

#define SPINNER(name, times)   \
    KEPT void name(long turns) \
    {                          \
        spin((times)*turns);   \
        NO_TAIL_CALL();        \
    }

SPINNER(heavy, 3)
SPINNER(light, 1)
SPINNER(measured, 1)

KEPT void handler(int number)
{
    spin(handler_turns + number);
    NO_TAIL_CALL();
}

KEPT void in_signal(long turns)
{
    handler_turns = turns;
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

KEPT void in_vdso(long turns)
{
    struct timespec now;
    for (long i = 0; i < turns / 40; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT void in_alloca(long turns)
{
    char *room = alloca((size_t)turns % 64 + 64);
    spin(turns);
    __asm__ volatile("" : : "r"(room) : "memory");
}

/* Most of its time is in prologues and epilogues, where a return address is signed and checked. */
KEPT void in_short_calls(long turns)
{
    for (long i = 0; i < turns / 8; i++)
        light(1);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long turns = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "loop") == 0) {
        spin(turns);
    } else if (strcmp(argv[1], "shares") == 0) {
        heavy(turns);
        light(turns);
    } else if (strcmp(argv[1], "calls") == 0) {
        for (int i = 0; i < 50; i++)
            measured(turns);
    } else {
        in_signal(turns);
        in_vdso(turns);
        in_alloca(turns);
        in_short_calls(turns);
    }
    return 0;
}
