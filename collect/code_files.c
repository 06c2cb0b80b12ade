#include "collect/code_files.h"

#include "collect/sample/loader.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

typedef struct {
    uint64_t entry, loader; /* the program's entry point and the loader's base */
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

typedef struct {
    Start start;
    GArray *files;
} Scan;

static void add_file(const MappedCode *code, void *data)
{
    Scan *scan = data;
    if (code->path[0] != '/' || mapped_code_is_anonymous(code))
        return;
    const char *deleted = g_strrstr(code->path, " (deleted)");
    CodeFile file = {
        CODE_LIBRARY, code->start, code->offset, code->inode,
        g_strndup(code->path, deleted ? (size_t)(deleted - code->path) : strlen(code->path))};
    if (scan->start.entry >= code->start && scan->start.entry < code->end) {
        file.kind = CODE_PROGRAM;
    } else if (scan->start.loader && code->end > scan->start.loader) {
        /* The first code above the loader's base is its own. */
        file.kind = CODE_LOADER;
        scan->start.loader = 0;
    }
    g_array_append_val(scan->files, file);
}

GArray *code_files(pid_t tid, GError **error)
{
    Scan scan = {0};
    if (!read_start(tid, &scan.start, error))
        return NULL;
    scan.files = g_array_new(false, false, sizeof(CodeFile));
    g_array_set_clear_func(scan.files, code_file_clear);
    mapped_code_foreach(tid, add_file, &scan);
    g_array_sort(scan.files, compare_files);
    return scan.files;
}

int code_file_open(const CodeFile *file, pid_t tid)
{
    g_autofree char *in_root = g_strdup_printf("/proc/%d/root%s", tid, file->path);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
    const char *places[] = {file->path, in_root, program};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        struct stat status;
        if (stat(places[i], &status) == 0 && status.st_ino == file->inode)
            return open(places[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    }
    errno = ESTALE;
    return -1;
}

uint64_t code_file_bias(const CodeFile *file, Object *object)
{
    uint64_t linked = file->offset;
    object_code_address(object, file->offset, &linked);
    return file->start - linked;
}
