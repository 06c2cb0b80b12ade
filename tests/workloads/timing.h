/* What the self-timing workloads share, in C and in C++: clocks, work to do, the command line and
 * the accounting file that `ana --acct` reads.
 *
 * A function's times include its callees' and are summed over threads. The macros are macros so
 * that the time is the enclosing function's own. */
#pragma once

#include <err.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its name and its frame at every level of optimisation. */
#ifdef __clang__
#define PROFILED __attribute__((noinline, used))
#else
#define PROFILED __attribute__((noipa))
#endif

/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

typedef struct {
    double wall, cpu;
    double sync; /* blocked on a lock, until running again */
} Times;

static inline double clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#define WALL_NOW() clock_seconds(CLOCK_MONOTONIC)
#define CPU_NOW() clock_seconds(CLOCK_THREAD_CPUTIME_ID)

/* Adds a statement's times to `times`. Reading the CPU clock is a system call that invites
 * preemption, so it stays outside the span of the wall clock. */
#define TIMED(times, ...)                   \
    do {                                    \
        double cpu_ = CPU_NOW();            \
        double wall_ = WALL_NOW();          \
        __VA_ARGS__;                        \
        (times).wall += WALL_NOW() - wall_; \
        (times).cpu += CPU_NOW() - cpu_;    \
    } while (0)

/* Repeats a statement until the thread has used this much more CPU time. */
#define FOR_CPU_SECONDS(seconds) for (double end_ = CPU_NOW() + (seconds); CPU_NOW() < end_;)

#define SPIN(seconds)                                 \
    FOR_CPU_SECONDS(seconds) {                        \
        unsigned long state_ = 1;                     \
        for (int i_ = 0; i_ < 150000; i_++) {         \
            state_ = state_ * 0x5851f42d4c957f2d + 1; \
            __asm__ volatile("" : "+r"(state_));      \
        }                                             \
    }

static inline void times_add(Times *sum, Times part)
{
    sum->wall += part.wall;
    sum->cpu += part.cpu;
    sum->sync += part.sync;
}

static inline void sleep_seconds(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) != 0)
        continue;
}

/* One run of a workload. */
typedef struct {
    double seconds; /* the length of a phase */
    bool knows_sync;
    FILE *acct;
} Run;

static inline void account(const Run *run, const char *function, Times times)
{
    fprintf(run->acct, "X %12.6f %12.6f", times.wall, times.cpu);
    if (run->knows_sync)
        fprintf(run->acct, " %17.6f", times.sync);
    fprintf(run->acct, "  %s\n", function);
}

/* Calls a function and accounts for it. */
#define ACCOUNTED(run, function, ...)         \
    do {                                      \
        Times times_ = {0, 0, 0};             \
        TIMED(times_, function(__VA_ARGS__)); \
        account(run, #function, times_);      \
    } while (0)

typedef struct {
    const char *name;
    void (*run)(const Run *run);
    const char *help;
} Phase;

typedef struct {
    const char *name;
    const Phase *phases; /* ends with a NULL name */
    bool knows_sync;
} Workload;

static inline int workload_help(const Workload *workload)
{
    printf("Usage: %s [-t SECONDS] [-o FILE] [PHASE...]\n\n"
           "Runs these phases, or all, for SECONDS each (0.3), and writes the times of their\n"
           "functions to FILE (%s.acct).\n\nPhases:\n",
           workload->name, workload->name);
    for (const Phase *phase = workload->phases; phase->name; phase++)
        printf("  %-12s%s\n", phase->name, phase->help);
    return 0;
}

static inline const Phase *workload_phase(const Workload *workload, const char *name)
{
    for (const Phase *phase = workload->phases; phase->name; phase++) {
        if (strcmp(phase->name, name) == 0)
            return phase;
    }
    errx(2, "there is no phase \"%s\"; --help lists them", name);
}

static inline double parse_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds < 1e6))
        errx(2, "-t needs a number of seconds above 0, not \"%s\"", text);
    return seconds;
}

static inline int workload_main(const Workload *workload, int argc, char **argv)
{
    char default_path[64];
    snprintf(default_path, sizeof default_path, "%s.acct", workload->name);
    const char *path = default_path;
    Run run = {0.3, workload->knows_sync, NULL};

    const struct option options[] = {{"help", no_argument, NULL, 'h'}, {NULL, 0, NULL, 0}};
    for (int option; (option = getopt_long(argc, argv, "t:o:h", options, NULL)) != -1;) {
        if (option == 't')
            run.seconds = parse_seconds(optarg);
        else if (option == 'o')
            path = optarg;
        else
            return option == 'h' ? workload_help(workload) : 2;
    }
    /* A mistyped phase is refused before the last run's file is replaced. */
    for (int i = optind; i < argc; i++)
        workload_phase(workload, argv[i]);

    run.acct = fopen(path, "w");
    if (!run.acct)
        err(1, "cannot write %s", path);
    fprintf(run.acct, "X  Incl. Total    Incl. CPU%s  Name\n",
            run.knows_sync ? "  Incl. Sync. Wait" : "");
    for (int i = optind; i < argc; i++)
        workload_phase(workload, argv[i])->run(&run);
    for (const Phase *phase = workload->phases; optind == argc && phase->name; phase++)
        phase->run(&run);
    if (fclose(run.acct) != 0)
        err(1, "cannot write %s", path);
    return 0;
}
