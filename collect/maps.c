#include "collect/maps.h"

#include "collect/system.h"

#include <inttypes.h>
#include <stdio.h>

static void entry_clear(void *entry)
{
    g_free(((MapsEntry *)entry)->path);
}

static GArray *read_entries(pid_t pid, const char *file)
{
    GArray *entries = g_array_new(false, false, sizeof(MapsEntry));
    g_array_set_clear_func(entries, entry_clear);
    g_autofree char *text = system_read("/proc/%d/%s", system_live_task(pid), file);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (g_str_has_prefix(line, "Rss:") && entries->len)
            g_array_index(entries, MapsEntry, entries->len - 1).resident =
                1024 * g_ascii_strtoll(line + strlen("Rss:"), NULL, 10);
        MapsEntry entry = {0};
        char access[5];
        int path = 0;
        if (g_ascii_isupper(*line) ||
            sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &entry.start,
                   &entry.end, access, &entry.offset, &entry.inode, &path) != 5)
            continue;
        entry.readable = access[0] == 'r';
        entry.writable = access[1] == 'w';
        entry.executable = access[2] == 'x';
        entry.path = g_strdup(line + path);
        g_array_append_val(entries, entry);
    }
    return entries;
}

GArray *maps_read(pid_t pid)
{
    return read_entries(pid, "maps");
}

GArray *maps_measure(pid_t pid)
{
    return read_entries(pid, "smaps");
}
