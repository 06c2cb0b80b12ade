/* ana's command line: which report, on which experiments, with which options. */
#pragma once

#include "analyze/report.h"

typedef struct CommandLine {
    const Report *report; /* NULL with --help or --version */
    bool by_default;      /* the user named no report */
    const char *argument;
    GPtrArray *paths;   /* ends with NULL */
    GHashTable *values; /* from an option's name to an array of its values that ends with NULL */
} CommandLine;

CommandLine *command_line_parse(char **arguments, GError **error);
void command_line_free(CommandLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandLine, command_line_free)

/* Never NULL. An option without an argument has the value "". */
const char *const *command_line_values(const CommandLine *line, const char *option);

/* The last value, or NULL. */
const char *command_line_value(const CommandLine *line, const char *option);

/* What to show of an experiment of this mode when no report is named. */
const Report *report_default(const char *mode);

void command_line_print_help(FILE *out);
