/* The stubs through which calls leave an object. Private to this folder.
 *
 * Linkers order and shape them in many ways, so a stub is named by reading where it jumps. */
#pragma once

#include "format/object/elf_file.h"
#include "format/object/symbols.h"

bool object_stub_at(Object *object, uint64_t address, Symbol *stub);
bool object_import_at(Object *object, uint64_t address, Symbol *slot);

typedef struct {
    size_t size;
    uint64_t slot;       /* the address of the pointer that it jumps through, or 0 */
    uint64_t relocation; /* if it has no slot: 1 + the index that it hands the loader, or 0 */
} PltStub;

/* Each decodes the stub with which `code` begins. */
PltStub plt_decode_x86_64(Bytes code, uint64_t address);
PltStub plt_decode_aarch64(Bytes code, uint64_t address);
