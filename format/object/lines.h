/* Source lines and inlined calls, from an object's DWARF. */
#pragma once

#include "format/object/object.h"

/* One level of a chain of inlined calls: a function and the line being run in it. */
typedef struct {
    const char *function; /* its linkage name if it has one, else its qualified name; or NULL */
    const char *file;     /* a full path; or NULL */
    uint32_t line;
} SourcePlace;

/* `places[0]` is the function that was really called, and the last is the innermost inlined one.
 * The array is valid during the call; its strings live as long as the object. */
typedef void SourceVisitor(size_t index, const SourcePlace *places, size_t depth, void *data);

/* Calls `visit` for each of the ascending `addresses` that the debug information covers, in any
 * order. Each compilation unit is read at most once. Without `want_lines` only `function` is filled
 * in, which spares decoding the line tables. */
void object_locate(Object *object, const uint64_t *addresses, size_t count, bool want_lines,
                   SourceVisitor *visit, void *data);
