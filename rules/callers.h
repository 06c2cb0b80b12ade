/* Reads one function's calls from what gprofng prints for `-csingle` or `-callers-callees`. */
#pragma once

#include "rules/source.h"

/* The names that it adds to `calls` live as long as `input`. */
bool callers_parse(Input *input, const char *root, Calls *calls, GError **error);
