/* Keeps ana's memory in proportion to its input.
 *
 * A small crafted experiment can ask for a huge answer in many ways: events times threads, stacks
 * times their depth, rows times the length of a name. So the cap is on the process, and not on each
 * of them. Going beyond it is a g_error, as a failed allocation is. */
#pragma once

#include <glib.h>

typedef struct MemoryCap MemoryCap;

/* Watches from a thread of its own, until it is freed. What the binaries' debug information needs
 * is allowed on top of `bytes`. */
MemoryCap *memory_cap_new(double bytes);
void memory_cap_free(MemoryCap *cap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryCap, memory_cap_free)
