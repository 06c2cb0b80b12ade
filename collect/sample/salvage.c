#include "collect/sample/salvage.h"

#include "collect/maps.h"
#include "collect/system.h"

#include <elf.h>
#include <sys/mman.h>

#define READ_AT(fd, value, offset) \
    (pread(fd, &(value), sizeof(value), (off_t)(offset)) == sizeof(value))
#define WRITE_AT(fd, value, offset) \
    (pwrite(fd, &(value), sizeof(value), (off_t)(offset)) == sizeof(value))

/* The dynamic loader has turned the places of the symbols into addresses in the process. */
static bool unrelocate(int fd, const Elf64_Phdr *dynamic, uint64_t base)
{
    Elf64_Dyn entry;
    for (uint64_t at = dynamic->p_offset; READ_AT(fd, entry, at) && entry.d_tag != DT_NULL;
         at += sizeof entry) {
        if ((entry.d_tag != DT_SYMTAB && entry.d_tag != DT_STRTAB) || entry.d_un.d_ptr < base)
            continue;
        entry.d_un.d_ptr -= base;
        if (!WRITE_AT(fd, entry, at))
            return false;
    }
    return true;
}

static bool mend(int fd, uint64_t base)
{
    Elf64_Ehdr header;
    if (!READ_AT(fd, header, 0) || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0; /* sections are not loaded */
    Elf64_Phdr segment;
    for (size_t i = 0;
         i < header.e_phnum && READ_AT(fd, segment, header.e_phoff + i * sizeof segment); i++) {
        if (segment.p_type == PT_DYNAMIC && header.e_type == ET_DYN &&
            !unrelocate(fd, &segment, base))
            return false;
    }
    return WRITE_AT(fd, header, 0);
}

int salvage_file(pid_t pid, uint64_t address, const char *path)
{
    g_autoptr(GArray) maps = maps_read(pid);
    const MapsEntry *entries = (const MapsEntry *)maps->data, *first = NULL;
    for (guint i = 0; i < maps->len && entries[i].start <= address; i++) {
        if (entries[i].offset == 0 && entries[i].inode && g_str_has_prefix(entries[i].path, path))
            first = &entries[i];
    }
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (first)
        system_read_memory(pid, first->start, SELFMAG, bytes);
    if (bytes->len < SELFMAG || memcmp(bytes->data, ELFMAG, SELFMAG) != 0)
        return -1;

    g_auto(Fd) fd = memfd_create("salvage", MFD_CLOEXEC);
    const MapsEntry *entry = first;
    /* The gaps between segments cannot be read, and nothing needs them. */
    for (; entry < entries + maps->len && entry->inode == first->inode; entry++) {
        system_read_memory(pid, entry->start, entry->end - entry->start, bytes);
        if (pwrite(fd, bytes->data, bytes->len, (off_t)entry->offset) != bytes->len)
            return -1;
    }
    return address < entry[-1].end && mend(fd, first->start) ? g_steal_fd(&fd) : -1;
}

int salvage_image(pid_t pid, uint64_t start, uint64_t end)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    system_read_memory(pid, start, end - start, bytes);
    g_auto(Fd) fd = memfd_create("salvage", MFD_CLOEXEC);
    return write(fd, bytes->data, bytes->len) == (ssize_t)(end - start) ? g_steal_fd(&fd) : -1;
}
