#include "format/object/symbols.h"

#include "format/object/demangle.h"
#include "format/object/go_table.h"
#include "format/object/plt.h"
#include "format/object/symbol_table.h"

static Symbol symbol_of(SymbolTable *table, const Span *span)
{
    const SymbolInfo *info = symbol_table_info(table, span);
    return (Symbol){span->start, span->size, info->name, info->type == STT_GNU_IFUNC};
}

/* Of the spans that start where the one at `last` does and are at least `size` long. */
static const Span *best_alias(SymbolTable *table, const GArray *spans, size_t last, uint64_t size)
{
    const Span *best = spans_at(spans, last);
    for (size_t i = last; i-- > 0 && spans_at(spans, i)->start == best->start;) {
        const Span *alias = spans_at(spans, i);
        if (alias->size >= size &&
            symbol_is_better(symbol_table_info(table, alias), symbol_table_info(table, best)))
            best = alias;
    }
    return best;
}

static const Span *function_spelled(SymbolTable *table, const char *name, size_t length)
{
    for (size_t i = 0; i < table->functions->len; i++) {
        const Span *span = spans_at(table->functions, i);
        const char *own = g_array_index(table->infos, SymbolInfo, span->item).name;
        if (strncmp(own, name, length) == 0 && own[length] == '\0')
            return span;
    }
    return NULL;
}

/* A C library's function is known by an alias, but the parts split off it are not. This renames
 * __libc_malloc.cold to malloc.cold, so that it is summed under malloc. */
static void rename_part(SymbolTable *table, const Span *part)
{
    SymbolInfo *info = &g_array_index(table->infos, SymbolInfo, part->item);
    const char *suffix = strchr(info->name, '.');
    if (info->renamed || !suffix || info->name[0] != '_' || strchr("ZR", info->name[1]))
        return;
    info->renamed = true;
    const Span *whole = function_spelled(table, info->name, suffix - info->name);
    if (!whole)
        return;
    size_t last = spans_upto(table->functions, whole->start) - 1;
    const Span *alias = best_alias(table, table->functions, last, whole->size);
    info->name = g_strconcat(symbol_table_info(table, alias)->name, suffix, NULL);
    g_ptr_array_add(table->strings, info->name);
}

/* The innermost one, where functions nest. */
static bool sized_function_at(SymbolTable *table, uint64_t address, Symbol *function)
{
    for (size_t i = spans_upto(table->functions, address); i-- > 0 && table->reach[i] > address;) {
        const Span *span = spans_at(table->functions, i);
        if (span_end(span) > address) {
            span = best_alias(table, table->functions, i, address - span->start + 1);
            rename_part(table, span);
            *function = symbol_of(table, span);
            return true;
        }
    }
    return false;
}

/* The best of the labels at the first place in a range that has any. */
static const Span *first_label(SymbolTable *table, uint64_t start, uint64_t end)
{
    size_t first = start ? spans_upto(table->labels, start - 1) : 0;
    if (first == table->labels->len || spans_at(table->labels, first)->start >= end)
        return NULL;
    size_t last = spans_upto(table->labels, spans_at(table->labels, first)->start) - 1;
    return best_alias(table, table->labels, last, 0);
}

/* Narrows a range around `address` to what no sized function covers. */
static void exclude_functions(SymbolTable *table, uint64_t address, uint64_t *start, uint64_t *end)
{
    size_t count = spans_upto(table->functions, address);
    if (count > 0)
        *start = MAX(*start, table->reach[count - 1]);
    if (count < table->functions->len)
        *end = MIN(*end, spans_at(table->functions, count)->start);
}

/* A plain local label belongs to the function before it. Any other symbol begins a function. */
static bool continues(SymbolTable *table, const Span *function, const Span *label)
{
    const SymbolInfo *info = symbol_table_info(table, label);
    return symbol_table_info(table, function)->type != STT_NOTYPE && info->type == STT_NOTYPE &&
           info->binding == STB_LOCAL;
}

