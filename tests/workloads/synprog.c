/* A single-threaded program that times its own functions, each a different way of spending time. */
#include "format/embed.h"
#include "tests/workloads/timing.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

/* The library travels inside the program, which therefore runs wherever it is copied. */
EMBED_FILE(plugin_image, PLUGIN_PATH);

static PROFILED void integer_work(double seconds)
{
    SPIN(seconds);
}

static void integer_phase(const Run *run)
{
    ACCOUNTED(run, integer_work, run->seconds);
}

static PROFILED void floating_work(double seconds)
{
    volatile double x = 0.4;
    FOR_CPU_SECONDS(seconds) {
        for (int i = 0; i < 30000; i++)
            x = 3.9 * x * (1 - x);
    }
}

static void floating_phase(const Run *run)
{
    ACCOUNTED(run, floating_work, run->seconds);
}

/* Works at every level, so each level's samples hold the function a different number of times. */
static PROFILED void shallow_recursion(int depth, double seconds_per_level)
{
    SPIN(seconds_per_level);
    if (depth > 1)
        shallow_recursion(depth - 1, seconds_per_level);
    KEEP_FRAME();
}

static void shallow_phase(const Run *run)
{
    ACCOUNTED(run, shallow_recursion, 10, run->seconds / 10);
}

static PROFILED void deep_recursion(int depth, double seconds)
{
    if (depth > 1)
        deep_recursion(depth - 1, seconds);
    else
        SPIN(seconds);
    KEEP_FRAME();
}

/* Only a stack that is unwound through all 500 frames gives this function its time. */
static PROFILED void above_deep_recursion(const Run *run)
{
    ACCOUNTED(run, deep_recursion, 500, run->seconds);
}

static void deep_phase(const Run *run)
{
    ACCOUNTED(run, above_deep_recursion, run);
}

static PROFILED void shared_callee(double seconds)
{
    SPIN(seconds);
}

/* A profiler that shares a callee's time out by the number of calls gets these two backwards. */
static PROFILED void light_caller(double seconds, Times *callee)
{
    for (int i = 0; i < 10; i++)
        TIMED(*callee, shared_callee(seconds / 10));
}

static PROFILED void heavy_caller(double seconds, Times *callee)
{
    TIMED(*callee, shared_callee(seconds));
}

static void callers_phase(const Run *run)
{
    Times callee = {0};
    ACCOUNTED(run, light_caller, run->seconds / 4, &callee);
    ACCOUNTED(run, heavy_caller, run->seconds * 3 / 4, &callee);
    account(run, "shared_callee", callee);
}

typedef struct {
    Times times;
    const void *returns_to;
} TailCall;

static PROFILED void tail_callee(double seconds, TailCall *call)
{
    call->returns_to = __builtin_return_address(0);
    TIMED(call->times, SPIN(seconds));
}

static PROFILED void tail_caller(double seconds, TailCall *caller, TailCall *callee)
{
    caller->returns_to = __builtin_return_address(0);
    TIMED(caller->times, SPIN(seconds));
    tail_callee(seconds, callee);
}

static PROFILED void above_tail_call(const Run *run)
{
    TailCall caller = {0}, callee = {0};
    tail_caller(run->seconds / 2, &caller, &callee);
    /* Where the compiler did not make the call a jump, the caller stays on the stack. */
    if (callee.returns_to != caller.returns_to)
        times_add(&caller.times, callee.times);
    account(run, "tail_caller", caller.times);
    account(run, "tail_callee", callee.times);
}

static void tail_phase(const Run *run)
{
    ACCOUNTED(run, above_tail_call, run);
}

static inline __attribute__((always_inline)) void inlined_work(double seconds)
{
    SPIN(seconds);
}

static PROFILED void inlining_host(const Run *run)
{
    SPIN(run->seconds / 3);
    ACCOUNTED(run, inlined_work, run->seconds * 2 / 3);
}

static void inlined_phase(const Run *run)
{
    ACCOUNTED(run, inlining_host, run);
}

static PROFILED __attribute__((cold)) void rarely_called(void)
{
    KEEP_FRAME();
}

/* When it optimises, gcc moves the second half to outlined_work.cold. */
static PROFILED void outlined_work(double seconds, bool rare)
{
    SPIN(seconds / 2);
    if (rare) {
        rarely_called();
        SPIN(seconds / 2);
    }
}

static void outlined_phase(const Run *run)
{
    ACCOUNTED(run, outlined_work, run->seconds, true);
}

static PROFILED void library_user(const Run *run, const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*plugin_work)(double) = library ? (void (*)(double))dlsym(library, "plugin_work") : NULL;
    if (!plugin_work)
        errx(1, "%s", dlerror());
    ACCOUNTED(run, plugin_work, run->seconds);
    dlclose(library);
}

/* The descriptor stays open: it is an ordinary user's only way to the file from outside. */
static void library_phase(const Run *run)
{
    ssize_t size = plugin_image_end - plugin_image;
    int file = memfd_create("plugin.so", MFD_CLOEXEC);
    if (file < 0 || write(file, plugin_image, size) != size)
        err(1, "cannot unpack the library");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    ACCOUNTED(run, library_user, run, path);
}

typedef struct {
    double seconds;
    Times times;
} SignalWork;

static PROFILED void signal_handler(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    SignalWork *work = info->si_value.sival_ptr;
    TIMED(work->times, SPIN(work->seconds));
}

static PROFILED void signal_sender(SignalWork *work)
{
    sigqueue(getpid(), SIGUSR1, (union sigval){.sival_ptr = work});
    KEEP_FRAME();
}

static void signal_phase(const Run *run)
{
    SignalWork work = {.seconds = run->seconds};
    struct sigaction action = {.sa_sigaction = signal_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    ACCOUNTED(run, signal_sender, &work);
    account(run, "signal_handler", work.times);
}

/* Spends most of its time in the kernel, in calls much shorter than a sample's period. */
static PROFILED void system_work(double seconds)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    FOR_CPU_SECONDS(seconds) {
        char page[4096];
        for (int i = 0; i < 200; i++) {
            if (read(zeros, page, sizeof page) < 0)
                err(1, "cannot read /dev/zero");
        }
    }
    close(zeros);
}

static void system_phase(const Run *run)
{
    ACCOUNTED(run, system_work, run->seconds);
}

static PROFILED void sleeper(double seconds)
{
    for (int i = 0; i < 2; i++) {
        SPIN(seconds / 20);
        sleep_seconds(seconds * 8 / 20);
        SPIN(seconds / 20);
    }
}

static void sleep_phase(const Run *run)
{
    ACCOUNTED(run, sleeper, run->seconds);
}

static const Phase phases[] = {
    {"integer", integer_phase, "integer arithmetic"},
    {"library", library_phase, "a library that is loaded and unloaded"},
    {"floating", floating_phase, "floating-point arithmetic"},
    {"shallow", shallow_phase, "recursion 10 deep, with work at each level"},
    {"deep", deep_phase, "recursion 500 deep"},
    {"callers", callers_phase, "two callers that give one callee unequal work"},
    {"tail", tail_phase, "a tail call"},
    {"inlined", inlined_phase, "a function that is inlined"},
    {"outlined", outlined_phase, "a function with a cold part"},
    {"signal", signal_phase, "work in a signal handler"},
    {"system", system_phase, "system calls"},
    {"sleep", sleep_phase, "sleep, with a little work around it"},
    {0},
};

int main(int argc, char **argv)
{
    return workload_main(&(Workload){"synprog", phases, .knows_sync = true}, argc, argv);
}
