#include "collect/exact/files.h"

#include "collect/system.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

typedef struct {
    Module *module;
    struct timespec modified;
} CodeFile;

struct CodeFiles {
    Catalog *catalog;
    GHashTable *by_inode;
};

CodeFiles *code_files_new(Catalog *catalog)
{
    CodeFiles *files = g_new(CodeFiles, 1);
    *files = (CodeFiles){catalog, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return files;
}

void code_files_free(CodeFiles *files)
{
    g_hash_table_unref(files->by_inode);
    g_free(files);
}

static int open_if_mapped(const char *path, const WireMapping *mapping, struct stat *status)
{
    bool same = stat(path, status) == 0 && S_ISREG(status->st_mode) &&
                status->st_dev == mapping->device && status->st_ino == mapping->inode;
    return same ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* A file that has no name, such as a memfd, may still be open in the process. */
static int open_mapped(const WireMessage *message, struct stat *status)
{
    int fd = open_if_mapped(message->text, &message->mapping, status);
    if (fd >= 0)
        return fd;
    g_autoptr(GArray) numbers = system_numbered_entries("/proc/%d/fd", message->pid);
    for (guint i = 0; fd < 0 && i < numbers->len; i++) {
        g_autofree char *path =
            g_strdup_printf("/proc/%d/fd/%d", message->pid, g_array_index(numbers, int, i));
        fd = open_if_mapped(path, &message->mapping, status);
    }
    return fd;
}

static Module *find_module(CodeFiles *files, const WireMessage *message)
{
    g_autofree char *key =
        g_strdup_printf("%" PRIx64 ":%" PRIx64, message->mapping.device, message->mapping.inode);
    CodeFile *file = g_hash_table_lookup(files->by_inode, key);
    if (file && message->count)
        return file->module;

    /* The mapping is new, and its inode may by now hold another build. */
    struct stat status = {0};
    g_auto(Fd) fd = open_mapped(message, &status);
    if (file && (fd < 0 || !memcmp(&file->modified, &status.st_mtim, sizeof status.st_mtim)))
        return file->module;
    Object *object = fd < 0 ? NULL : object_new(g_steal_fd(&fd), message->text, NULL, NULL);
    file = g_new(CodeFile, 1);
    file->modified = status.st_mtim;
    file->module = catalog_add_module(files->catalog, object ? OBJECT_ELF : OBJECT_UNREADABLE,
                                      message->text, object);
    g_hash_table_insert(files->by_inode, g_steal_pointer(&key), file);
    return file->module;
}

Module *code_files_find(CodeFiles *files, const WireMessage *message, uint64_t *shift)
{
    Module *module = find_module(files, message);
    uint64_t address = message->mapping.offset;
    if (module->object)
        object_code_address(module->object, message->mapping.offset, &address);
    *shift = address - message->mapping.start;
    return module;
}
