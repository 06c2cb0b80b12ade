#include "collect/modes.h"

static const Mode MODES[] = {
    {"sample", sample_run, ""},
    {"count", count_run, " --counters"},
    {"probe", probe_run, " --probes"},
    {"exact", exact_run, " --mix"},
};

const Mode *mode_choose(const Options *options, GError **error)
{
    const Mode *mode = &MODES[options->count ? 1 : options->probes ? 2 : options->exact ? 3 : 0];
    if (!mode->run)
        g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED, "no %s mode", mode->name);
    return mode->run ? mode : NULL;
}
