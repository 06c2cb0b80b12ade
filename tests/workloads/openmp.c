/* Parallel regions, which compilers move out of the function that the programmer timed.
 *
 * A function's time is its call in the thread that opens the region, and the region's body in the
 * others. Lock waits happen inside the runtime, where the program cannot time them. */
#include "tests/workloads/timing.h"

#include <omp.h>

#define THREADS 3
#define PIECES 12

typedef struct {
    double seconds;
    Times body[THREADS];
} Team;

#define MINE(times) (times)[omp_get_thread_num()]

static PROFILED void parallel_region(Team *team)
{
    SPIN(team->seconds / 4);
#pragma omp parallel num_threads(THREADS)
    TIMED(MINE(team->body), SPIN(team->seconds / 4));
    KEEP_FRAME();
}

static PROFILED void loop_body(double seconds)
{
    SPIN(seconds);
}

static PROFILED void parallel_loop(Team *team)
{
#pragma omp parallel for num_threads(THREADS) schedule(dynamic)
    for (int i = 1; i <= PIECES; i++) {
        double seconds = team->seconds * 2 * i / (PIECES * (PIECES + 1));
        TIMED(MINE(team->body), loop_body(seconds));
    }
    KEEP_FRAME();
}

static PROFILED void two_regions(Team *team)
{
#pragma omp parallel num_threads(THREADS)
    TIMED(MINE(team->body), SPIN(team->seconds / 9));
#pragma omp parallel num_threads(THREADS)
    TIMED(MINE(team->body), SPIN(team->seconds * 2 / 9));
    KEEP_FRAME();
}

static Team run_team(const Run *run, const char *name, void (*function)(Team *))
{
    Team team = {.seconds = run->seconds};
    Times sum = {0};
    TIMED(sum, function(&team));
    for (int i = 1; i < THREADS; i++)
        times_add(&sum, team.body[i]);
    account(run, name, sum);
    return team;
}

static void region_phase(const Run *run)
{
    run_team(run, "parallel_region", parallel_region);
}

static void loop_phase(const Run *run)
{
    Team team = run_team(run, "parallel_loop", parallel_loop);
    Times sum = {0};
    for (int i = 0; i < THREADS; i++)
        times_add(&sum, team.body[i]);
    account(run, "loop_body", sum);
}

static void regions_phase(const Run *run)
{
    run_team(run, "two_regions", two_regions);
}

static const Phase phases[] = {
    {"region", region_phase, "serial work, then a parallel region"},
    {"loop", loop_phase, "a dynamically scheduled loop that calls a function"},
    {"regions", regions_phase, "two regions in one function"},
    {0},
};

int main(int argc, char **argv)
{
    return workload_main(&(Workload){"openmp", phases, .knows_sync = false}, argc, argv);
}
