/* The ways of recording. Each has a folder of its own and a line in modes.c. */
#pragma once

#include "collect/session.h"

typedef struct {
    const char *name;
    ModeRun *run;
    const char *report; /* the option of ana that shows its result */
} Mode;

const Mode *mode_choose(const Options *options);

ModeRun sample_run, count_run, probe_run, exact_run;
