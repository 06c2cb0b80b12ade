#include "format/object/debug_info.h"

#include "format/object/debug_file.h"
#include "format/object/dwarf_view.h"

#include <dwarf.h>

typedef struct {
    ElfFile *file; /* the object's own, or its debug file */
    ElfFile *shared_file;
    DwarfView *view, *shared_view;
    GHashTable *paths; /* by the address of libdw's string */
    bool lines_ready;
    uint8_t *repaired_lines;
} DebugInfo;

static const char *const sections[] = {
    ".debug_info", ".debug_abbrev",   ".debug_str",    ".debug_str_offsets", ".debug_addr",
    ".debug_line", ".debug_line_str", ".debug_ranges", ".debug_rnglists",    NULL,
};

static void debug_info_free(void *state)
{
    DebugInfo *info = state;
    dwarf_view_free(info->view);
    dwarf_view_free(info->shared_view);
    elf_file_free(info->shared_file);
    g_hash_table_unref(info->paths);
    g_free(info->repaired_lines);
    g_free(info);
}

static DebugInfo *debug_info_new(Object *object)
{
    DebugInfo *info = g_new0(DebugInfo, 1);
    info->paths = g_hash_table_new(NULL, NULL);
    info->file = object_file_with(object, ".debug_info");
    info->view = info->file ? dwarf_view_new(info->file, sections) : NULL;
    if (!info->view)
        return info;
    DebugSearch search = {object->path, object->root, object->may_download};
    info->shared_file = debug_file_find_shared(&search, info->file);
    info->shared_view = info->shared_file ? dwarf_view_new(info->shared_file, sections) : NULL;
    if (info->shared_view)
        dwarf_setalt(dwarf_view_handle(info->view), dwarf_view_handle(info->shared_view));
    return info;
}

/* A linker leaves the lines of discarded code at address 0, from where they can reach into a small
 * program's real code, and libdw would mix the two. This moves them out of the way. */
static void repair_lines(DebugInfo *info)
{
    static const uint8_t set_zero[11] = {0, 1 + sizeof(uint64_t), DW_LNE_set_address};
    info->lines_ready = true;
    Bytes lines = dwarf_view_section(info->view, ".debug_line");
    if (!lines.size || !memmem(lines.data, lines.size, set_zero, sizeof set_zero))
        return;
    uint8_t *copy = info->repaired_lines = g_memdup2(lines.data, lines.size);
    for (uint8_t *at = copy; (at = memmem(at, copy + lines.size - at, set_zero, sizeof set_zero));)
        at[sizeof set_zero - 1] = 0x7f;
    dwarf_view_set_section(info->view, ".debug_line", (Bytes){copy, lines.size});
}

Dwarf *object_dwarf(Object *object, bool want_lines)
{
    if (!object->debug_info.state)
        object->debug_info = (ObjectSlot){debug_info_new(object), debug_info_free};
    DebugInfo *info = object->debug_info.state;
    if (!info->view || elf_file_was_rewritten(info->file))
        return NULL;
    if (want_lines && !info->lines_ready)
        repair_lines(info);
    return dwarf_view_handle(info->view);
}

static const char *unit_string(Unit *unit, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(&unit->die, name, &attribute));
}

static char *unit_join(Unit *unit, const char *name)
{
    const char *folder = unit_string(unit, DW_AT_comp_dir);
    if (!folder || g_path_is_absolute(name) ||
        (g_str_has_prefix(name, folder) && name[strlen(folder)] == '/'))
        return g_strdup(name);
    return g_build_filename(folder, name, NULL);
}

void unit_load(Unit *unit, Object *object)
{
    unit->entries = unit->die;
    const char *name = unit_string(unit, DW_AT_dwo_name) ?: unit_string(unit, DW_AT_GNU_dwo_name);
    if (!name)
        return;
    /* libdw checks the file's id, but would open whatever is at the path. */
    g_autofree char *path = unit_join(unit, name);
    g_autoptr(ElfFile) file = g_path_is_absolute(path) ? elf_file_open(path) : NULL;
    Dwarf_Die entries = {0};
    if (!file || elf_file_section(file, ".gnu_debugaltlink", NULL) ||
        dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &entries, NULL, NULL, NULL) != 0 ||
        !entries.addr)
        return;
    unit->entries = entries;
    /* That id covers names and code, but not lines. */
    DebugInfo *info = object->debug_info.state;
    unit->stale_calls = file->modified > info->file->modified;
}

/* Resolves "." and "..", so that a header has one name. A reproducible build's paths are relative
 * to a folder that it does not name, and stay so. */
static char *normalize(const char *path)
{
    static const char unnamed[] = "/?/";
    char *result = g_canonicalize_filename(path, unnamed);
    if (g_path_is_absolute(path))
        return result;
    g_autofree char *inside = result;
    return g_strdup(g_str_has_prefix(inside, unnamed) ? inside + strlen(unnamed) : path);
}

const char *unit_path(Unit *unit, Object *object, const char *name)
{
    DebugInfo *info = object->debug_info.state;
    char *path = g_hash_table_lookup(info->paths, name);
    if (name && !path) {
        g_autofree char *joined = unit_join(unit, name);
        g_autofree char *normal = normalize(joined);
        path = g_string_chunk_insert_const(object->strings, normal);
        g_hash_table_insert(info->paths, (char *)name, path);
    }
    return path;
}
