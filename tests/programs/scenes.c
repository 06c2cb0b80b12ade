/* Programs that profilers get wrong, one to a scene: scenes NAME [NUMBER].
 * Unless it says otherwise, each function that spins does so for 0.2 s of CPU time. */
#include "collect/recana.h"
#include "tests/workloads/timing.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define UNUSED __attribute__((unused))

#define SPINNER(name)        \
    PROFILED void name(void) \
    {                        \
        SPIN(0.2);           \
    }

SPINNER(first_work)
SPINNER(second_work)
SPINNER(third_work)

static void run_threads(int count, void *(*function)(void *))
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, function, NULL) != 0)
            errx(1, "cannot start a thread");
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void become_scene(const char *name)
{
    execl("./scenes", "scenes", name, NULL);
    _exit(1);
}

PROFILED void descend(int depth, void (*leaf)(void))
{
    char frame[100];
    __asm__ volatile("" : : "r"(frame) : "memory");
    if (depth > 0)
        descend(depth - 1, leaf);
    else
        leaf();
    KEEP_FRAME();
}

PROFILED void deep(int number UNUSED)
{
    descend(300, first_work);
    descend(3000, second_work);
    KEEP_FRAME();
}

PROFILED void on_signal(int number)
{
    (number == SIGUSR1 ? first_work : second_work)();
    KEEP_FRAME();
}

PROFILED void signals(int number UNUSED)
{
    static char other_stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    raise(SIGUSR2);
    KEEP_FRAME();
}

static void call_library(void *library)
{
    void (*work)(void) = library ? (void (*)(void))dlsym(library, "library_work") : NULL;
    if (!work)
        errx(1, "%s", dlerror());
    work();
    dlclose(library);
}

/* red.so and blue.so take turns at one address, and each is deleted while it is in use. */
PROFILED void libraries(int number UNUSED)
{
    call_library(dlopen("./red.so", RTLD_NOW));
    void *blue = dlopen("./blue.so", RTLD_NOW);
    unlink("blue.so");
    call_library(blue);
    unlink("red.so");
}

#define SPIN_UNTIL(name)             \
    PROFILED void name(double until) \
    {                                \
        while (WALL_NOW() < until)   \
            KEEP_FRAME();            \
    }

SPIN_UNTIL(early_phase)
SPIN_UNTIL(late_phase)

/* A cycle of exactly 1 ms, 30% of it early. */
PROFILED void periodic(int number UNUSED)
{
    FOR_CPU_SECONDS(1) {
        double start = (double)(long)(WALL_NOW() * 1000) / 1000;
        early_phase(start + 0.0003);
        late_phase(start + 0.001);
    }
}

PROFILED void in_kernel(void)
{
    static char buffer[512];
    int fd = open("/dev/urandom", O_RDONLY);
    FOR_CPU_SECONDS(0.6) {
        if (read(fd, buffer, sizeof buffer) < 0)
            err(1, "read");
    }
}

PROFILED void system_time(int number UNUSED)
{
    first_work();
    in_kernel();
    second_work();
    KEEP_FRAME();
}

PROFILED void *brief_thread(void *unused UNUSED)
{
    FOR_CPU_SECONDS(0.0002) {
    }
    return NULL;
}

PROFILED void short_threads(int number)
{
    for (int i = 0; i < number; i++)
        run_threads(1, brief_thread);
    first_work();
}

