#include "collect/maps.h"

#include "collect/system.h"

#include <inttypes.h>
#include <stdio.h>

static void entry_clear(void *entry)
{
    g_free(((MapsEntry *)entry)->path);
}

GArray *maps_read(pid_t pid)
{
    GArray *entries = g_array_new(false, false, sizeof(MapsEntry));
    g_array_set_clear_func(entries, entry_clear);
    g_autofree char *text = system_read("/proc/%d/maps", system_live_task(pid));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        MapsEntry entry;
        char access[5];
        int path = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &entry.start,
                   &entry.end, access, &entry.offset, &entry.inode, &path) != 5)
            continue;
        entry.writable = access[1] == 'w';
        entry.executable = access[2] == 'x';
        entry.path = g_strdup(line + path);
        g_array_append_val(entries, entry);
    }
    return entries;
}
