/* Gives each object, function, frame and stack its row in the experiment, once.
 *
 * A frame gets its function's name as it is added, so the experiment does not need the binaries. */
#pragma once

#include "format/idmap.h"
#include "format/object/symbols.h"
#include "format/writer.h"

typedef struct Catalog Catalog;

/* A body of code. It belongs to the catalog, and gets its row with its first frame. */
typedef struct {
    ObjectKind kind;
    char *path;
    Object *object; /* of an ELF file or the vDSO; else NULL */
    Id id;
    IdMap frames, symbols;
    GArray *unnamed; /* of Id: kernel and JIT frames, until catalog_name_frames names them */
} Module;

/* Once its stacks take `memory` bytes, new ones are cut down to their leaf, under FRAME_OVERFLOW.
 */
Catalog *catalog_new(Writer *writer, size_t memory);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Takes over `object`. */
Module *catalog_add_module(Catalog *catalog, ObjectKind kind, const char *path, Object *object);

/* The frame of a place, FRAME_EXACT or FRAME_RETURN. */
Id catalog_frame(Catalog *catalog, Module *module, FrameKind kind, uint64_t address);

/* The frame of a named row, such as FRAME_UNSAMPLED. */
Id catalog_named_frame(Catalog *catalog, FrameKind kind);

/* The frame as it was added, with the address that it was given. */
const FrameRow *catalog_frame_row(const Catalog *catalog, Id frame);

typedef bool FunctionFinder(void *data, uint64_t address, Symbol *function);

/* Names those of a module's unnamed frames that `find` knows. A kernel frame's address is stored
 * only then, as an offset in its function. */
void catalog_name_frames(Catalog *catalog, Module *module, FunctionFinder *find, void *data);

/* The stack of `parent`, which may be 0, and one more frame. */
Id catalog_stack(Catalog *catalog, Id parent, Id frame);

/* The stack of `parent` and `count` more frames, given innermost first. */
Id catalog_stack_of(Catalog *catalog, Id parent, const Id *frames, size_t count);

size_t catalog_stack_depth(const Catalog *catalog, Id stack);

/* The stack down to the deepest function that two stacks share, or 0. */
Id catalog_common_stack(Catalog *catalog, Id first, Id second);

bool catalog_has_overflowed(const Catalog *catalog);
