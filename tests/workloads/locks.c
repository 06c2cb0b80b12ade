/* Four threads that share work in different ways, and time their CPU use and their waiting. */
#include "tests/workloads/timing.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>

#define THREADS 4
#define ROUNDS 3

typedef struct {
    double slice; /* seconds of work for one thread in one round */
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_cond_t turn_changed;
    pthread_barrier_t barrier;
    pthread_spinlock_t spinlock;
    sem_t two_seats;
    int turn;
} Shared;

typedef struct Worker {
    pthread_t thread;
    int index;
    Shared *shared;
    void (*round)(struct Worker *worker);
    Times times;
} Worker;

static long times_blocked(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* A call that did not block can still be long, if a thread that it woke took its CPU. */
#define WAITING(worker, call)                 \
    do {                                      \
        long blocked_ = times_blocked();      \
        double start_ = WALL_NOW();           \
        call;                                 \
        double waited_ = WALL_NOW() - start_; \
        if (times_blocked() != blocked_)      \
            (worker)->times.sync += waited_;  \
    } while (0)

static PROFILED void without_lock(Worker *worker)
{
    SPIN(worker->shared->slice);
}

static PROFILED void under_mutex(Worker *worker)
{
    Shared *shared = worker->shared;
    WAITING(worker, pthread_mutex_lock(&shared->mutex));
    SPIN(shared->slice);
    pthread_mutex_unlock(&shared->mutex);
    KEEP_FRAME();
}

/* The holder's sleep is wall time and no lock wait; the others' wait is both. */
static PROFILED void asleep_under_mutex(Worker *worker)
{
    Shared *shared = worker->shared;
    WAITING(worker, pthread_mutex_lock(&shared->mutex));
    sleep_seconds(shared->slice);
    pthread_mutex_unlock(&shared->mutex);
    SPIN(shared->slice / 4);
}

static PROFILED void under_rwlock(Worker *worker)
{
    Shared *shared = worker->shared;
    int (*lock)(pthread_rwlock_t *) =
        worker->index % 2 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock;
    WAITING(worker, lock(&shared->rwlock));
    SPIN(shared->slice);
    pthread_rwlock_unlock(&shared->rwlock);
    KEEP_FRAME();
}

static PROFILED void under_semaphore(Worker *worker)
{
    Shared *shared = worker->shared;
    WAITING(worker, sem_wait(&shared->two_seats));
    SPIN(shared->slice);
    sem_post(&shared->two_seats);
    KEEP_FRAME();
}

static PROFILED void taking_turns(Worker *worker)
{
    Shared *shared = worker->shared;
    WAITING(worker, pthread_mutex_lock(&shared->mutex));
    while (shared->turn % THREADS != worker->index)
        WAITING(worker, pthread_cond_wait(&shared->turn_changed, &shared->mutex));
    SPIN(shared->slice);
    shared->turn++;
    pthread_mutex_unlock(&shared->mutex);
    pthread_cond_broadcast(&shared->turn_changed);
    KEEP_FRAME();
}

static PROFILED void before_barrier(Worker *worker)
{
    SPIN(worker->shared->slice * (worker->index + 1) / 2);
    WAITING(worker, pthread_barrier_wait(&worker->shared->barrier));
}

/* Waiting for a spin lock is CPU time. */
static PROFILED void under_spinlock(Worker *worker)
{
    Shared *shared = worker->shared;
    pthread_spin_lock(&shared->spinlock);
    SPIN(shared->slice / 2);
    pthread_spin_unlock(&shared->spinlock);
    KEEP_FRAME();
}

static void *worker_main(void *data)
{
    Worker *worker = data;
    TIMED(worker->times, for (int i = 0; i < ROUNDS; i++) worker->round(worker));
    return NULL;
}

static void run_workers(const Run *run, const char *name, void (*round)(Worker *))
{
    Shared shared = {.slice = run->seconds / (THREADS * ROUNDS),
                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .rwlock = PTHREAD_RWLOCK_INITIALIZER,
                     .turn_changed = PTHREAD_COND_INITIALIZER};
    pthread_barrier_init(&shared.barrier, NULL, THREADS);
    pthread_spin_init(&shared.spinlock, PTHREAD_PROCESS_PRIVATE);
    sem_init(&shared.two_seats, 0, 2);

    Worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){.index = i, .shared = &shared, .round = round};
        if (pthread_create(&workers[i].thread, NULL, worker_main, &workers[i]) != 0)
            errx(1, "cannot start a thread");
    }
    Times sum = {0};
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        times_add(&sum, workers[i].times);
    }
    account(run, name, sum);
}

#define DEFINE_PHASE(round)                   \
    static void round##_phase(const Run *run) \
    {                                         \
        run_workers(run, #round, round);      \
    }

DEFINE_PHASE(without_lock)
DEFINE_PHASE(under_mutex)
DEFINE_PHASE(asleep_under_mutex)
DEFINE_PHASE(under_rwlock)
DEFINE_PHASE(under_semaphore)
DEFINE_PHASE(taking_turns)
DEFINE_PHASE(before_barrier)
DEFINE_PHASE(under_spinlock)

static const Phase phases[] = {
    {"free", without_lock_phase, "no lock"},
    {"mutex", under_mutex_phase, "one mutex"},
    {"sleep", asleep_under_mutex_phase, "a mutex whose holder sleeps"},
    {"rwlock", under_rwlock_phase, "two readers and two writers"},
    {"semaphore", under_semaphore_phase, "a semaphore that admits two"},
    {"condition", taking_turns_phase, "turns, through a condition variable"},
    {"barrier", before_barrier_phase, "unequal work before a barrier"},
    {"spinlock", under_spinlock_phase, "a spin lock"},
    {0},
};

int main(int argc, char **argv)
{
    return workload_main(&(Workload){"locks", phases, .knows_sync = true}, argc, argv);
}
