/* rec's command line. */
#pragma once

#include "format/error.h"

typedef struct {
    char **command;  /* NULL-terminated; NULL with -p or -a alone */
    int pid;         /* -p, or 0 */
    gboolean all;    /* -a */
    double duration; /* seconds, or 0 for no limit */

    char *output; /* before its % codes are expanded */
    char *help;   /* the text, if it was asked for */
    gboolean overwrite, quiet, version, list_events;

    GPtrArray *events; /* of Event: those given with -e */
    double frequency;
    int stack_bytes; /* 0 chooses by the size of the rings */
    int memory_mb;

    gboolean count, bpf_counters, per_thread;
    int repeat, interval_ms;
    char **probes;
    gboolean exact;
} Options;

bool options_parse(Options *options, char **argv, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
