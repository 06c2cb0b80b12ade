/* Turns a linker's name into the one that the programmer wrote: C++, Rust, Fortran and Go. */
#pragma once

#include <stdbool.h>

/* Returns a new string; a name that is not mangled comes back as it is. A compiler's suffix, such
 * as ".cold" or ".part.0", stays at the end as it was spelled. A C++ name has its parameters, so
 * that overloads stay apart, and no return type. */
char *demangle(const char *name);

/* Where such a suffix begins in a linker's name, or else its end. */
const char *demangle_suffix(const char *name);

/* Whether a user who wrote `wanted` means the function whose demangled name is `name`. Parameters
 * may be left out, and then template arguments too, which names every overload and instance.
 * The spelling of c++filt matches too. */
bool demangle_matches(const char *name, const char *wanted);
