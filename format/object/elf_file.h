/* One ELF file in memory, which may be damaged or be rewritten while it is open. Private to this
 * folder. What it returns lives as long as it does. */
#pragma once

#include "format/error.h"

#include <gelf.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef struct {
    Elf *elf;
    GElf_Ehdr header;
    Bytes bytes;
    char *path;
    char *build_id;   /* in hex, or NULL */
    int64_t modified; /* nanoseconds since 1970 */
    bool mapped;
    uint64_t ends_digest;
    GPtrArray *buffers;
} ElfFile;

/* Leaves `fd` open. */
ElfFile *elf_file_new(int fd, const char *path, GError **error);

/* Takes over `data`, which came from g_malloc. */
ElfFile *elf_file_new_take(void *data, size_t size, const char *path, GError **error);

/* NULL unless `path` is a regular file that holds ELF. */
ElfFile *elf_file_open(const char *path);

void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* Whether another build has been written over the file since it was opened. */
bool elf_file_was_rewritten(const ElfFile *file);

/* Empty unless the whole range is in the file. */
Bytes elf_file_range(const ElfFile *file, uint64_t offset, uint64_t size);

/* Never NULL. */
const char *elf_file_section_name(const ElfFile *file, const GElf_Shdr *section);

/* Finds a section that has contents. ".debug_x" also finds ".zdebug_x". `section` may be NULL. */
bool elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *section);

/* A section's contents, decompressed anew on each call. Empty if it is absent or damaged. */
Bytes elf_file_contents(ElfFile *file, const char *name);

bool elf_file_segment(const ElfFile *file, uint32_t type, GElf_Phdr *segment);

char *bytes_to_hex(Bytes bytes);
