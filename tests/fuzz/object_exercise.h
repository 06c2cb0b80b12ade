/* Asks everything that can be asked about a file, for the fuzzer and the test of damaged files. */
#pragma once

#include "format/object/cfi.h"
#include "format/object/demangle.h"
#include "format/object/lines.h"
#include "format/object/symbols.h"

#include <sys/mman.h>
#include <unistd.h>

static void read_places(size_t index G_GNUC_UNUSED, const SourcePlace *places, size_t depth,
                        void *length)
{
    for (size_t i = 0; i < depth; i++) {
        g_autofree char *name = demangle(places[i].function ?: "");
        *(size_t *)length += strlen(name) + strlen(places[i].file ?: "");
    }
}

/* Returns the length of all the names that it got. */
static size_t exercise_object(Object *object)
{
    enum {
        COUNT = 256,
        STEP = 4
    };
    uint64_t addresses[COUNT], other;
    uint64_t first = CLAMP(object_entry(object), COUNT, INT64_MAX) - COUNT;
    size_t length = strlen(object_identity(object)), size;
    Symbol symbol;
    for (size_t i = 0; i < COUNT; i++) {
        addresses[i] = first + i * STEP;
        if (object_function_at(object, addresses[i], &symbol))
            length += strlen(symbol.name);
        if (object_file_offset(object, addresses[i], &other))
            object_code_address(object, other, &other);
        const uint8_t *bytes = object_bytes(object, addresses[i], &size);
        length += bytes && bytes[size - 1];
        object_cfi_rule(object, addresses[i]);
    }
    object_symbol_named(object, "no::such", &symbol);
    object_locate(object, addresses, COUNT, true, read_places, &length);
    return length;
}

static int file_holding(const void *data, size_t size)
{
    int fd = memfd_create("object", MFD_CLOEXEC);
    if (write(fd, data, size) != (ssize_t)size)
        g_error("cannot write to a file in memory");
    return fd;
}

static size_t exercise_bytes(const void *data, size_t size)
{
    g_autoptr(Object) object = object_new(file_holding(data, size), "/nowhere/object", NULL, NULL);
    return object ? exercise_object(object) : 0;
}
