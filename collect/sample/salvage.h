/* Rebuilds a library from a process's memory, when it was deleted as soon as it was loaded and this
 * user may not open its mapping.
 *
 * What is loaded holds the code, the unwind tables and the exported names, but no other names. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A descriptor of the ELF file that is mapped at `address` from `path`, or -1. */
int salvage_file(pid_t pid, uint64_t address, const char *path);

/* The same for a file that is mapped whole and unchanged, as the vDSO is. */
int salvage_image(pid_t pid, uint64_t start, uint64_t end);
