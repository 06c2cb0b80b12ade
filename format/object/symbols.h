/* Which function of an object holds an address, and where a name is. */
#pragma once

#include "format/object/object.h"

typedef struct {
    uint64_t address, size;
    const char *name; /* as the linker spells it; "NAME@plt" for a stub; "" if it has no symbol */
    bool indirect;    /* the code only picks an implementation when the program is loaded */
} Symbol;

/* The function that holds `address`: from a symbol table, a PLT, or else an unwind entry. A label
 * inside a function does not split it, and a neighbour's name is never borrowed. */
bool object_function_at(Object *object, uint64_t address, Symbol *function);

/* The variable that holds `address`, or the slot of the GOT, named after what the loader puts
 * there. */
bool object_variable_at(Object *object, uint64_t address, Symbol *variable);

/* The function, label or variable of this name: as the linker spells it or, failing that, as
 * demangle_matches has it. */
bool object_symbol_named(Object *object, const char *name, Symbol *symbol);

/* Whether no full symbol table was found, in the file or beside it. */
bool object_is_stripped(Object *object);
