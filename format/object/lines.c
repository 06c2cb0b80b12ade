/* All the addresses are pushed down the tree of each unit together, so that only the subtrees which
 * hold one are read. Units are found by their own ranges, since clang writes no index of them. */
#include "format/object/lines.h"

#include "format/object/debug_info.h"
#include "format/object/function_names.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 512,
};

/* A unit, a function in it, or an inlined call, which holds at least one of the addresses. */
typedef struct Scope {
    struct Scope *parent;
    Unit *unit;
    Dwarf_Die die;
    uint32_t depth; /* 0 for a unit and 1 for a function */
    bool described;
    const char *function;
    const char *call_file;
    uint32_t call_line;
} Scope;

typedef struct {
    Object *object;
    const uint64_t *addresses;
    size_t count;
    Scope **innermost; /* for each address */
    size_t unclaimed;  /* addresses that are in no unit so far */
    size_t unplaced;   /* addresses of the current unit that are in no function so far */
    GPtrArray *memory;
    FunctionNames *names;
} Search;

static size_t first_from(const Search *search, uint64_t address)
{
    size_t low = 0, high = search->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (search->addresses[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void *search_keep(Search *search, const void *value, size_t size)
{
    void *copy = g_memdup2(value, size);
    g_ptr_array_add(search->memory, copy);
    return copy;
}

typedef struct {
    Scope *scope;   /* NULL if it got no address */
    size_t count;   /* of addresses */
    uint64_t entry; /* where its code begins, or 0 if it has none */
} Claim;

/* Moves the addresses of `parent` that lie in `die` into a new scope. */
static Claim claim(Search *search, Dwarf_Die *die, Scope *parent)
{
    Claim result = {0};
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* A linker moves the ranges of code that it has discarded to 0 or 1. */
        if (start <= 1 || end <= start)
            continue;
        result.entry = result.entry ?: start;
        for (size_t i = first_from(search, start); i < search->count && search->addresses[i] < end;
             i++) {
            if (search->innermost[i] != parent)
                continue;
            if (!result.scope) {
                Scope scope = {.parent = parent, .die = *die};
                scope.unit = parent ? parent->unit : NULL;
                scope.depth = parent ? parent->depth + 1 : 0;
                result.scope = search_keep(search, &scope, sizeof scope);
            }
            search->innermost[i] = result.scope;
            result.count++;
        }
    }
    return result;
}

/* Hands out the `count` addresses that `scope` has, and returns how many it keeps. */
static size_t find_calls(Search *search, Dwarf_Die *die, Scope *scope, size_t count, int depth)
{
    Dwarf_Die child;
    for (int end = depth >= MAX_DEPTH || dwarf_child(die, &child); !end;
         end = count == 0 || dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine) {
            Claim call = claim(search, &child, scope);
            if (call.scope)
                find_calls(search, &child, call.scope, call.count, depth + 1);
            count -= call.count;
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            count = find_calls(search, &child, scope, count, depth + 1);
        }
    }
    return count;
}

/* Functions inside types and other functions are rare, so only a `thorough` search looks there. */
static void find_functions(Search *search, Dwarf_Die *die, Scope *unit, bool thorough, int depth)
{
    Dwarf_Die child;
    for (int end = depth >= MAX_DEPTH || dwarf_child(die, &child); !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram) {
            Claim function = claim(search, &child, unit);
            if (function.entry)
                function_names_add_copy(search->names, &child, function.entry);
            if (function.scope)
                find_calls(search, &child, function.scope, function.count, 1);
            search->unplaced -= function.count;
        }
        if (thorough || tag == DW_TAG_namespace || tag == DW_TAG_module)
            find_functions(search, &child, unit, thorough, depth + 1);
        if (thorough && search->unplaced == 0)
            break;
    }
}

static void search_unit(Search *search, Dwarf_Die *die)
{
    Claim found = claim(search, die, NULL);
    if (!found.scope)
        return;
    Unit *unit = search_keep(search, &(Unit){.die = *die}, sizeof(Unit));
    unit_load(unit, search->object);
    found.scope->unit = unit;
    search->unclaimed -= found.count;
    search->unplaced = found.count;
    find_functions(search, &unit->entries, found.scope, false, 0);
    if (search->unplaced > 0)
        find_functions(search, &unit->entries, found.scope, true, 0);
}

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

static void describe(Search *search, Scope *scope, bool want_lines)
{
    scope->described = true;
    scope->function = function_names_get(search->names, &scope->die);
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (!want_lines || scope->unit->stale_calls ||
        !read_number(&scope->die, DW_AT_call_file, &file) ||
        !read_number(&scope->die, DW_AT_call_line, &line) ||
        dwarf_getsrcfiles(&scope->unit->die, &files, NULL) != 0)
        return;
    const char *name = dwarf_filesrc(files, file, NULL, NULL);
    scope->call_file = unit_path(scope->unit, search->object, name);
    scope->call_line = line;
}

static SourcePlace line_at(Search *search, Unit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (dwarf_lineno(row, &line) != 0)
        return (SourcePlace){0};
    const char *file = unit_path(unit, search->object, dwarf_linesrc(row, NULL, NULL));
    return (SourcePlace){.file = file, .line = line};
}

/* Returns how many of `places` it filled. */
static size_t list_places(Search *search, size_t index, bool want_lines, SourcePlace *places)
{
    Scope *scope = search->innermost[index];
    size_t depth = MAX(scope->depth, 1);
    SourcePlace place = {0};
    if (want_lines)
        place = line_at(search, scope->unit, search->addresses[index]);
    places[0] = place;
    for (; scope->depth > 0; scope = scope->parent) {
        if (!scope->described)
            describe(search, scope, want_lines);
        place.function = scope->function;
        places[scope->depth - 1] = place;
        place = (SourcePlace){.file = scope->call_file, .line = scope->call_line};
    }
    return depth;
}

void object_locate(Object *object, const uint64_t *addresses, size_t count, bool want_lines,
                   SourceVisitor *visit, void *data)
{
    Dwarf *dwarf = count ? object_dwarf(object, want_lines) : NULL;
    if (!dwarf)
        return;
    g_autofree Scope **innermost = g_new0(Scope *, count);
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(FunctionNames) names = function_names_new(object);
    Search search = {object, addresses, count, innermost, count, 0, memory, names};

    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL;
         search.unclaimed > 0 && dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            search_unit(&search, &die);

    SourcePlace places[MAX_DEPTH];
    for (size_t i = 0; i < count; i++)
        if (innermost[i])
            visit(i, places, list_places(&search, i, want_lines, places), data);
}
