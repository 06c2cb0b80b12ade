#include "format/object/symbol_table.h"

#include "format/object/debug_file.h"

enum {
    VERSION_HIDDEN = 0x8000,
};

/* One ELF symbol table. */
typedef struct {
    Elf_Data *symbols, *versions;
    Bytes names;
} SymbolSource;

static Elf_Scn *section_of_type(const ElfFile *file, uint32_t type, GElf_Shdr *section)
{
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
        if (gelf_getshdr(scn, section) && section->sh_type == type)
            return scn;
    return NULL;
}

static bool source_from_sections(SymbolSource *source, const ElfFile *file, uint32_t type)
{
    GElf_Shdr section, names;
    Elf_Scn *scn = file ? section_of_type(file, type, &section) : NULL;
    if (!scn || !gelf_getshdr(elf_getscn(file->elf, section.sh_link), &names))
        return false;
    *source = (SymbolSource){.symbols = elf_getdata(scn, NULL),
                             .names = elf_file_range(file, names.sh_offset, names.sh_size)};
    if (type == SHT_DYNSYM)
        source->versions = elf_getdata(section_of_type(file, SHT_GNU_versym, &section), NULL);
    return source->symbols && source->names.size;
}

/* For a file without section headers. Nothing states the number of its symbols, but linkers put
 * the names behind them, and what may lie between does not pass for a function. */
static bool source_from_segments(SymbolSource *source, Object *object)
{
    Elf *elf = object->file->elf;
    GElf_Phdr segment;
    if (!elf_file_segment(object->file, PT_DYNAMIC, &segment))
        return false;
    Elf_Data *dynamic = elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_DYN);
    uint64_t values[DT_NUM] = {0}, symbols, names;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry); i++)
        if (entry.d_tag >= 0 && entry.d_tag < DT_NUM)
            values[entry.d_tag] = entry.d_un.d_val;
    if (!object_file_offset(object, values[DT_SYMTAB], &symbols) ||
        !object_file_offset(object, values[DT_STRTAB], &names) || names <= symbols)
        return false;
    *source = (SymbolSource){
        .symbols = elf_getdata_rawchunk(elf, symbols, names - symbols, ELF_T_SYM),
        .names = elf_file_range(object->file, names, values[DT_STRSZ]),
    };
    return source->symbols && source->names.size;
}

/* An assembler's own labels, and Arm's markers of code and data. */
static bool is_marker(const char *name)
{
    return name[0] == '$' || g_str_has_prefix(name, ".L");
}

static GArray *list_for(SymbolTable *table, const GElf_Sym *symbol, const char *name)
{
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return symbol->st_size ? table->functions : table->labels;
    case STT_NOTYPE:
        if (is_marker(name))
            return NULL;
        if (!spans_find(table->code_sections, symbol->st_value))
            return table->variables;
        return symbol->st_size ? table->functions : table->labels;
    case STT_OBJECT:
        return table->variables;
    default:
        return NULL;
    }
}

static void add_source(SymbolTable *table, const SymbolSource *source)
{
    /* The copy outlasts a rewrite of the file, and versions can be cut off in it. */
    char *names = g_malloc(source->names.size + 1);
    memcpy(names, source->names.data, source->names.size);
    names[source->names.size] = '\0';
    g_ptr_array_add(table->strings, names);

    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(source->symbols, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || symbol.st_name == 0 ||
            symbol.st_name >= source->names.size)
            continue;
        GArray *list = list_for(table, &symbol, names + symbol.st_name);
        if (!list)
            continue;
        GElf_Versym version;
        SymbolInfo info = {
            .name = names + symbol.st_name,
            .type = GELF_ST_TYPE(symbol.st_info),
            .binding = GELF_ST_BIND(symbol.st_info),
            .obsolete = gelf_getversym(source->versions, i, &version) && version & VERSION_HIDDEN,
        };
        spans_add(list, symbol.st_value, symbol.st_size, table->infos->len);
        g_array_append_val(table->infos, info);
    }
}

static bool add_sections(SymbolTable *table, const ElfFile *file, uint32_t type)
{
    SymbolSource source;
    if (!source_from_sections(&source, file, type))
        return false;
    add_source(table, &source);
    return true;
}

