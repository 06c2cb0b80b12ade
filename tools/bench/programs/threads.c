/* Usage: threads COUNT SECONDS
 * Keeps COUNT threads busy at once, for SECONDS of CPU time in all. */
#include "tests/workloads/timing.h"

#include <pthread.h>

typedef struct {
    pthread_barrier_t start;
    double seconds;
} Crowd;

static void *work(void *data)
{
    Crowd *crowd = data;
    pthread_barrier_wait(&crowd->start);
    SPIN(crowd->seconds);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count <= 0)
        errx(2, "usage: threads COUNT SECONDS");
    static Crowd crowd;
    crowd.seconds = parse_seconds(argv[2]) / count;
    pthread_barrier_init(&crowd.start, NULL, count);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, &crowd) != 0)
            errx(1, "cannot start thread %ld", i);
    }
    pthread_exit(NULL);
}
