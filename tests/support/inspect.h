/* Asks format/object about files in a sandbox. Strings live as long as the sandbox. */
#pragma once

#include "format/object/lines.h"
#include "format/object/symbols.h"
#include "tests/support/sandbox.h"

/* A program in which outer() holds inner(), inlined through middle(). */
#define INSPECT_SOURCE                                                               \
    "#include <string.h>\n"                                                          \
    "volatile int sink; char *volatile text;\n"                                      \
    "static inline __attribute__((always_inline)) void inner(void) { sink += 3; }\n" \
    "static inline __attribute__((always_inline)) void middle(void) { inner(); }\n"  \
    "static __attribute__((noinline)) void outer(void) { middle(); sink *= 5; }\n"   \
    "int main(int c, char **v) { text = v[c - 1]; outer(); return strlen(text) % 7; }\n"
#define INSPECT_CHAIN "outer p.c:5 > middle p.c:4 > inner p.c:3\n"

Object *inspect_open(Sandbox *box, const char *name);

/* The function at an address, or "none". */
const char *inspect_name(Object *object, uint64_t address);

Symbol inspect_symbol(Object *object, const char *name);

/* A line such as INSPECT_CHAIN for each byte of `function`. Without `lines`, only the names. */
const char *inspect_places(Sandbox *box, Object *object, Symbol function, bool lines);
