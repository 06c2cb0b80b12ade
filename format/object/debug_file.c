#include "format/object/debug_file.h"

#include <dlfcn.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MINI_SIZE_LIMIT = 256 << 20,
};

/* What a candidate must have: the build id or, where either file lacks one, the checksum. */
typedef struct {
    const char *build_id;
    bool has_crc;
    uint32_t crc;
    bool debug_information; /* tells a debug file from the stripped program of the same name */
} Wanted;

static bool is_wanted(const ElfFile *file, const Wanted *wanted)
{
    if (wanted->debug_information && !elf_file_section(file, ".symtab", NULL) &&
        !elf_file_section(file, ".debug_info", NULL))
        return false;
    if (wanted->build_id && file->build_id)
        return g_str_equal(file->build_id, wanted->build_id);
    return wanted->has_crc &&
           libdeflate_crc32(0, file->bytes.data, file->bytes.size) == wanted->crc;
}

static ElfFile *open_if_wanted(const char *path, const Wanted *wanted)
{
    g_autoptr(ElfFile) file = elf_file_open(path);
    return file && is_wanted(file, wanted) ? g_steal_pointer(&file) : NULL;
}

/* Tries a path under the target's root, and then under ours. */
G_GNUC_PRINTF(3, 4)
static ElfFile *try_path(const DebugSearch *search, const Wanted *wanted, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *rooted = search->root ? g_build_filename(search->root, path, NULL) : NULL;
    return (rooted ? open_if_wanted(rooted, wanted) : NULL) ?: open_if_wanted(path, wanted);
}

static ElfFile *find_by_build_id(const DebugSearch *search, const Wanted *wanted,
                                 const char *suffix)
{
    const char *id = wanted->build_id;
    if (!id)
        return NULL;
    g_autofree char *list = g_strconcat(DEBUG_FOLDER ":", g_getenv("RECANA_DEBUG_PATH"), NULL);
    g_auto(GStrv) folders = g_strsplit(list, ":", -1);
    ElfFile *file = NULL;
    for (char **folder = folders; *folder && !file; folder++)
        if (**folder)
            file = try_path(search, wanted, "%s/.build-id/%.2s/%s%s", *folder, id, id + 2, suffix);
    return file;
}

static ElfFile *find_by_name(const DebugSearch *search, const Wanted *wanted, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(search->path);
    /* Packages still file their debug information under the names from before /usr was merged. */
    const char *unmerged = g_str_has_prefix(folder, "/usr/") ? folder + strlen("/usr") : folder;
    g_autofree char *own_name = g_path_get_basename(search->path);
    ElfFile *file = NULL;
    if (!g_str_equal(name, own_name))
        file = try_path(search, wanted, "%s/%s", folder, name);
    file = file ?: try_path(search, wanted, "%s/.debug/%s", folder, name);
    file = file ?: try_path(search, wanted, DEBUG_FOLDER "/%s/%s", folder, name);
    return file ?: try_path(search, wanted, DEBUG_FOLDER "/%s/%s", unmerged, name);
}

/* Finds PROGRAM.debug, which needs no link to it. */
static ElfFile *find_by_own_name(const DebugSearch *search, const Wanted *wanted)
{
    g_autofree char *base = g_path_get_basename(search->path);
    g_autofree char *name = g_strconcat(base, ".debug", NULL);
    return wanted->build_id ? find_by_name(search, wanted, name) : NULL;
}

/* libdebuginfod is loaded only here, because it brings some thirty libraries with it. */
static ElfFile *download(const DebugSearch *search, const Wanted *wanted, const char *request)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    if (!search->may_download || !wanted->build_id || !urls || !*urls)
        return NULL;
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, request);
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return NULL;
    g_autofree char *path = NULL;
    int fd = find(client, wanted->build_id, 0, &path);
    end(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return open_if_wanted(path, wanted);
}

/* Splits a section that holds a file's name and then something to check that file by. */
static const char *read_link(ElfFile *file, const char *section, size_t alignment, Bytes *check)
{
    Bytes link = elf_file_contents(file, section);
    size_t length = link.size ? strnlen((const char *)link.data, link.size) : 0;
    size_t offset = (length / alignment + 1) * alignment;
    if (offset + sizeof(uint32_t) > link.size)
        return NULL;
    *check = (Bytes){link.data + offset, link.size - offset};
    return (const char *)link.data;
}

ElfFile *debug_file_find(const DebugSearch *search, ElfFile *program)
{
    Wanted wanted = {.build_id = program->build_id, .debug_information = true};
    ElfFile *file = find_by_build_id(search, &wanted, ".debug");
    Bytes crc;
    const char *name = file ? NULL : read_link(program, ".gnu_debuglink", sizeof wanted.crc, &crc);
    if (name) {
        wanted.has_crc = true;
        memcpy(&wanted.crc, crc.data, sizeof wanted.crc);
        file = find_by_name(search, &wanted, name);
    }
    file = file ?: find_by_own_name(search, &wanted);
    return file ?: download(search, &wanted, "debuginfod_find_debuginfo");
}

ElfFile *debug_file_find_build(const DebugSearch *search, const char *build_id)
{
    /* The id comes from an experiment, and becomes part of a path. */
    if (strlen(build_id) < 4 || build_id[strspn(build_id, "0123456789abcdef")])
        return NULL;
    Wanted wanted = {.build_id = build_id};
    ElfFile *file = find_by_build_id(search, &wanted, "");
    file = file ?: find_by_build_id(search, &wanted, ".debug");
    file = file ?: find_by_own_name(search, &wanted);
    file = file ?: download(search, &wanted, "debuginfod_find_executable");
    return file ?: download(search, &wanted, "debuginfod_find_debuginfo");
}

ElfFile *debug_file_find_shared(const DebugSearch *search, ElfFile *debug_file)
{
    Bytes id;
    const char *name = read_link(debug_file, ".gnu_debugaltlink", 1, &id);
    if (!name)
        return NULL;
    g_autofree char *build_id = bytes_to_hex(id);
    Wanted wanted = {.build_id = build_id};
    /* A relative name starts at the real file, not at a link to it in .build-id. */
    g_autofree char *real_path = realpath(debug_file->path, NULL);
    g_autofree char *folder = g_path_get_dirname(real_path ?: debug_file->path);
    ElfFile *file = try_path(search, &wanted, "%s/%s", name[0] == '/' ? "" : folder, name);
    file = file ?: find_by_build_id(search, &wanted, ".debug");
    return file ?: download(search, &wanted, "debuginfod_find_debuginfo");
}

ElfFile *debug_file_unpack_mini(ElfFile *program)
{
    Bytes packed = elf_file_contents(program, ".gnu_debugdata");
    lzma_ret result = packed.size ? LZMA_BUF_ERROR : LZMA_DATA_ERROR;
    for (size_t room = 16 * packed.size; result == LZMA_BUF_ERROR && room <= MINI_SIZE_LIMIT;
         room *= 4) {
        g_autofree uint8_t *data = g_malloc(room);
        uint64_t memory = MINI_SIZE_LIMIT;
        size_t used = 0, size = 0;
        result = lzma_stream_buffer_decode(&memory, 0, NULL, packed.data, &used, packed.size, data,
                                           &size, room);
        if (result == LZMA_OK)
            return elf_file_new_take(g_steal_pointer(&data), size, program->path, NULL);
    }
    return NULL;
}
