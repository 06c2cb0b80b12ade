/* An experiment that a unit test writes through the recorder's own parts, and then reads back. */
#pragma once

#include "format/experiment.h"
#include "format/writer.h"
#include "tests/support/test.h"

typedef struct {
    char *path;
    Writer *writer; /* has the run row */
    Experiment *experiment;
} Tape;

int tape_setup(void **state);
int tape_teardown(void **state);
#define tape_test(f) cmocka_unit_test_setup_teardown(f, tape_setup, tape_teardown)

/* Closes the writer and reads the experiment. */
void tape_rewind(Tape *tape);

/* The weight of the stacks that match a glob. A stack is spelled "main;work;<Kernel>", and a frame
 * without a symbol as "OBJECT+OFFSET" in hex. */
int64_t tape_weight(const Tape *tape, EventRole role, const char *glob);
