/* The DWARF expressions of unwind rules: signal frames, PLT stubs and realigned stacks use them. */
#pragma once

#include "collect/unwind/cursor.h"

/* False if the expression needs what the cursor does not know, or an operation that no unwind
 * table is known to use. There are no branches among those, so it always ends. */
bool expression_evaluate(const CfiValue *rule, const Cursor *cursor, uint64_t cfa,
                         uint64_t *result);
