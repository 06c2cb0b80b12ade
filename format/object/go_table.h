/* The table of functions that the Go runtime keeps for its tracebacks, which stripping leaves in
 * place. It stands in for both symbols and unwind entries. Private to this folder. */
#pragma once

#include "format/object/internal.h"
#include "format/object/symbols.h"

/* These find nothing unless Go 1.18 or later built the object. */
bool object_go_function_at(Object *object, uint64_t address, Symbol *function);

/* How far the stack pointer is below where it was on entry to the function. */
bool object_go_frame_size(Object *object, uint64_t address, int32_t *size);
