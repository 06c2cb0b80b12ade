/* The table of functions that the Go runtime keeps for its tracebacks, which stripping leaves in
 * place. Private to this folder. */
#pragma once

#include "format/object/elf_file.h"

/* `name` is valid during the call. */
typedef void GoVisitor(uint64_t address, uint64_t size, const char *name, size_t length,
                       void *data);

/* Visits nothing unless Go 1.18 or later built the file. */
void go_table_read(ElfFile *file, GoVisitor *visit, void *data);
