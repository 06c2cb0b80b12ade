/* Names for the functions in DWARF. Private to this folder.
 *
 * An inlined function must get the name that the symbol table has for its out-of-line copy, or the
 * two would be reported apart. DWARF does not always hold that name. */
#pragma once

#include "format/object/internal.h"

typedef struct FunctionNames FunctionNames;

FunctionNames *function_names_new(Object *object);
void function_names_free(FunctionNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionNames, function_names_free)

/* Notes that `function` has code of its own at `address`. */
void function_names_add_copy(FunctionNames *names, Dwarf_Die *function, uint64_t address);

/* The name of a function or of an inlined call's target, or NULL. It lives as long as the object.
 */
const char *function_names_get(FunctionNames *names, Dwarf_Die *function);
