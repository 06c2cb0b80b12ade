/* Where in a process the symbol of mem:SYMBOL lies. */
#include "collect/event/sources.h"
#include "collect/system.h"
#include "format/object/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

bool event_list_needs_program(const GPtrArray *events)
{
    for (guint i = 0; i < events->len; i++)
        if (((Event *)events->pdata[i])->watched_symbol)
            return true;
    return false;
}

/* Looks in the file behind one line of /proc/PID/maps, if that line maps code. */
static bool find_in_mapping(pid_t pid, const char *line, const char *name, Symbol *symbol)
{
    uint64_t start, offset, linked;
    char executable;
    const char *path = strchr(line, '/');
    if (!path ||
        sscanf(line, "%" SCNx64 "-%*x %*c%*c%c%*c %" SCNx64, &start, &executable, &offset) != 3 ||
        executable != 'x')
        return false;
    g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
    g_autofree char *reachable = g_strconcat(root, path, NULL);
    int fd = open(reachable, O_RDONLY | O_CLOEXEC);
    g_autoptr(Object) object = fd < 0 ? NULL : object_new(fd, path, root, NULL);
    if (!object || !object_code_address(object, offset, &linked) ||
        !object_symbol_named(object, name, symbol))
        return false;
    symbol->address += start - linked;
    return true;
}

static bool locate(Event *event, pid_t pid, GError **error)
{
    g_autofree char *maps = system_read("/proc/%d/maps", pid);
    if (!maps)
        return error_fail(error, "event %s: cannot read the memory map of process %d", event->name,
                          pid);
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        Symbol symbol;
        if (find_in_mapping(pid, *line, event->watched_symbol, &symbol)) {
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
