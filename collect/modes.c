#include "collect/modes.h"

static const Mode MODES[] = {
    {"sample", sample_run, ""},
    {"count", count_run, " --counters"},
    {"probe", probe_run, " --probes"},
    {"exact", exact_run, " --mix"},
};

const Mode *mode_choose(const Options *options)
{
    return &MODES[options->count ? 1 : options->probes ? 2 : options->exact ? 3 : 0];
}
