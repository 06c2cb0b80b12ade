/* Carries out a command line: loads the profile, runs the report and finishes its output. */
#pragma once

#include "analyze/options.h"

/* `exit_code` is the report's own, or 0. */
bool request_run(CommandLine *line, int *exit_code, GError **error);
