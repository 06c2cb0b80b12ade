/* Chooses the clock's period so that no periodic program can fall into step with it. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Nanoseconds, within 3% of what `frequency` asks for, and different on each run. */
int64_t period_choose(double frequency, GRand *random);
