#include "tests/support/inspect.h"

#include "format/object/demangle.h"

#include <fcntl.h>

Object *inspect_open(Sandbox *box, const char *name)
{
    g_autoptr(GError) error = NULL;
    const char *path = sandbox_path(box, name);
    Object *object = object_new(open(path, O_RDONLY), path, NULL, &error);
    assert_no_error(error);
    return object;
}

const char *inspect_name(Object *object, uint64_t address)
{
    Symbol function;
    return object_function_at(object, address, &function) ? function.name : "none";
}

Symbol inspect_symbol(Object *object, const char *name)
{
    Symbol symbol;
    if (!object_symbol_named(object, name, &symbol))
        fail_msg("no symbol %s", name);
    return symbol;
}

static void print_places(size_t index G_GNUC_UNUSED, const SourcePlace *places, size_t depth,
                         void *text)
{
    for (size_t i = 0; i < depth; i++) {
        g_autofree char *name = demangle(places[i].function ?: "?");
        g_string_append_printf(text, "%s%s", i ? " > " : "", name);
        if (places[i].file)
            g_string_append_printf(text, " %s:%u", strrchr(places[i].file, '/') + 1,
                                   places[i].line);
    }
    g_string_append_c(text, '\n');
}

const char *inspect_places(Sandbox *box, Object *object, Symbol function, bool lines)
{
    g_autofree uint64_t *addresses = g_new(uint64_t, function.size);
    for (size_t i = 0; i < function.size; i++)
        addresses[i] = function.address + i;
    GString *text = g_string_new(NULL);
    object_locate(object, addresses, function.size, lines, print_places, text);
    g_ptr_array_add(box->strings, text->str);
    return g_string_free(text, false);
}
