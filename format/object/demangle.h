/* Turns a linker's name into the one that the programmer wrote. */
#pragma once

/* Returns a new string; a name that is not mangled comes back as it is. A compiler's suffix, such
 * as ".cold" or ".part.0", stays at the end as it was spelled. */
char *demangle(const char *name);