/* Assembly without sizes or unwind entries: a function reaches up to whatever comes next. */
static bool unsized_function_at(Object *object, uint64_t address, Symbol *function)
{
    SymbolTable *table = object_symbol_table(object);
    const Span *section = spans_find(table->code_sections, address);
    if (!section)
        return false;
    uint64_t start, end;
    object_unwind_gap_at(object, address, &start, &end);
    start = MAX(start, section->start);
    end = MIN(end, span_end(section));
    exclude_functions(table, address, &start, &end);

    const Span *found = NULL;
    for (const Span *label = first_label(table, start, end); label;
         label = first_label(table, label->start + 1, end)) {
        if (found && continues(table, found, label))
            continue;
        if (label->start > address)
            end = label->start;
        else
            found = label;
    }
    if (found)
        *function = (Symbol){found->start, end - found->start, symbol_of(table, found).name, false};
    return found;
}

static bool unwind_entry_at(Object *object, uint64_t address, Symbol *function)
{
    uint64_t start, size;
    if (!object_unwind_entry_at(object, address, &start, &size))
        return false;
    SymbolTable *table = object_symbol_table(object);
    uint64_t end = start + size;
    exclude_functions(table, address, &start, &end);
    /* The entry of a signal trampoline starts a byte early. */
    const Span *label = first_label(table, start, start + 2);
    *function = (Symbol){start, end - start, label ? symbol_of(table, label).name : "", false};
    return true;
}

/* These sections hold one function each, which has no unwind entry. */
static bool section_function_at(Object *object, uint64_t address, Symbol *function)
{
    static const char *const names[][2] = {{".init", "_init"}, {".fini", "_fini"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        GElf_Shdr section;
        if (elf_file_section(object->file, names[i][0], &section) &&
            address - section.sh_addr < section.sh_size) {
            *function = (Symbol){section.sh_addr, section.sh_size, names[i][1], false};
            return true;
        }
    }
    return false;
}

bool object_function_at(Object *object, uint64_t address, Symbol *function)
{
    return object_stub_at(object, address, function) ||
           sized_function_at(object_symbol_table(object), address, function) ||
           object_go_function_at(object, address, function) ||
           unwind_entry_at(object, address, function) ||
           unsized_function_at(object, address, function) ||
           section_function_at(object, address, function);
}

bool object_variable_at(Object *object, uint64_t address, Symbol *variable)
{
    SymbolTable *table = object_symbol_table(object);
    if (!table->variables_sorted)
        spans_sort(table->variables);
    table->variables_sorted = true;
    size_t count = spans_upto(table->variables, address);
    for (size_t i = count; i-- > 0 && spans_at(table->variables, i)->start ==
                                          spans_at(table->variables, count - 1)->start;) {
        if (span_end(spans_at(table->variables, i)) > address) {
            *variable = symbol_of(table, spans_at(table->variables, i));
            return true;
        }
    }
    return object_import_at(object, address, variable);
}

static bool is_spelled(const char *linker_name, const char *name)
{
    return g_str_equal(linker_name, name);
}

static bool is_mangled_from(const char *linker_name, const char *wanted)
{
    if (linker_name[0] != '_')
        return false;
    g_autofree char *plain = demangle(linker_name);
    return demangle_matches(plain, wanted);
}

static bool find_symbol(SymbolTable *table, bool (*matches)(const char *, const char *),
                        const char *name, Symbol *symbol)
{
    const GArray *lists[] = {table->functions, table->labels, table->variables};
    const SymbolInfo *best = NULL;
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (size_t i = 0; i < lists[list]->len; i++) {
            const Span *span = spans_at(lists[list], i);
            const SymbolInfo *info = symbol_table_info(table, span);
            if (!matches(info->name, name))
                continue;
            if (!best || (best->obsolete != info->obsolete ? best->obsolete
                                                           : symbol_is_better(info, best))) {
                best = info;
                *symbol = symbol_of(table, span);
            }
        }
    }
    return best;
}

bool object_symbol_named(Object *object, const char *name, Symbol *symbol)
{
    SymbolTable *table = object_symbol_table(object);
    return find_symbol(table, is_spelled, name, symbol) ||
           find_symbol(table, is_mangled_from, name, symbol);
}

bool object_is_stripped(Object *object)
{
    return !object_file_with(object, ".symtab");
}
