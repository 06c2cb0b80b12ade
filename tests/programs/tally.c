/* Does exactly countable work: tally THREADS CHILDREN [wait]
 *
 * Thread N, named workerN, touches N * 1000 fresh pages, writes `watched` N * 100 times and calls
 * getppid N * 10 times, from 1 up. Each child process does as thread 1. With `wait`, it first makes
 * a file named ready and waits for one named go. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_THREADS = 64
};

volatile long watched;

__attribute__((noinline)) void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, pages * page);
}

__attribute__((noinline)) void scribble(int times)
{
    for (int i = 0; i < times; i++)
        watched = i;
}

void *work(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "worker%d", (int)(intptr_t)number);
    prctl(PR_SET_NAME, name);
    for (intptr_t i = 0; i < (intptr_t)number * 10; i++) {
        touch(100);
        scribble(10);
        getppid();
        sched_yield();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long threads = strtol(argv[1], NULL, 10) % MOST_THREADS, children = strtol(argv[2], NULL, 10);
    if (argc > 3) {
        close(creat("ready", 0666));
        while (access("go", F_OK) != 0)
            usleep(1000);
    }
    pthread_t ids[MOST_THREADS];
    for (intptr_t i = 1; i <= threads; i++)
        pthread_create(&ids[i], NULL, work, (void *)i);
    for (intptr_t i = 1; i <= threads; i++)
        pthread_join(ids[i], NULL);
    for (long i = 0; i < children; i++) {
        if (fork() == 0)
            _exit(work((void *)1) != NULL);
        wait(NULL);
    }
    return 0;
}
