/* Runs `spin` for known numbers of rounds in each of the ways that code comes and goes. Built with
 * -shared it is its own library. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 1000,
    THREADS = 3,
    PAGE = 1 << 16,
    LARGE = 64 << 20,
};

/* One store in each round. */
__attribute__((noinline)) void spin(volatile int *cell, long rounds)
{
    for (long i = 0; i < rounds; i++)
        *cell = 1;
}

static volatile int cell;

static void *spin_on_stack(void *multiple)
{
    volatile int own;
    pthread_setname_np(pthread_self(), (intptr_t)multiple == THREADS ? "last" : "early");
    spin(&own, ROUNDS * (intptr_t)multiple);
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, spin_on_stack, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

static void child(char *self)
{
    spin(&cell, ROUNDS);
    if (fork() == 0) {
        spin(&cell, 2L * ROUNDS);
        for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
            close(fd);
        execl("/no/such/program", "none", NULL);
        execl(self, self, "once", NULL);
    }
    wait(NULL);
}

/* Each library is likely to get the addresses of the one before. */
static void libraries(char **paths)
{
    for (long i = 0; paths[i]; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        ((typeof(&spin))dlsym(library, "spin"))(&cell, ROUNDS * (i + 1));
        dlclose(library);
    }
}

static void generated(void)
{
    char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (void *)spin, 256);
    __builtin___clear_cache(code, code + PAGE);
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    ((typeof(&spin))code)(&cell, ROUNDS);
    mprotect(code, PAGE, PROT_NONE);
    munmap(code, PAGE);
}

static void memory(void)
{
    spin(sbrk(LARGE) + LARGE - PAGE, 100L * ROUNDS);
    int *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    spin(mapped, 77777);

    /* As Go's heap does, this lies a multiple of 128 GB above other memory. */
    char *wanted = (char *)mapped + (1L << 37);
    spin(mmap(wanted, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
         55555);
    munmap(mapped, PAGE);
}

static void allow_writing(int number, siginfo_t *fault, void *context)
{
    (void)number, (void)context;
    mprotect(fault->si_addr, PAGE, PROT_WRITE);
}

/* Each call's one store faults, and is made again. The last fault is fatal. */
static void faults(void)
{
    int *mapped = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = allow_writing, .sa_flags = SA_SIGINFO},
              NULL);
    for (int i = 0; i < ROUNDS; i++) {
        spin(mapped, 1);
        mprotect(mapped, PAGE, PROT_NONE);
    }
    signal(SIGSEGV, SIG_DFL);
    spin(mapped, 1);
}

static void killed_child(void)
{
    int ends[2];
    char byte = 0;
    pid_t pid = pipe(ends) == 0 ? fork() : -1;
    for (int i = 0; pid == 0 && i < 2; i++) {
        spin(&cell, ROUNDS);
        usleep(600 * 1000); /* longer than the time between reports */
    }
    if (pid == 0 && write(ends[1], &byte, 1) == 1)
        pause();
    if (pid > 0 && read(ends[0], &byte, 1) == 1)
        kill(pid, SIGKILL);
    wait(NULL);
}

int main(int count, char **arguments)
{
    const char *how = count > 1 ? arguments[1] : "";
    if (!strcmp(how, "threads"))
        threads();
    else if (!strcmp(how, "child"))
        child(arguments[0]);
    else if (!strcmp(how, "libraries"))
        libraries(arguments + 2);
    else if (!strcmp(how, "generated"))
        generated();
    else if (!strcmp(how, "memory"))
        memory();
    else if (!strcmp(how, "faults"))
        faults();
    else if (!strcmp(how, "killed-child"))
        killed_child();
    else
        spin(&cell, 4L * ROUNDS);
    if (!strcmp(how, "abort"))
        abort();
    return 0;
}
