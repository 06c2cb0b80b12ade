/* The running kernel's functions, from /proc/kallsyms.
 *
 * The kernel takes tens of milliseconds to print that file. Root can ask it for single addresses
 * instead. For other users the file, which is in order of address, is read only as far as the
 * addresses that are asked for. */
#pragma once

#include "format/object/symbols.h"

#define KALLSYMS_PATH "/proc/kallsyms"

typedef struct Kallsyms Kallsyms;

/* Reads nothing yet. A file that cannot be read, or that hides its addresses, has no functions. */
Kallsyms *kallsyms_new(const char *path);
void kallsyms_free(Kallsyms *kallsyms);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kallsyms, kallsyms_free)

/* `function->address` is a raw kernel address: store only the offset from it. The name lives as
 * long as `kallsyms`. */
bool kallsyms_function_at(Kallsyms *kallsyms, uint64_t address, Symbol *function);
