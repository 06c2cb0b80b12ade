/* Four equal loops between five labels, for `ana --ranges fence_0,...,fence_4 --expect-even`.
 *
 * A sample that carries the right PC falls between the labels, and in each range equally often. The
 * phases do the same in threads, after fork and after exec, where sampling must stay as steady. */
#include "tests/workloads/timing.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define THREADS 3
#define TURNS 2000003 /* of a loop: a few milliseconds */
#define PAGES 503     /* that a loop touches in the phase that faults */

/* A turn squares `state`, stores it at `place` and moves that on by `stride`. */
#if defined(__x86_64__)
#define LOOP                       \
    "mov %[turns], %[left]\n"      \
    "1: imul %[state], %[state]\n" \
    "mov %[state], (%[place])\n"   \
    "add %[stride], %[place]\n"    \
    "dec %[left]\n"                \
    "jnz 1b\n"
#elif defined(__aarch64__)
#define LOOP                                \
    "mov %[left], %[turns]\n"               \
    "1: mul %[state], %[state], %[state]\n" \
    "str %[state], [%[place]]\n"            \
    "add %[place], %[place], %[stride]\n"   \
    "subs %[left], %[left], #1\n"           \
    "b.ne 1b\n"
#endif

/* The same alignment gives each loop the same speed. */
#define LABEL(number) ".p2align 6\n.globl fence_" #number "\nfence_" #number ":\n"

static PROFILED void fence(char *place, size_t stride, size_t turns)
{
    size_t left, state = 3;
    __asm__ volatile(LABEL(0) LOOP LABEL(1) LOOP LABEL(2) LOOP LABEL(3) LOOP LABEL(4)
                     : [left] "=&r"(left), [state] "+&r"(state), [place] "+&r"(place)
                     : [stride] "r"(stride), [turns] "r"(turns)
                     : "memory", "cc");
}

#define DEFINE_SPINNER(name)                  \
    static PROFILED void name(double seconds) \
    {                                         \
        size_t word;                          \
        FOR_CPU_SECONDS(seconds)              \
            fence((char *)&word, 0, TURNS);   \
    }

DEFINE_SPINNER(in_main)
DEFINE_SPINNER(in_thread)
DEFINE_SPINNER(after_fork)
DEFINE_SPINNER(after_exec)

static void main_phase(const Run *run)
{
    ACCOUNTED(run, in_main, run->seconds);
}

typedef struct {
    pthread_t thread;
    double seconds;
    Times times;
} Worker;

static void *worker_main(void *data)
{
    Worker *worker = data;
    TIMED(worker->times, in_thread(worker->seconds));
    return NULL;
}

static void threads_phase(const Run *run)
{
    Worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){.seconds = run->seconds / THREADS};
        if (pthread_create(&workers[i].thread, NULL, worker_main, &workers[i]) != 0)
            errx(1, "cannot start a thread");
    }
    Times sum = {0};
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        times_add(&sum, workers[i].times);
    }
    account(run, "in_thread", sum);
}

/* In a child, whose output is a pipe to its parent. */
static int report(void (*spinner)(double), double seconds)
{
    Times times = {0};
    TIMED(times, spinner(seconds));
    return write(STDOUT_FILENO, &times, sizeof times) != sizeof times;
}

static void run_child(const Run *run, const char *function, bool execs)
{
    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        err(1, "cannot start a child");
    if (child == 0) {
        char seconds[32];
        snprintf(seconds, sizeof seconds, "%g", run->seconds);
        dup2(ends[1], STDOUT_FILENO);
        _exit(execs ? execl("/proc/self/exe", "fence", "--child", seconds, NULL)
                    : report(after_fork, run->seconds));
    }
    close(ends[1]);
    Times times;
    if (read(ends[0], &times, sizeof times) != sizeof times)
        errx(1, "the child for %s failed", function);
    close(ends[0]);
    waitpid(child, NULL, 0);
    account(run, function, times);
}

static void fork_phase(const Run *run)
{
    run_child(run, "after_fork", false);
}

static void exec_phase(const Run *run)
{
    run_child(run, "after_exec", true);
}

static PROFILED void with_faults(double seconds)
{
    size_t page = (size_t)getpagesize(), size = page * PAGES * 4;
    double end = CPU_NOW() + seconds;
    do {
        char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            err(1, "cannot map memory");
        madvise(memory, size, MADV_NOHUGEPAGE);
        fence(memory, page, PAGES);
        munmap(memory, size);
    } while (CPU_NOW() < end);
}

static void faults_phase(const Run *run)
{
    ACCOUNTED(run, with_faults, run->seconds);
}

static const Phase phases[] = {
    {"main", main_phase, "the loops in the first thread"},
    {"threads", threads_phase, "in three threads"},
    {"fork", fork_phase, "in a child"},
    {"exec", exec_phase, "in a child, after exec"},
    {"faults", faults_phase, "with a page fault in each turn, and so mostly in the kernel"},
    {0},
};

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--child") == 0)
        return report(after_exec, parse_seconds(argv[2]));
    return workload_main(&(Workload){"fence", phases, .knows_sync = false}, argc, argv);
}
