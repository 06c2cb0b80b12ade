/* What GOption lacks: values glued to short options, as in -F999, and help with misspelt ones. */
#pragma once

#include "format/error.h"

/* A copy of `argv` that GOption can parse with these entries, or a usage error for an unknown
 * option. Options end at "--" and, if `has_command`, at the first word that is not one. */
char **arguments_prepare(char **argv, const GOptionEntry *entries, bool has_command,
                         GError **error);
