#include "collect/probe/maps.h"

#include "collect/system.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    uint64_t entry, loader; /* an address in each of the two files */
} Start;

static bool read_start(pid_t tid, Start *start, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", tid);
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, error))
        return false;
    const Elf64_auxv_t *entries = (const Elf64_auxv_t *)bytes;
    for (size_t i = 0; i < size / sizeof *entries; i++) {
        if (entries[i].a_type == AT_ENTRY)
            start->entry = entries[i].a_un.a_val;
        if (entries[i].a_type == AT_BASE)
            start->loader = entries[i].a_un.a_val;
    }
    return start->entry || error_fail(error, "process %d is not a 64-bit program", tid);
}

static void code_file_clear(void *file)
{
    g_free(((CodeFile *)file)->path);
}

/* Libraries are mapped from the top down. */
static int compare_files(const void *a, const void *b)
{
    const CodeFile *x = a, *y = b;
    if (x->kind != y->kind)
        return (int)x->kind - (int)y->kind;
    return (x->start < y->start) - (x->start > y->start);
}

GArray *code_files(pid_t tid, GError **error)
{
    Start start = {0};
    if (!read_start(tid, &start, error))
        return NULL;
    g_autofree char *text = system_read("/proc/%d/maps", tid);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    GArray *files = g_array_new(false, false, sizeof(CodeFile));
    g_array_set_clear_func(files, code_file_clear);

    uint64_t loader_inode = 0;
    for (char **line = lines; *line; line++) {
        CodeFile file;
        uint64_t end;
        char executable;
        int path = 0;
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers.
        sscanf(*line, "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %*s %" SCNu64 " %n",
               &file.start, &end, &executable, &file.offset, &file.inode, &path);
        if (!path || (*line)[path] != '/')
            continue;
        if (file.start == start.loader)
            loader_inode = file.inode;
        if (executable != 'x')
            continue;
        file.kind = start.entry >= file.start && start.entry < end ? CODE_PROGRAM
                    : file.inode == loader_inode                   ? CODE_LOADER
                                                                   : CODE_LIBRARY;
        file.path = g_strdup(*line + path);
        g_array_append_val(files, file);
    }
    g_array_sort(files, compare_files);
    return files;
}
