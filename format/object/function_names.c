#include "format/object/function_names.h"

#include "format/object/demangle.h"
#include "format/object/symbols.h"

#include <dwarf.h>

enum {
    /* These bound loops in damaged files. */
    MAX_REFERENCES = 16,
    MAX_NESTING = 32,
};

/* Each table is keyed by a DIE's address. */
struct FunctionNames {
    Object *object;
    GHashTable *copies;   /* a declaration's out-of-line code */
    GHashTable *known;    /* a declaration's name */
    GHashTable *children; /* a GArray of a scope's DIEs */
};

FunctionNames *function_names_new(Object *object)
{
    FunctionNames *names = g_new0(FunctionNames, 1);
    names->object = object;
    names->copies = g_hash_table_new(NULL, NULL);
    names->known = g_hash_table_new(NULL, NULL);
    names->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return names;
}

void function_names_free(FunctionNames *names)
{
    g_hash_table_unref(names->copies);
    g_hash_table_unref(names->known);
    g_hash_table_unref(names->children);
    g_free(names);
}

static bool follow(Dwarf_Die *die, unsigned reference)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, reference, &attribute), &target))
        return false;
    *die = target;
    return true;
}

/* The DIE that all copies of a function lead to. After LTO it is in another unit. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++)
        if (!follow(&die, DW_AT_abstract_origin) && !follow(&die, DW_AT_specification))
            break;
    return die;
}

void function_names_add_copy(FunctionNames *names, Dwarf_Die *function, uint64_t address)
{
    g_hash_table_insert(names->copies, declaration_of(*function).addr, GSIZE_TO_POINTER(address));
}

static const GArray *children_of(FunctionNames *names, Dwarf_Die *scope)
{
    GArray *children = g_hash_table_lookup(names->children, scope->addr);
    if (children)
        return children;
    children = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
        g_array_append_val(children, child);
    g_hash_table_insert(names->children, scope->addr, children);
    return children;
}

/* Moves `scope` to its child that is or holds `die`. DIEs do not point to their parents. */
static bool step_towards(FunctionNames *names, Dwarf_Die *scope, const Dwarf_Die *die)
{
    const GArray *children = children_of(names, scope);
    size_t low = 0, high = children->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(children, Dwarf_Die, middle).addr <= die->addr)
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0)
        *scope = g_array_index(children, Dwarf_Die, low - 1);
    return low > 0;
}

static const char *linkage_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(
        dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)
            ?: dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute));
}

static void append_scope(GString *text, Dwarf_Die *scope)
{
    const char *name = dwarf_diename(scope);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        g_string_append_printf(text, "%s::", name ?: "(anonymous namespace)");
        break;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_module:
        g_string_append_printf(text, "%s::", name && name[0] != '.' ? name : "{lambda}");
        break;
    case DW_TAG_subprogram:
        if (linkage_name(scope)) {
            g_autofree char *plain = demangle(linkage_name(scope));
            g_string_printf(text, "%s::", plain);
        } else if (name) {
            g_string_append_printf(text, "%s::", name);
        }
        break;
    default:
        break;
    }
}

static bool is_c(int language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static char *qualified_name(FunctionNames *names, Dwarf_Die *declaration, const char *name)
{
    GString *text = g_string_new(NULL);
    Dwarf_Die scope;
    if (dwarf_diecu(declaration, &scope, NULL, NULL) && !is_c(dwarf_srclang(&scope)))
        for (int depth = 0; depth < MAX_NESTING && step_towards(names, &scope, declaration) &&
                            scope.addr != declaration->addr;
             depth++)
            append_scope(text, &scope);
    return g_string_free(g_string_append(text, name), false);
}

/* A linker folds equal functions into one, so the symbol at a copy can be a stranger's. */
static bool is_symbol_of(const char *symbol, const char *name)
{
    g_autofree char *plain = demangle(symbol);
    if (g_str_equal(plain, symbol)) /* malloc is an alias of __libc_malloc */
        return name[0] == '_' || g_str_equal(symbol, name);
    g_autofree char *stem = g_strndup(name, strcspn(name, "<"));
    return strstr(plain, stem);
}

/* gcc gives no linkage name to what is local to its file, such as all that involves a lambda. */
static char *symbol_name(FunctionNames *names, Dwarf_Die *declaration, const char *name)
{
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(names->copies, declaration->addr));
    Symbol symbol;
    if (!address || !object_function_at(names->object, address, &symbol) || !symbol.name[0])
        return NULL;
    g_autofree char *whole = g_strndup(symbol.name, demangle_suffix(symbol.name) - symbol.name);
    return is_symbol_of(whole, name) ? g_steal_pointer(&whole) : NULL;
}

static char *choose_name(FunctionNames *names, Dwarf_Die *function, Dwarf_Die *declaration)
{
    const char *linkage = linkage_name(function);
    if (linkage && (g_str_has_prefix(linkage, "_Z") || g_str_has_prefix(linkage, "_R")))
        return g_strndup(linkage, demangle_suffix(linkage) - linkage);
    /* glibc's name for a function when it calls it itself. */
    if (linkage && g_str_has_prefix(linkage, "__GI_"))
        linkage += strlen("__GI_");
    const char *name = linkage ?: dwarf_diename(function);
    if (!name)
        return NULL;
    return symbol_name(names, declaration, name)
               ?: (linkage ? g_strdup(linkage) : qualified_name(names, declaration, name));
}

const char *function_names_get(FunctionNames *names, Dwarf_Die *function)
{
    Dwarf_Die declaration = declaration_of(*function);
    char *name = g_hash_table_lookup(names->known, declaration.addr);
    if (name)
        return name;
    g_autofree char *chosen = choose_name(names, function, &declaration);
    if (!chosen)
        return NULL;
    name = g_string_chunk_insert_const(names->object->strings, chosen);
    g_hash_table_insert(names->known, declaration.addr, name);
    return name;
}
