#include "collect/sample/loader.h"

#include "collect/maps.h"
#include "collect/sample/salvage.h"
#include "collect/system.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

struct Loader {
    Catalog *catalog;
    GHashTable *modules; /* by a text that tells one file's contents from another's */
};

Loader *loader_new(Catalog *catalog)
{
    Loader *loader = g_new(Loader, 1);
    *loader = (Loader){catalog, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return loader;
}

void loader_free(Loader *loader)
{
    g_hash_table_unref(loader->modules);
    g_free(loader);
}

bool mapped_code_is_anonymous(const MappedCode *code)
{
    const char *path = code->path;
    if (path[0] != '/')
        return strcmp(path, "[vdso]") != 0;
    return g_str_has_prefix(path, "//") || g_str_has_prefix(path, "/dev/zero") ||
           g_str_has_prefix(path, "/anon_hugepage") || g_str_has_prefix(path, "/SYSV");
}

static Module *add_module(Loader *loader, const char *key, ObjectKind kind, const char *path,
                          Object *object)
{
    Module *module = catalog_add_module(loader->catalog, kind, path, object);
    g_hash_table_insert(loader->modules, g_strdup(key), module);
    return module;
}

static char *key_of_build(const MappedCode *code)
{
    return g_strconcat(code->build_id, " ", code->path, NULL);
}

/* For a process in a chroot, the path at which ana can find the file when the process is gone. */
static char *path_from_here(const char *root, const char *name, const struct stat *file)
{
    g_autofree char *folder = g_file_read_link(root, NULL);
    g_autofree char *path = g_build_filename(folder ? folder : "/", name, NULL);
    struct stat there;
    bool same =
        stat(path, &there) == 0 && there.st_dev == file->st_dev && there.st_ino == file->st_ino;
    return g_strdup(same ? path : name);
}

/* NULL unless `fd` is an ELF file of the right build. */
static Object *open_object(const MappedCode *code, int fd, const char *name, const char *root)
{
    g_autoptr(Object) object = fd < 0 ? NULL : object_new(fd, name, root, NULL);
    bool right =
        object && (!*code->build_id || g_str_equal(object_identity(object), code->build_id));
    return right ? g_steal_pointer(&object) : NULL;
}

/* The module of the file at `candidate`, if that is the file that was mapped. */
static Module *try_file(Loader *loader, const MappedCode *code, const char *name,
                        const char *candidate)
{
    struct stat file;
    if (stat(candidate, &file) != 0 || !S_ISREG(file.st_mode) ||
        (!*code->build_id && file.st_ino != code->inode))
        return NULL;
    /* File systems reuse inodes, and cp rewrites one in place. */
    g_autofree char *key =
        *code->build_id
            ? key_of_build(code)
            : g_strdup_printf("%ju:%ju %jd.%ld %s", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
                              (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec, name);
    Module *module = g_hash_table_lookup(loader->modules, key);
    if (module)
        return module;

    g_autofree char *root = g_strdup_printf("/proc/%d/root", code->pid);
    int fd = open(candidate, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    Object *object = open_object(code, fd, name, root);
    if (!object)
        return NULL;
    g_autofree char *path = path_from_here(root, name, &file);
    return add_module(loader, key, OBJECT_ELF, path, object);
}

static Module *try_open_files(Loader *loader, const MappedCode *code, const char *name)
{
    g_autoptr(GArray) fds = system_numbered_entries("/proc/%d/fd", code->pid);
    Module *module = NULL;
    for (guint i = 0; !module && i < fds->len; i++) {
        g_autofree char *link =
            g_strdup_printf("/proc/%d/fd/%d", code->pid, g_array_index(fds, int, i));
        g_autofree char *path = g_file_read_link(link, NULL);
        if (path && g_str_has_prefix(path, name))
            module = try_file(loader, code, name, link);
    }
    return module;
}

static Module *try_memory(Loader *loader, const MappedCode *code, const char *name)
{
    Object *object = open_object(code, salvage_file(code->pid, code->start, name), name, NULL);
    g_autofree char *key = key_of_build(code);
    return object ? add_module(loader, *code->build_id ? key : "salvaged", OBJECT_ELF, name, object)
                  : NULL;
}

static Module *find_file(Loader *loader, const MappedCode *code, const char *name)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(places, g_strdup(name));
    g_ptr_array_add(places, g_strdup_printf("/proc/%d/root%s", code->pid, name));
    g_ptr_array_add(places, g_strdup_printf("/proc/%d/root%s", code->parent, name));
    g_ptr_array_add(places, g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, code->pid,
                                            code->start, code->end));
    g_ptr_array_add(places, g_strdup_printf("/proc/%d/exe", code->pid));
    Module *module = NULL;
    for (guint i = 0; !module && i < places->len; i++)
        module = try_file(loader, code, name, places->pdata[i]);
    if (!module)
        module = try_open_files(loader, code, name);
    return module ? module : try_memory(loader, code, name);
}

/* A 32-bit program gets another vDSO than rec's own. */
static Module *find_vdso(Loader *loader, const MappedCode *code)
{
    bool native = code->end > UINT32_MAX;
    const char *name = native ? "[vdso]" : "[vdso32]";
    Module *module = g_hash_table_lookup(loader->modules, name);
    if (module)
        return module;
    Object *vdso =
        native ? object_new_vdso(NULL)
               : open_object(code, salvage_image(code->pid, code->start, code->end), name, NULL);
    return vdso ? add_module(loader, name, OBJECT_VDSO, name, vdso) : NULL;
}

static Module *module_of(Loader *loader, const MappedCode *code)
{
    g_autofree char *key = key_of_build(code);
    Module *module =
        code->path[0] == '[' ? find_vdso(loader, code) : g_hash_table_lookup(loader->modules, key);
    if (module)
        return module;

    size_t length =
        strlen(code->path) - (g_str_has_suffix(code->path, DELETED) ? strlen(DELETED) : 0);
    g_autofree char *name = g_strndup(code->path, length);
    MappedCode live = *code;
    live.pid = system_live_task(code->pid);
    module = find_file(loader, &live, name);
    if (module || g_str_has_prefix(name, "/memfd:"))
        return module;

    g_autofree char *missing = g_strconcat("missing ", key, NULL);
    module = g_hash_table_lookup(loader->modules, missing);
    return module ? module : add_module(loader, missing, OBJECT_UNREADABLE, name, NULL);
}

Mapping loader_load(Loader *loader, const MappedCode *code)
{
    Module *module = module_of(loader, code);
    uint64_t address = code->offset;
    if (module && module->object)
        object_code_address(module->object, code->offset, &address);
    return (Mapping){code->start, code->end, code->start - address, module};
}

void mapped_code_foreach(pid_t pid, MappedCodeVisitor *visit, void *data)
{
    g_autoptr(GArray) maps = maps_read(pid);
    for (guint i = 0; i < maps->len; i++) {
        const MapsEntry *entry = &g_array_index(maps, MapsEntry, i);
        if (entry->executable)
            visit(&(MappedCode){pid, pid, entry->start, entry->end, entry->offset, entry->path, "",
                                entry->inode},
                  data);
    }
}
