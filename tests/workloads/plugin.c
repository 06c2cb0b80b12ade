/* The library that synprog loads and unloads. */
#include "tests/workloads/timing.h"

void plugin_work(double seconds);

void plugin_work(double seconds)
{
    SPIN(seconds);
}
