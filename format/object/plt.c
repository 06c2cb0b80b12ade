#include "format/object/plt.h"

#include "format/object/symbol_table.h"

typedef struct {
    uint16_t machine;
    uint32_t jump_slot, global_data, indirect; /* types of relocation */
    PltStub (*decode)(Bytes code, uint64_t address);
} PltFormat;

static const PltFormat formats[] = {
    {EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, plt_decode_x86_64},
    {EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE, plt_decode_aarch64},
};

typedef struct {
    GElf_Rela entry;
    uint32_t symbols; /* the section that its symbol is in */
} Relocation;

typedef struct {
    const PltFormat *format;
    GArray *sections; /* spans */
    /* Spans whose item is an index into `relocations`. They are filled when a stub is first hit. */
    GArray *stubs, *slots;
    GArray *relocations;
    GArray *lazy_slots; /* uint64_t, in the order of .rela.plt */
    bool decoded;
} Plt;

#define NO_RELOCATION UINT32_MAX

static void plt_free(void *state)
{
    Plt *plt = state;
    g_array_unref(plt->sections);
    g_array_unref(plt->stubs);
    g_array_unref(plt->slots);
    g_array_unref(plt->relocations);
    g_array_unref(plt->lazy_slots);
    g_free(plt);
}

static Plt *plt_new(const ElfFile *file)
{
    Plt *plt = g_new0(Plt, 1);
    plt->sections = spans_new();
    plt->stubs = spans_new();
    plt->slots = spans_new();
    plt->relocations = g_array_new(false, false, sizeof(Relocation));
    plt->lazy_slots = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].machine == file->header.e_machine)
            plt->format = &formats[i];
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
    GElf_Shdr section;
    for (size_t i = 0; plt->format && i < G_N_ELEMENTS(names); i++)
        if (elf_file_section(file, names[i], &section))
            spans_add(plt->sections, section.sh_addr, section.sh_size, 0);
    spans_sort(plt->sections);
    return plt;
}

static void add_relocations(Plt *plt, const ElfFile *file, Elf_Scn *scn, const GElf_Shdr *section)
{
    bool lazy = g_str_equal(elf_file_section_name(file, section), ".rela.plt");
    Elf_Data *data = elf_getdata(scn, NULL);
    Relocation relocation = {.symbols = section->sh_link};
    for (int i = 0; gelf_getrela(data, i, &relocation.entry); i++) {
        if (lazy)
            g_array_append_val(plt->lazy_slots, relocation.entry.r_offset);
        uint32_t type = GELF_R_TYPE(relocation.entry.r_info);
        if (type == plt->format->jump_slot || type == plt->format->global_data ||
            type == plt->format->indirect) {
            spans_add(plt->slots, relocation.entry.r_offset, 1, plt->relocations->len);
            g_array_append_val(plt->relocations, relocation);
        }
    }
}

static void add_stubs(Plt *plt, Object *object, const Span *section)
{
    size_t size = 0;
    const uint8_t *code = object_bytes(object, section->start, &size);
    size = MIN(size, section->size);
    for (size_t at = 0; code && at < size;) {
        uint64_t address = section->start + at;
        PltStub stub = plt->format->decode((Bytes){code + at, size - at}, address);
        if (!stub.slot && stub.relocation - 1 < plt->lazy_slots->len)
            stub.slot = g_array_index(plt->lazy_slots, uint64_t, stub.relocation - 1);
        const Span *slot = spans_find(plt->slots, stub.slot);
        spans_add(plt->stubs, address, stub.size, slot ? slot->item : NO_RELOCATION);
        at += stub.size;
    }
}

static void plt_decode(Plt *plt, Object *object)
{
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(object->file->elf, scn));) {
        GElf_Shdr section;
        if (gelf_getshdr(scn, &section) && section.sh_type == SHT_RELA &&
            section.sh_flags & SHF_ALLOC)
            add_relocations(plt, object->file, scn, &section);
    }
    spans_sort(plt->slots);
    for (size_t i = 0; i < plt->sections->len; i++)
        add_stubs(plt, object, spans_at(plt->sections, i));
    plt->decoded = true;
}

static const char *target_name(Object *object, const Plt *plt, const Relocation *relocation)
{
    if (GELF_R_TYPE(relocation->entry.r_info) == plt->format->indirect)
        return symbol_table_indirect_name(object_symbol_table(object), relocation->entry.r_addend);
    Elf *elf = object->file->elf;
    Elf_Scn *scn = elf_getscn(elf, relocation->symbols);
    GElf_Shdr section;
    GElf_Sym symbol;
    if (!gelf_getshdr(scn, &section) ||
        !gelf_getsym(elf_getdata(scn, NULL), (int)GELF_R_SYM(relocation->entry.r_info), &symbol))
        return NULL;
    return elf_strptr(elf, section.sh_link, symbol.st_name);
}

static Plt *object_plt(Object *object)
{
    if (!object->plt.state)
        object->plt = (ObjectSlot){plt_new(object->file), plt_free};
    return object->plt.state;
}

bool object_import_at(Object *object, uint64_t address, Symbol *slot)
{
    Plt *plt = object_plt(object);
    if (!plt->format || elf_file_was_rewritten(object->file))
        return false;
    if (!plt->decoded)
        plt_decode(plt, object);
    const Span *span = spans_find(plt->slots, address);
    const char *name =
        span ? target_name(object, plt, &g_array_index(plt->relocations, Relocation, span->item))
             : NULL;
    if (name && *name)
        *slot = (Symbol){.address = address, .size = sizeof address, .name = name};
    return name && *name;
}

bool object_stub_at(Object *object, uint64_t address, Symbol *stub)
{
    Plt *plt = object_plt(object);
    if (!spans_find(plt->sections, address) || elf_file_was_rewritten(object->file))
        return false;
    if (!plt->decoded)
        plt_decode(plt, object);
    const Span *span = spans_find(plt->stubs, address);
    if (!span)
        return false;
    const char *target = NULL;
    if (span->item != NO_RELOCATION)
        target = target_name(object, plt, &g_array_index(plt->relocations, Relocation, span->item));
    g_autofree char *name = target && *target ? g_strconcat(target, "@plt", NULL) : g_strdup("");
    *stub = (Symbol){span->start, span->size, g_string_chunk_insert_const(object->strings, name),
                     false};
    return true;
}
