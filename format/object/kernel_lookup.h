/* Has the kernel name one of its own addresses, through a BPF program that prints it with "%pS".
 * That takes microseconds, but only root may do it. Private to this folder. */
#pragma once

#include "format/object/symbols.h"

typedef struct KernelLookup KernelLookup;

/* NULL if the kernel refuses. */
KernelLookup *kernel_lookup_new(void);
void kernel_lookup_free(KernelLookup *lookup);

/* The name is valid until the next call. */
bool kernel_lookup_function_at(KernelLookup *lookup, uint64_t address, Symbol *function);
