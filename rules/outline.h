/* Which function a compiler-made part belongs to.
 *
 * Compilers split functions (`f.cold`, `f.part.0`), copy them (`f.constprop.1`) and move OpenMP
 * regions and coroutine bodies out of them (`f._omp_fn.0`). The programmer wrote, and timed, `f`.
 */
#pragma once

#include <stdbool.h>

/* The name of the function that `name` was made from, to be freed with g_free, or NULL if `name`
 * does not say that it is a part. Give it a linker name, before demangling, or a name as a listing
 * prints it (`f(int) [clone .cold]`, `f -- OMP parallel region from line 9`). */
char *outline_owner(const char *name);

/* Whether this is an OpenMP region that does not name its owner, as clang's before version 17 do
 * not (`.omp_outlined..3`). The stacks tell instead: the thread that opens a region also runs it,
 * so in that thread the owner is the caller of the nearest fork above the orphan. The answer holds
 * for the orphan's symbol in every thread. An owner that is itself an orphan is a nested region. */
bool outline_is_orphan(const char *name);

/* Whether this is the OpenMP runtime's entry point that a region's owner calls. */
bool outline_is_fork(const char *name);
