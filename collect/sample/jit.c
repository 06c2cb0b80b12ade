#include "collect/sample/jit.h"

#include "collect/system.h"
#include "format/object/perf_map.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

struct Jit {
    Catalog *catalog;
    Module *module;
    PerfMap *map;
    int64_t started;
    uid_t owner;
    int folder; /* the process's own /tmp, held open because Java writes its map as it exits */
    char *name;
};

/* The last number on a line of /proc/PID/status. */
static long status_field(const char *status, const char *key, long otherwise)
{
    const char *line = status ? strstr(status, key) : NULL;
    const char *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', (size_t)(end - line)) : NULL;
    return tab ? strtol(tab, NULL, 10) : otherwise;
}

Jit *jit_new(Catalog *catalog, pid_t pid, int64_t started)
{
    enum {
        FOLDER = O_PATH | O_DIRECTORY | O_CLOEXEC
    };
    g_autofree char *status = system_read("/proc/%d/status", pid);
    g_autofree char *tmp = g_strdup_printf("/proc/%d/root/tmp", system_live_task(pid));
    int folder = open(tmp, FOLDER);
    Jit *jit = g_new(Jit, 1);
    *jit = (Jit){
        .catalog = catalog,
        .module = catalog_add_module(catalog, OBJECT_JIT, "[jit]", NULL),
        .map = perf_map_new(),
        .started = started,
        .owner = (uid_t)status_field(status, "\nUid:", geteuid()),
        .folder = folder >= 0 ? folder : open("/tmp", FOLDER),
        .name = g_strdup_printf("perf-%ld.map", status_field(status, "\nNSpid:", pid)),
    };
    return jit;
}

void jit_free(Jit *jit)
{
    jit_name_frames(jit);
    if (jit->folder >= 0)
        close(jit->folder);
    perf_map_free(jit->map);
    g_free(jit->name);
    g_free(jit);
}

Module *jit_module(Jit *jit)
{
    return jit->module;
}

/* Anyone can put a file in /tmp, so only one that the process's own user wrote is read. */
static bool is_trusted(const Jit *jit, int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 1 &&
           file.st_uid == jit->owner && file.st_mtime + 1 >= jit->started / NS_PER_SECOND;
}

static bool find_function(void *map, uint64_t address, Symbol *function)
{
    return perf_map_function_at(map, address, function);
}

void jit_name_frames(Jit *jit)
{
    if (jit->module->unnamed->len == 0)
        return;
    g_auto(Fd) fd =
        openat(jit->folder, jit->name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || !is_trusted(jit, fd))
        return;
    perf_map_read(jit->map, fd);
    catalog_name_frames(jit->catalog, jit->module, find_function, jit->map);
}
