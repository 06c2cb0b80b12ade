#include "format/object/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

enum {
    /* A file this small is copied, which is as quick as mapping it and outlasts a rewrite. */
    COPY_LIMIT = 256 << 10,
    /* The two ends of a file hold its build id and the sizes of its segments and sections. */
    END_SIZE = 1024,
    /* Deflate cannot pack more tightly, and no real debug section does under zstd. */
    MAX_COMPRESSION = 1032,
    /* Zeros after a buffer, because libdw trusts a string at its end to be terminated. */
    PADDING = 8,
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older C libraries lack */
};

/* Touching a mapped page raises SIGBUS once its file has been truncated. Zeros take the page's
 * place, and the readers treat them like any other damage. */
static void replace_lost_page(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    size_t size = getpagesize();
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (info->si_code != BUS_ADRERR || mmap(page, size, PROT_READ, flags, -1, 0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static bool load(ElfFile *file, int fd, size_t size)
{
    if (size <= COPY_LIMIT) {
        uint8_t *copy = g_malloc0(size + PADDING);
        ssize_t length = pread(fd, copy, size, 0);
        file->bytes = (Bytes){copy, MAX(length, 0)};
        return length >= 0;
    }
    struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    void *map = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (map == MAP_FAILED)
        return false;
    file->bytes = (Bytes){map, size};
    file->mapped = true;
    return true;
}

static uint64_t digest_ends(const ElfFile *file)
{
    if (!file->mapped)
        return 0;
    const uint8_t *start = file->bytes.data, *end = start + file->bytes.size;
    return XXH3_64bits(start, END_SIZE) ^ XXH3_64bits(end - END_SIZE, END_SIZE);
}

static bool parse(ElfFile *file, GError **error)
{
    elf_version(EV_CURRENT);
    file->ends_digest = digest_ends(file);
    file->elf = elf_memory((char *)file->bytes.data, file->bytes.size);
    if (!gelf_getehdr(file->elf, &file->header) || file->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error_fail(error, "%s is not a little-endian ELF file", file->path);
    const void *id;
    ssize_t length = dwelf_elf_gnu_build_id(file->elf, &id);
    if (length > 1 && length <= END_SIZE)
        file->build_id = bytes_to_hex((Bytes){id, length});
    return true;
}

static ElfFile *elf_file_new_empty(const char *path)
{
    ElfFile *file = g_new0(ElfFile, 1);
    file->path = g_strdup(path);
    file->buffers = g_ptr_array_new_with_free_func(g_free);
    return file;
}

ElfFile *elf_file_new(int fd, const char *path, GError **error)
{
    g_autoptr(ElfFile) file = elf_file_new_empty(path);
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        (void)error_fail(error, "%s is not a regular file", path);
        return NULL;
    }
    if (!load(file, fd, status.st_size)) {
        (void)error_fail(error, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    file->modified = status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
    return parse(file, error) ? g_steal_pointer(&file) : NULL;
}

ElfFile *elf_file_new_take(void *data, size_t size, const char *path, GError **error)
{
    g_autoptr(ElfFile) file = elf_file_new_empty(path);
    file->bytes = (Bytes){data, size};
    return parse(file, error) ? g_steal_pointer(&file) : NULL;
}

ElfFile *elf_file_open(const char *path)
{
    /* Merely opening a device or a FIFO can block or have effects. */
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    ElfFile *file = elf_file_new(fd, path, NULL);
    close(fd);
    return file;
}

void elf_file_free(ElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->mapped)
        munmap((void *)file->bytes.data, file->bytes.size);
    else
        g_free((void *)file->bytes.data);
    g_ptr_array_unref(file->buffers);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

bool elf_file_was_rewritten(const ElfFile *file)
{
    return digest_ends(file) != file->ends_digest;
}

Bytes elf_file_range(const ElfFile *file, uint64_t offset, uint64_t size)
{
    if (offset > file->bytes.size || size > file->bytes.size - offset)
        return (Bytes){0};
    return (Bytes){file->bytes.data + offset, size};
}

const char *elf_file_section_name(const ElfFile *file, const GElf_Shdr *section)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return "";
    return elf_strptr(file->elf, names, section->sh_name) ?: "";
}

bool elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *section)
{
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
        GElf_Shdr header;
        if (!gelf_getshdr(scn, &header) || header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        const char *own = elf_file_section_name(file, &header);
        if (g_str_has_prefix(own, ".zdebug") ? g_str_equal(own + 2, name + 1)
                                             : g_str_equal(own, name)) {
            if (section)
                *section = header;
            return true;
        }
    }
    return false;
}

static bool decompress_zlib(Bytes packed, void *out, size_t size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool ok = decompressor && libdeflate_zlib_decompress(decompressor, packed.data, packed.size,
                                                         out, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return ok;
}

/* libelf would do this three times more slowly, and only its recent versions know zstd. */
static Bytes decompress(ElfFile *file, Bytes raw, size_t skip, uint32_t method, uint64_t size)
{
    Bytes packed = {raw.data + skip, raw.size - skip};
    g_autofree uint8_t *out =
        size / MAX_COMPRESSION <= packed.size ? g_try_malloc0(size + PADDING) : NULL;
    if (!out || !(method == COMPRESSED_BY_ZSTD
                      ? ZSTD_decompress(out, size, packed.data, packed.size) == size
                      : decompress_zlib(packed, out, size)))
        return (Bytes){0};
    g_ptr_array_add(file->buffers, out);
    return (Bytes){g_steal_pointer(&out), size};
}

Bytes elf_file_contents(ElfFile *file, const char *name)
{
    GElf_Shdr section;
    if (!elf_file_section(file, name, &section))
        return (Bytes){0};
    Bytes raw = elf_file_range(file, section.sh_offset, section.sh_size);
    if (section.sh_flags & SHF_COMPRESSED) {
        union {
            Elf32_Chdr narrow;
            Elf64_Chdr wide;
        } header;
        if (raw.size < sizeof header)
            return (Bytes){0};
        memcpy(&header, raw.data, sizeof header);
        if (gelf_getclass(file->elf) == ELFCLASS32)
            return decompress(file, raw, sizeof header.narrow, header.narrow.ch_type,
                              header.narrow.ch_size);
        return decompress(file, raw, sizeof header, header.wide.ch_type, header.wide.ch_size);
    }
    if (g_str_has_prefix(elf_file_section_name(file, &section), ".zdebug")) {
        struct __attribute__((packed)) {
            char magic[4];
            uint64_t size;
        } header;
        if (raw.size < sizeof header)
            return (Bytes){0};
        memcpy(&header, raw.data, sizeof header);
        return decompress(file, raw, sizeof header, ELFCOMPRESS_ZLIB, GUINT64_FROM_BE(header.size));
    }
    return raw;
}

bool elf_file_segment(const ElfFile *file, uint32_t type, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
        if (segment->p_type == type)
            return true;
    return false;
}

char *bytes_to_hex(Bytes bytes)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < bytes.size; i++)
        g_string_append_printf(hex, "%02x", bytes.data[i]);
    return g_string_free(hex, false);
}
