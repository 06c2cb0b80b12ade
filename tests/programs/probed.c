/* Functions whose page faults are known exactly, reached in every way that confuses a probe.
 * Build it with -O2, so that tail calls are jumps. The first argument names the case. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

volatile long watched;

static inline __attribute__((always_inline)) void fault(int pages)
{
    size_t page = (size_t)getpagesize(), size = page * (size_t)pages;
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
    munmap((void *)memory, size);
    NO_TAIL_CALL();
}

PROBED void touch(int pages)
{
    fault(pages);
}

#ifndef LIBRARY

PROBED void tick(void)
{
    watched = 1;
}

/* Half of its faults are on one CPU and half on the next. */
PROBED void migrate(const cpu_set_t *allowed)
{
    fault(50);
    int cpu = sched_getcpu();
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, allowed));
    cpu_set_t next;
    CPU_ZERO(&next);
    CPU_SET(cpu, &next);
    sched_setaffinity(0, sizeof next, &next);
    fault(50);
}

PROBED void recurse(int depth)
{
    watched = 1;
    if (depth > 1)
        recurse(depth - 1);
    NO_TAIL_CALL();
}

PROBED void write_twice(void)
{
    watched = 1;
    watched = 2;
}

PROBED void tail(void)
{
    watched = 1;
    write_twice();
}

PROBED void tail_by_pointer(void (*function)(void))
{
    watched = 1;
    function();
}

PROBED void pong(int left);

PROBED void ping(int left)
{
    watched = 1;
    pong(left);
}

PROBED void pong(int left)
{
    if (left > 1)
        ping(left - 1);
}

/* Its loop begins at its first instruction. */
PROBED void spin_down(volatile int *left)
{
    do
        watched = 1;
    while (--*left);
}

static jmp_buf escape;

PROBED void leap(int really)
{
    watched = 1;
    if (really)
        longjmp(escape, 1);
    NO_TAIL_CALL();
}

PROBED void land(int really)
{
    if (!setjmp(escape))
        leap(really);
    watched = 1;
}

PROBED void leave(void)
{
    exit(7);
}

static ucontext_t contexts[2];

PROBED void yield(int from)
{
    watched = 1;
    swapcontext(&contexts[from], &contexts[!from]);
    NO_TAIL_CALL();
}

static void coroutine(void)
{
    for (;;)
        yield(1);
}

static long count;

static void *touch_often(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (long i = 0; i < count; i++)
        touch(100);
    return unused;
}

static void *tick_often(void *unused)
{
    for (long i = 0; i < count; i++)
        tick();
    return unused;
}

static void run_threads(int number, void *(*work)(void *))
{
    pthread_t threads[256];
    for (int i = 0; i < number; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            exit(1);
    for (int i = 0; i < number; i++)
        pthread_join(threads[i], NULL);
}

static void case_threads(void)
{
    run_threads(3, touch_often);
}

static void case_crowd(void)
{
    run_threads(100, tick_often);
}

static void case_ticks(void)
{
    tick_often(NULL);
}

/* Makes 1000 calls, then the file "warm", and the rest of its calls once that is removed. */
static void case_flood(void)
{
    for (int i = 0; i < 1000; i++)
        tick();
    /* Any signal stops it for rec, which then has seen those calls. */
    raise(SIGWINCH);
    fclose(fopen("warm", "w"));
    while (access("warm", F_OK) == 0)
        usleep(1000);
    tick_often(NULL);
}

static void case_migrate(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (long i = 0; i < count; i++)
        migrate(&allowed);
}

static void case_shapes(void)
{
    for (long i = 0; i < count; i++) {
        recurse(10);
        tail();
        tail_by_pointer(write_twice);
        ping(5);
        spin_down(&(volatile int){4});
        land(i % 2);
    }
}

static void case_tails(void)
{
    for (long i = 0; i < count; i++)
        tail();
}

static void case_coroutines(void)
{
    static char stack[1 << 16];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&contexts[1], coroutine, 0);
    for (long i = 0; i < count; i++)
        yield(0);
}

static void case_family(void)
{
    int status;
    tick_often(NULL);
    if (fork() == 0) {
        tick_often(NULL);
        execl("/proc/self/exe", "probed", "ticks", "1", NULL);
    }
    if (wait(&status) < 0 || status != 0)
        exit(1);
}

static void load_plugin(void)
{
    void *library = dlopen("./libtouch.so", RTLD_NOW);
    void (*function)(int) = (void (*)(int))dlsym(library, "touch");
    function(100);
    dlclose(library);
    /* The next copy then lies somewhere else. */
    (void)mmap((void *)((size_t)function & -(size_t)getpagesize()), 1, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void case_plugin(void)
{
    for (long i = 0; i < count; i++)
        load_plugin();
}

static void *load_often(void *unused)
{
    for (int i = 0; i < 5; i++) {
        usleep(5000);
        load_plugin();
    }
    return unused;
}

/* One thread calls while another loads a library. */
static void case_busy_plugin(void)
{
    pthread_t loader;
    if (pthread_create(&loader, NULL, load_often, NULL) != 0)
        exit(1);
    tick_often(NULL);
    pthread_join(loader, NULL);
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* Signals its parent until it is killed, or for ten seconds. */
static pid_t start_pest(int ignored, int then)
{
    pid_t parent = getpid(), pest = fork();
    if (pest != 0)
        return pest;
    for (int i = 0; i < 1000; i++) {
        usleep(10 * 1000);
        if (kill(parent, i < 5 ? ignored : then) != 0)
            break;
    }
    _exit(0);
}

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Fails if signals that it ignores interrupt a wait, shorten it, or keep it from timing out. */
static void case_undisturbed(void)
{
    tick();
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    int epoll = epoll_create1(0);
    pid_t pest = start_pest(SIGWINCH, SIGCHLD);
    long start = milliseconds();
    if (epoll_wait(epoll, &event, 1, 300) != 0 || milliseconds() - start < 300)
        exit(3);
    if (sigtimedwait(&none, NULL, &(struct timespec){0, 300000000}) != -1 || errno != EAGAIN ||
        milliseconds() - start < 600)
        exit(4);
    if (waitpid(pest, NULL, WNOHANG) != 0)
        exit(5);
    kill(pest, SIGKILL);

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
    pest = start_pest(SIGWINCH, SIGUSR1);
    bool interrupted = epoll_wait(epoll, &event, 1, 20000) == -1 && errno == EINTR;
    kill(pest, SIGKILL);
    exit(interrupted ? 0 : 6);
}

/* Calls until the file "stop" exists. */
static void case_endless(void)
{
    printf("%d\n", getpid());
    fclose(stdout);
    while (access("stop", F_OK) != 0)
        case_tails();
    fclose(fopen("stopped", "w"));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"threads", case_threads}, {"busy-plugin", case_busy_plugin},
        {"flood", case_flood},     {"crowd", case_crowd},
        {"ticks", case_ticks},     {"migrate", case_migrate},
        {"shapes", case_shapes},   {"tails", case_tails},
        {"leave", leave},          {"coroutines", case_coroutines},
        {"family", case_family},   {"plugin", case_plugin},
        {"endless", case_endless}, {"undisturbed", case_undisturbed},
    };
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}

#endif
