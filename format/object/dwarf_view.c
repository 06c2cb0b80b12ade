#include "format/object/dwarf_view.h"

enum {
    MAX_SECTIONS = 16,
    NAME_SIZE = 32,
    NAMES_INDEX = 1,
    FIRST_INDEX = 2,
};

struct DwarfView {
    /* An ELF file of nothing but headers, whose sections are then pointed at the real contents. */
    struct Outline {
        Elf64_Ehdr header;
        Elf64_Shdr sections[MAX_SECTIONS];
        char names[MAX_SECTIONS][NAME_SIZE];
    } outline;
    Elf *elf;
    Dwarf *dwarf;
};

static void outline_init(struct Outline *outline, const ElfFile *file, const char *const *sections)
{
    size_t count = FIRST_INDEX + g_strv_length((char **)sections);
    g_assert(count <= MAX_SECTIONS);
    outline->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = file->header.e_machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(struct Outline, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count,
        .e_shstrndx = NAMES_INDEX,
    };
    outline->sections[NAMES_INDEX] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                  .sh_offset = offsetof(struct Outline, names),
                                                  .sh_size = sizeof outline->names};
    for (size_t i = FIRST_INDEX; i < count; i++) {
        g_strlcpy(outline->names[i], sections[i - FIRST_INDEX], NAME_SIZE);
        outline->sections[i] = (Elf64_Shdr){.sh_name = i * NAME_SIZE, .sh_type = SHT_PROGBITS};
    }
}

static Elf_Scn *section_named(DwarfView *view, const char *name)
{
    for (size_t i = FIRST_INDEX; i < MAX_SECTIONS; i++)
        if (g_str_equal(view->outline.names[i], name))
            return elf_getscn(view->elf, i);
    return NULL;
}

static void point_at(Elf_Data *data, Bytes bytes)
{
    if (data) {
        data->d_buf = (void *)bytes.data;
        data->d_size = bytes.size;
    }
}

DwarfView *dwarf_view_new(ElfFile *file, const char *const *sections)
{
    DwarfView *view = g_new0(DwarfView, 1);
    outline_init(&view->outline, file, sections);
    view->elf = elf_memory((char *)&view->outline, sizeof view->outline);
    for (size_t i = 0; sections[i]; i++) {
        Bytes bytes = elf_file_contents(file, sections[i]);
        /* libdw trusts the last string of a section to end. */
        while (g_str_has_suffix(sections[i], "_str") && bytes.size && bytes.data[bytes.size - 1])
            bytes.size--;
        dwarf_view_set_section(view, sections[i], bytes);
    }
    view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    if (!view->dwarf)
        g_clear_pointer(&view, dwarf_view_free);
    return view;
}

void dwarf_view_free(DwarfView *view)
{
    if (!view)
        return;
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    g_free(view);
}

Dwarf *dwarf_view_handle(DwarfView *view)
{
    return view->dwarf;
}

Bytes dwarf_view_section(DwarfView *view, const char *name)
{
    Elf_Data *data = elf_getdata(section_named(view, name), NULL);
    return data ? (Bytes){data->d_buf, data->d_size} : (Bytes){0};
}

void dwarf_view_set_section(DwarfView *view, const char *name, Bytes bytes)
{
    /* Which of the two libdw asks for depends on its version. */
    point_at(elf_getdata(section_named(view, name), NULL), bytes);
    point_at(elf_rawdata(section_named(view, name), NULL), bytes);
}
