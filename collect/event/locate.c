/* Where in a process the symbol of mem:SYMBOL lies. */
#include "collect/code_files.h"
#include "collect/event/sources.h"
#include "format/object/symbols.h"

bool event_list_needs_program(const GPtrArray *events)
{
    for (guint i = 0; i < events->len; i++)
        if (((Event *)events->pdata[i])->watched_symbol)
            return true;
    return false;
}

static bool find_in_file(pid_t pid, const CodeFile *file, const char *name, Symbol *symbol)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    int fd = code_file_open(file, pid);
    g_autoptr(Object) object = fd < 0 ? NULL : object_new(fd, file->path, root, NULL);
    if (!object || !object_symbol_named(object, name, symbol))
        return false;
    symbol->address += code_file_bias(file, object);
    return true;
}

static bool locate(Event *event, pid_t pid, GError **error)
{
    g_autoptr(GArray) files = code_files(pid, error);
    if (!files)
        return false;
    for (guint i = 0; i < files->len; i++) {
        Symbol symbol;
        if (find_in_file(pid, &g_array_index(files, CodeFile, i), event->watched_symbol, &symbol)) {
            breakpoint_place(event, symbol.address, symbol.size);
            /* In another program the same address would be something else. */
            event->attr.remove_on_exec = true;
            return true;
        }
    }
    return error_fail(error,
                      "event %s: the program has no symbol %s. If it is in a library, attach "
                      "with -p once that is loaded",
                      event->name, event->watched_symbol);
}

bool event_list_locate(GPtrArray *events, pid_t pid, GError **error)
{
    for (guint i = 0; i < events->len; i++) {
        Event *event = events->pdata[i];
        if (event->watched_symbol && pid <= 0)
            return error_usage(error,
                               "event %s: a symbol belongs to one process, so it cannot go with -a",
                               event->name);
        if (event->watched_symbol && !locate(event, pid, error))
            return false;
    }
    return true;
}
