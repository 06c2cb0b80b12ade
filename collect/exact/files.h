/* The files in which the Valgrind tool finds code, each opened once however many processes map it.
 */
#pragma once

#include "collect/catalog.h"
#include "collect/exact/wire.h"

typedef struct CodeFiles CodeFiles;

CodeFiles *code_files_new(Catalog *catalog);
void code_files_free(CodeFiles *files);

/* The module of a message's mapping, and what to add to an address there to get the module's. */
Module *code_files_find(CodeFiles *files, const WireMessage *message, uint64_t *shift);
