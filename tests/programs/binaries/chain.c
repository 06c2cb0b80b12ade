/* Spends its time in one chain of calls, chosen by the first letter of its argument. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

static volatile unsigned sink;

static CALLED int has_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec == 0 && used.tv_nsec < 120000000;
}

static INLINED void inner(void)
{
    while (has_time())
        for (unsigned i = 0; i < 200000; i++)
            sink += i;
}

static CALLED void outer(void)
{
    inner();
    sink++;
}

/* Each ends with a call, so its return address lies in the next function. */
static CALLED __attribute__((noreturn)) void last_words(void)
{
    outer();
    _exit(0);
}

static CALLED __attribute__((noreturn)) void give_up(void)
{
    sink++;
    last_words();
}

static CALLED void handler(int number)
{
    outer();
    sink += number;
}

static CALLED void read_clock(void)
{
    struct timespec now;
    while (has_time())
        for (int i = 0; i < 5000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

static CALLED void measure_text(void)
{
    static char text[1 << 16];
    memset(text, 'x', sizeof text - 1);
    while (has_time())
        for (int i = 0; i < 500; i++)
            sink += strlen(text + sink % 2);
}

static CALLED void run_coroutine(void)
{
    static char stack[1 << 16];
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, outer, 0);
    swapcontext(&caller, &coroutine);
}

static void *do_nothing(void *argument)
{
    return argument;
}

static CALLED void start_threads(void)
{
    pthread_t thread;
    while (has_time() && pthread_create(&thread, NULL, do_nothing, NULL) == 0)
        pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    switch (argc > 1 ? argv[1][0] : 0) {
    case 'n':
        give_up();
    case 's':
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
        break;
    case 'c':
        run_coroutine();
        break;
    case 't':
        start_threads();
        break;
    case 'v':
        read_clock();
        break;
    case 'l':
        measure_text();
        break;
    default:
        outer();
    }
    sink++;
    return 0;
}