static void add_symbols(SymbolTable *table, Object *object)
{
    bool complete = add_sections(table, object_file_with(object, ".symtab"), SHT_SYMTAB);
    /* `strip -K` leaves a table of a few chosen names, without the exported ones. */
    GElf_Shdr exported;
    if (complete && (!section_of_type(object->file, SHT_DYNSYM, &exported) ||
                     table->infos->len >= exported.sh_size / sizeof(GElf_Sym)))
        return;
    SymbolSource source;
    if (!add_sections(table, object->file, SHT_DYNSYM) && source_from_segments(&source, object))
        add_source(table, &source);
    g_autoptr(ElfFile) mini = debug_file_unpack_mini(object->file);
    add_sections(table, mini, SHT_SYMTAB);
}

static void add_code_sections(SymbolTable *table, const ElfFile *file)
{
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
        GElf_Shdr section;
        if (gelf_getshdr(scn, &section) && section.sh_flags & SHF_EXECINSTR && section.sh_size)
            spans_add(table->code_sections, section.sh_addr, section.sh_size, elf_ndxscn(scn));
    }
    spans_sort(table->code_sections);
}

static void index_functions(SymbolTable *table)
{
    spans_sort(table->functions);
    spans_sort(table->labels);
    table->reach = g_new(uint64_t, table->functions->len);
    uint64_t reach = 0;
    for (size_t i = 0; i < table->functions->len; i++) {
        reach = MAX(reach, span_end(spans_at(table->functions, i)));
        table->reach[i] = reach;
    }
}

static SymbolTable *symbol_table_new(void)
{
    SymbolTable *table = g_new0(SymbolTable, 1);
    table->infos = g_array_new(false, false, sizeof(SymbolInfo));
    table->functions = spans_new();
    table->labels = spans_new();
    table->variables = spans_new();
    table->code_sections = spans_new();
    table->strings = g_ptr_array_new_with_free_func(g_free);
    return table;
}

static void symbol_table_free(void *state)
{
    SymbolTable *table = state;
    g_array_unref(table->infos);
    g_array_unref(table->functions);
    g_array_unref(table->labels);
    g_array_unref(table->variables);
    g_array_unref(table->code_sections);
    g_ptr_array_unref(table->strings);
    g_free(table->reach);
    g_free(table);
}

SymbolTable *object_symbol_table(Object *object)
{
    if (object->symbols.state)
        return object->symbols.state;
    SymbolTable *table = symbol_table_new();
    add_code_sections(table, object->file);
    add_symbols(table, object);
    if (elf_file_was_rewritten(object->file)) {
        symbol_table_free(table);
        table = symbol_table_new();
    }
    index_functions(table);
    object->symbols = (ObjectSlot){table, symbol_table_free};
    return table;
}

const SymbolInfo *symbol_table_info(SymbolTable *table, const Span *span)
{
    /* NAME@@VERSION is the current version, and NAME@VERSION an old one. */
    SymbolInfo *info = &g_array_index(table->infos, SymbolInfo, span->item);
    char *at = strchr(info->name, '@');
    if (at) {
        info->obsolete = at[1] != '@';
        info->name = g_strndup(info->name, at - info->name);
        g_ptr_array_add(table->strings, info->name);
    }
    return info;
}

enum {
    PENALTIES = 7,
};

/* In falling order of weight. They pick `free` over `cfree`, `write` over `__write`, and `strchr`
 * over `index`. An indirect function's own name does not describe the code at its address. */
static void list_penalties(const SymbolInfo *info, size_t penalties[PENALTIES])
{
    size_t list[PENALTIES] = {
        info->type != STT_FUNC,  info->binding == STB_LOCAL,
        info->obsolete,          g_str_has_prefix(info->name, "__GI_"),
        strspn(info->name, "_"), info->binding == STB_WEAK,
        strlen(info->name),
    };
    memcpy(penalties, list, sizeof list);
}

bool symbol_is_better(const SymbolInfo *a, const SymbolInfo *b)
{
    size_t of_a[PENALTIES], of_b[PENALTIES];
    list_penalties(a, of_a);
    list_penalties(b, of_b);
    for (size_t i = 0; i < PENALTIES; i++)
        if (of_a[i] != of_b[i])
            return of_a[i] < of_b[i];
    return strcmp(a->name, b->name) < 0;
}

const char *symbol_table_indirect_name(SymbolTable *table, uint64_t resolver)
{
    const SymbolInfo *best = NULL;
    for (size_t i = spans_upto(table->functions, resolver);
         i-- > 0 && spans_at(table->functions, i)->start == resolver;) {
        const SymbolInfo *info = symbol_table_info(table, spans_at(table->functions, i));
        if (info->type == STT_GNU_IFUNC && (!best || symbol_is_better(info, best)))
            best = info;
    }
    return best ? best->name : NULL;
}