static PROFILED void run_true(void)
{
    pid_t child = vfork(); /* NOLINT: vfork is what is being tested */
    if (child == 0) {
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

PROFILED void short_processes(int number)
{
    for (int i = 0; i < number; i++)
        run_true();
}

static pthread_barrier_t all_started;

PROFILED void *busy_thread(void *unused UNUSED)
{
    pthread_barrier_wait(&all_started);
    SPIN(0.01);
    return NULL;
}

PROFILED void busy_threads(int number)
{
    pthread_barrier_init(&all_started, NULL, (unsigned)number);
    run_threads(number, busy_thread);
}

PROFILED void *exec_thread(void *unused UNUSED)
{
    pthread_setname_np(pthread_self(), "renamed");
    second_work();
    become_scene("third");
    return NULL;
}

/* A child works in what it inherited. Its main thread exits, and the other calls exec. */
PROFILED void life_cycle(int number UNUSED)
{
    if (fork() == 0) {
        first_work();
        pthread_create(&(pthread_t){0}, NULL, exec_thread, NULL);
        pthread_exit(NULL);
    }
    wait(NULL);
}

PROFILED void third(int number UNUSED)
{
    third_work();
    KEEP_FRAME();
}

PROFILED void crash(int number UNUSED)
{
    first_work();
    abort();
}

/* Outlives the command, which ends when it has worked, and then writes the file "survived". */
PROFILED void daemonize(int number UNUSED)
{
    int ends[2];
    if (pipe(ends) != 0)
        err(1, "pipe");
    if (fork() != 0) {
        close(ends[1]);
        _exit((int)read(ends[0], &(char){0}, 1));
    }
    first_work();
    close(ends[1]);
    while (access("may-end", F_OK) != 0)
        usleep(10000);
    creat("survived", 0666);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Times locked, napping, polling;

PROFILED void *take_lock(void *unused UNUSED)
{
    TIMED(locked, pthread_mutex_lock(&lock));
    return NULL;
}

PROFILED void nap(void)
{
    usleep(400);
    KEEP_FRAME();
}

/* A frame of no fixed size, which only the frame pointer measures. */
PROFILED void poll_nothing(int bytes)
{
    struct epoll_event *events = __builtin_alloca((size_t)bytes);
    if (epoll_wait(epoll_create1(0), events, 1, 400) != 0)
        err(1, "epoll_wait was disturbed");
    KEEP_FRAME();
}

/* Prints how long it waited for a lock, in naps and in epoll_wait. */
PROFILED void waits(int number UNUSED)
{
    pthread_t waiter;
    pthread_mutex_lock(&lock);
    pthread_create(&waiter, NULL, take_lock, NULL);
    TIMED(polling, poll_nothing(200));
    for (int i = 0; i < 1000; i++) {
        TIMED(napping, nap());
        SPIN(0.0002);
    }
    pthread_mutex_unlock(&lock);
    pthread_join(waiter, NULL);
    printf("{\"lock\": %f, \"nap\": %f, \"poll\": %f}\n", locked.wall, napping.wall, polling.wall);
}

/* Two processes that hand a byte to and fro. */
PROFILED void rally(int number)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        err(1, "socketpair");
    int end = ends[fork() == 0];
    char ball = 0;
    for (int i = 0; i < number; i++) {
        if (write(end, &ball, 1) != 1 || read(end, &ball, 1) != 1)
            err(1, "the ball was dropped");
    }
    wait(NULL);
}

PROFILED void *rival_thread(void *unused UNUSED)
{
    first_work();
    return NULL;
}

PROFILED void one_cpu(int number UNUSED)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    sched_setaffinity(0, sizeof set, &set);
    run_threads(3, rival_thread);
}

PROFILED void *endless_thread(void *unused UNUSED)
{
    while (access("may-end", F_OK) != 0)
        first_work();
    return NULL;
}

/* Writes the file "ready", works on a second thread, and ends when "may-end" exists. */
PROFILED void endless(int number UNUSED)
{
    pthread_t thread;
    pthread_create(&thread, NULL, endless_thread, NULL);
    creat("ready", 0666);
    pthread_join(thread, NULL);
    creat("survived", 0666);
}

PROFILED void leaderless(int number UNUSED)
{
    pthread_create(&(pthread_t){0}, NULL, endless_thread, NULL);
    pthread_exit(NULL);
}

/* The kernel's account of the command leaves out a child that it does not wait for. */
PROFILED void unwaited(int number UNUSED)
{
    signal(SIGCHLD, SIG_IGN);
    if (fork() == 0) {
        first_work();
        _exit(0);
    }
    wait(NULL);
}

PROFILED void slow_vfork(int number UNUSED)
{
    if (vfork() == 0) { /* NOLINT: vfork is what is being tested */
        usleep(500000); /* NOLINT */
        _exit(0);
    }
    wait(NULL);
    KEEP_FRAME();
}

PROFILED void marks(int number UNUSED)
{
    errno = EDOM;
    first_work();
    recana_mark("one");
    second_work();
    recana_mark("two, (deleted)");
    if (errno != EDOM)
        errx(1, "a mark changed errno");
}

int main(int argc, char **argv)
{
    void (*scene)(int) = argc > 1 ? (void (*)(int))dlsym(RTLD_DEFAULT, argv[1]) : NULL;
    if (!scene)
        errx(2, "no such scene");
    scene(argc > 2 ? atoi(argv[2]) : 0);
    return 0;
}
