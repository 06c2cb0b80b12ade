/* Which samples a report sees. Each field is the text of the option of that name, or NULL; a sample
 * must pass them all. A list has commas, and passes what any of its items does. */
#pragma once

typedef struct {
    const char *rank;    /* list of numbers and ranges; a run without a rank has its position */
    const char *process; /* list of pids and names */
    const char *thread;  /* list of tids and names */
    const char *cpu;     /* list of numbers and ranges */
    const char *time;    /* FROM,TO: each is seconds, a mark's label, or empty */
    const char
        *interval;      /* list of numbers from 1, ranges, and labels of the marks that end them */
    const char *object; /* list of file names or paths, of the innermost frame */
    const char *function;                     /* of the innermost frame, or inlined there */
    const char *const *with, *const *without; /* functions anywhere in the stack; NULL ends them */
} Filter;
