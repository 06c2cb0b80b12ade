#include "format/object/debug_file.h"
#include "format/object/dwarf_view.h"
#include "format/object/internal.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <xxhash.h>

#define VDSO_PATH "[vdso]"

/* Takes over `file`, which may be NULL. */
static Object *object_wrap(ElfFile *file, const char *path)
{
    if (!file)
        return NULL;
    Object *object = g_new0(Object, 1);
    object->file = file;
    object->path = g_strdup(path);
    object->strings = g_string_chunk_new(1024);
    object->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(object->segments, segment);
    return object;
}

Object *object_new(int fd, const char *path, const char *root, GError **error)
{
    Object *object = object_wrap(elf_file_new(fd, path, error), path);
    close(fd);
    if (object && root) {
        object->root = g_strdup(root);
        /* A root under /proc vanishes with its process. */
        object_file_with(object, ".symtab");
    }
    return object;
}

Object *object_new_vdso(GError **error)
{
    const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!header) {
        (void)error_fail(error, "this kernel has no vDSO");
        return NULL;
    }
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return object_wrap(elf_file_new_take(g_memdup2(header, size), size, VDSO_PATH, error),
                       VDSO_PATH);
}

/* The chroot or unpacked image that a file lies in, if it has debug files of its own. */
static char *enclosing_root(const char *path)
{
    g_autofree char *root = g_strdup(path);
    for (char *slash; (slash = strrchr(root, '/')) && slash > root;) {
        *slash = '\0';
        g_autofree char *folder = g_strconcat(root, DEBUG_FOLDER, NULL);
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&root);
    }
    return NULL;
}

Object *object_find(const char *path, const char *identity)
{
    if (!*identity)
        return NULL;
    g_autofree char *root = enclosing_root(path);
    Object *object = g_str_equal(path, VDSO_PATH) ? object_new_vdso(NULL)
                                                  : object_wrap(elf_file_open(path), path);
    if (!object || !g_str_equal(object_identity(object), identity)) {
        object_free(object);
        DebugSearch search = {.path = path, .root = root, .may_download = true};
        object = object_wrap(debug_file_find_build(&search, identity), path);
    }
    if (object) {
        object->root = g_steal_pointer(&root);
        object->may_download = true;
    }
    return object;
}

void object_free(Object *object)
{
    if (!object)
        return;
    ObjectSlot slots[] = {object->cfi, object->frame_dwarf, object->unwind_entries, object->symbols,
                          object->plt, object->go_table,    object->debug_info};
    for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
        if (slots[i].state)
            slots[i].destroy(slots[i].state);
    elf_file_free(object->debug_file);
    elf_file_free(object->file);
    g_array_unref(object->segments);
    g_string_chunk_free(object->strings);
    g_free(object->identity);
    g_free(object->root);
    g_free(object->path);
    g_free(object);
}

const char *object_identity(Object *object)
{
    if (object->file->build_id)
        return object->file->build_id;
    if (!object->identity) {
        /* Of the whole file: an edit that only moves lines leaves the code as it was. */
        XXH128_hash_t digest = XXH3_128bits(object->file->bytes.data, object->file->bytes.size);
        object->identity =
            g_strdup_printf("xxh128:%016" PRIx64 "%016" PRIx64, digest.high64, digest.low64);
    }
    return object->identity;
}

uint64_t object_entry(Object *object)
{
    return object->file->header.e_entry;
}

bool object_is_32_bit(Object *object)
{
    return object->file->header.e_ident[EI_CLASS] == ELFCLASS32;
}

int64_t object_modified(Object *object)
{
    return object->file->modified;
}

bool object_data_extent(Object *object, uint64_t *data, uint64_t *bss, uint64_t *end)
{
    for (size_t i = object->segments->len; i-- > 0;) {
        const GElf_Phdr *segment = &g_array_index(object->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_W) {
            *data = segment->p_vaddr;
            *bss = *data + segment->p_filesz;
            *end = *data + segment->p_memsz;
            return true;
        }
    }
    return false;
}

bool object_code_address(Object *object, uint64_t offset, uint64_t *address)
{
    /* lld and mold begin a segment in the page where another ends, so the offset may lie in a
     * segment of data. Such a segment counts only if no code does: mprotect can make it code. */
    const GElf_Phdr *found = NULL;
    for (size_t i = 0; i < object->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(object->segments, GElf_Phdr, i);
        uint64_t first_page = segment->p_offset - segment->p_offset % getpagesize();
        if (offset < first_page || offset >= segment->p_offset + segment->p_filesz)
            continue;
        if (!found || segment->p_flags & PF_X)
            found = segment;
        if (found->p_flags & PF_X)
            break;
    }
    if (found)
        *address = found->p_vaddr + (offset - found->p_offset);
    return found;
}

static const GElf_Phdr *segment_at(Object *object, uint64_t address)
{
    for (size_t i = 0; i < object->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(object->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool object_file_offset(Object *object, uint64_t address, uint64_t *offset)
{
    const GElf_Phdr *segment = segment_at(object, address);
    if (segment)
        *offset = segment->p_offset + (address - segment->p_vaddr);
    return segment;
}

/* Some tools leave the program's segments in its debug file, where they describe nothing. */
static bool is_debug_file(const ElfFile *file)
{
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
        GElf_Shdr section;
        if (gelf_getshdr(scn, &section) && section.sh_flags & SHF_EXECINSTR)
            return section.sh_type == SHT_NOBITS;
    }
    return false;
}

const uint8_t *object_bytes(Object *object, uint64_t address, size_t *size)
{
    const GElf_Phdr *segment = segment_at(object, address);
    if (!segment || is_debug_file(object->file))
        return NULL;
    uint64_t skip = address - segment->p_vaddr;
    Bytes bytes = elf_file_range(object->file, segment->p_offset + skip, segment->p_filesz - skip);
    *size = bytes.size;
    return bytes.data;
}

Elf *object_elf(Object *object)
{
    return object->file->elf;
}

ElfFile *object_debug_file(Object *object)
{
    if (!object->sought_debug_file) {
        DebugSearch search = {object->path, object->root, object->may_download};
        object->debug_file = debug_file_find(&search, object->file);
        object->sought_debug_file = true;
    }
    return object->debug_file;
}

ElfFile *object_file_with(Object *object, const char *section)
{
    if (elf_file_section(object->file, section, NULL))
        return object->file;
    ElfFile *file = object_debug_file(object);
    return file && elf_file_section(file, section, NULL) ? file : NULL;
}

Dwarf *object_frame_dwarf(Object *object)
{
    static const char *const sections[] = {".debug_frame", NULL};
    ObjectSlot *slot = &object->frame_dwarf;
    if (!slot->destroy) {
        ElfFile *file = object_file_with(object, sections[0]);
        slot->state = file ? dwarf_view_new(file, sections) : NULL;
        slot->destroy = (GDestroyNotify)dwarf_view_free;
    }
    return slot->state ? dwarf_view_handle(slot->state) : NULL;
}
