#include "collect/catalog.h"

/* A node, its slot in a table that has just doubled, and its slot in the table before that. */
enum {
    BYTES_PER_STACK = sizeof(StackRow) + 5 * sizeof(IdMapSlot)
};

struct Catalog {
    Writer *writer;
    GPtrArray *modules;
    GArray *frames, *stacks; /* their rows, by id */
    IdMap children;          /* stacks, by parent and frame */
    IdMap betweens;          /* FRAME_BETWEEN, by its two frames */
    Id named[FRAME_KIND_COUNT];
    size_t stack_limit;
};

static void module_free(void *data)
{
    Module *module = data;
    g_clear_pointer(&module->object, object_free);
    id_map_clear(&module->frames);
    id_map_clear(&module->symbols);
    g_array_unref(module->unnamed);
    g_free(module->path);
    g_free(module);
}

Catalog *catalog_new(Writer *writer, size_t memory)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){
        .writer = writer,
        .modules = g_ptr_array_new_with_free_func(module_free),
        .frames = g_array_set_size(g_array_new(false, true, sizeof(FrameRow)), 1),
        .stacks = g_array_set_size(g_array_new(false, true, sizeof(StackRow)), 1),
        .stack_limit = MIN(memory / BYTES_PER_STACK, 1U << 28),
    };
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_ptr_array_unref(catalog->modules);
    g_array_unref(catalog->frames);
    g_array_unref(catalog->stacks);
    id_map_clear(&catalog->children);
    id_map_clear(&catalog->betweens);
    g_free(catalog);
}

Module *catalog_add_module(Catalog *catalog, ObjectKind kind, const char *path, Object *object)
{
    Module *module = g_new(Module, 1);
    *module = (Module){.kind = kind,
                       .path = g_strdup(path),
                       .object = object,
                       .unnamed = g_array_new(false, false, sizeof(Id))};
    g_ptr_array_add(catalog->modules, module);
    return module;
}

static Id module_id(Catalog *catalog, Module *module)
{
    if (!module->id) {
        ObjectRow row = {module->kind, module->path,
                         module->object ? object_identity(module->object) : "",
                         module->object && object_is_stripped(module->object)};
        module->id = writer_add(catalog->writer, TABLE_OBJECT, &row);
    }
    return module->id;
}

static Id symbol_id(Catalog *catalog, Module *module, const Symbol *symbol)
{
    /* A JIT compiler may put another function where one was. */
    uint64_t key = symbol->address ^
                   (module->kind == OBJECT_JIT ? (uint64_t)g_str_hash(symbol->name) << 32 : 0);
    Id id = id_map_find(&module->symbols, key);
    if (!id) {
        uint64_t address = module->kind == OBJECT_KERNEL ? 0 : symbol->address;
        SymbolRow row = {module->id, address, symbol->size, symbol->name};
        id = writer_add(catalog->writer, TABLE_SYMBOL, &row);
        *id_map_slot(&module->symbols, key) = id;
    }
    return id;
}

/* `stored` is what the file may know of `frame`. */
static Id add_frame(Catalog *catalog, const FrameRow *frame, const FrameRow *stored)
{
    g_array_append_vals(catalog->frames, frame, 1);
    return writer_add(catalog->writer, TABLE_FRAME, stored);
}

static Id add_place(Catalog *catalog, Module *module, FrameKind kind, uint64_t address)
{
    FrameRow frame = {.kind = kind, .object = module_id(catalog, module), .address = address};
    Symbol function;
    if (module->object && object_function_at(module->object, frame_row_site(&frame), &function))
        frame.symbol = symbol_id(catalog, module, &function);
    FrameRow stored = frame;
    if (module->kind == OBJECT_KERNEL)
        stored.address = kind == FRAME_RETURN;
    Id id = add_frame(catalog, &frame, &stored);
    if (module->kind == OBJECT_KERNEL || module->kind == OBJECT_JIT)
        g_array_append_val(module->unnamed, id);
    return id;
}

Id catalog_frame(Catalog *catalog, Module *module, FrameKind kind, uint64_t address)
{
    uint64_t key = address << 1 | (kind == FRAME_EXACT);
    Id id = id_map_find(&module->frames, key);
    if (G_UNLIKELY(!id)) {
        id = add_place(catalog, module, kind, address);
        *id_map_slot(&module->frames, key) = id;
    }
    return id;
}

Id catalog_named_frame(Catalog *catalog, FrameKind kind)
{
    FrameRow frame = {.kind = kind};
    if (!catalog->named[kind])
        catalog->named[kind] = add_frame(catalog, &frame, &frame);
    return catalog->named[kind];
}

const FrameRow *catalog_frame_row(const Catalog *catalog, Id frame)
{
    return &g_array_index(catalog->frames, FrameRow, frame);
}

void catalog_name_frames(Catalog *catalog, Module *module, FunctionFinder *find, void *data)
{
    for (guint i = module->unnamed->len; i-- > 0;) {
        Id frame = g_array_index(module->unnamed, Id, i);
        FrameRow stored = *catalog_frame_row(catalog, frame);
        Symbol function;
        if (!find(data, frame_row_site(&stored), &function))
            continue;
        stored.symbol = symbol_id(catalog, module, &function);
        if (module->kind == OBJECT_KERNEL)
            stored.address -= function.address;
        writer_replace(catalog->writer, TABLE_FRAME, frame, &stored);
        g_array_remove_index_fast(module->unnamed, i);
    }
}

static bool is_full(const Catalog *catalog)
{
    return catalog->stacks->len > catalog->stack_limit;
}

/* 0 if the stack is new and there is no room, unless it is `needed`.
 *
 * A new path is numbered in one run, so most nodes come right after their parent. Those are found
 * there, in memory that was just read, and only the places where paths branch need the map. */
static Id child(Catalog *catalog, Id parent, Id frame, bool needed)
{
    const StackRow *next = &g_array_index(catalog->stacks, StackRow, parent + 1);
    bool parent_is_last = parent + 1 == catalog->stacks->len;
    if (!parent_is_last && next->parent == parent && next->frame == frame)
        return parent + 1;
    Id id = parent_is_last ? 0 : id_map_find(&catalog->children, id_pair(parent, frame));
    if (!id && (needed || !is_full(catalog))) {
        StackRow row = {parent, frame};
        g_array_append_val(catalog->stacks, row);
        id = writer_add(catalog->writer, TABLE_STACK, &row);
        if (!parent_is_last)
            *id_map_slot(&catalog->children, id_pair(parent, frame)) = id;
    }
    return id;
}

Id catalog_stack_of(Catalog *catalog, Id parent, const Id *frames, size_t count)
{
    Id stack = parent;
    for (size_t i = count; i-- > 0;) {
        stack = child(catalog, stack, frames[i], false);
        if (G_UNLIKELY(!stack)) {
            Id root = child(catalog, 0, catalog_named_frame(catalog, FRAME_OVERFLOW), true);
            return child(catalog, root, frames[0], true);
        }
    }
    return stack;
}

Id catalog_stack(Catalog *catalog, Id parent, Id frame)
{
    return catalog_stack_of(catalog, parent, &frame, 1);
}

size_t catalog_stack_depth(const Catalog *catalog, Id stack)
{
    size_t depth = 0;
    for (; stack; depth++)
        stack = g_array_index(catalog->stacks, StackRow, stack).parent;
    return depth;
}

static Id frame_between(Catalog *catalog, Id first, Id second)
{
    uint64_t key = id_pair(MIN(first, second), MAX(first, second));
    Id id = id_map_find(&catalog->betweens, key);
    if (!id) {
        const FrameRow *a = catalog_frame_row(catalog, first);
        FrameRow frame = {FRAME_BETWEEN, a->object, a->symbol, frame_row_site(a),
                          frame_row_site(catalog_frame_row(catalog, second))};
        id = add_frame(catalog, &frame, &frame);
        *id_map_slot(&catalog->betweens, key) = id;
    }
    return id;
}

Id catalog_common_stack(Catalog *catalog, Id first, Id second)
{
    /* A parent's id is the lower, so the higher of the two is never the other's ancestor. */
    Id stacks[] = {first, second}, below[] = {0, 0};
    while (stacks[0] != stacks[1]) {
        int side = stacks[1] > stacks[0];
        const StackRow *row = &g_array_index(catalog->stacks, StackRow, stacks[side]);
        below[side] = row->frame;
        stacks[side] = row->parent;
    }
    /* Where they part, they may still be at two places in one function. */
    Id symbol = catalog_frame_row(catalog, below[0])->symbol;
    if (!symbol || symbol != catalog_frame_row(catalog, below[1])->symbol || is_full(catalog))
        return stacks[0];
    return catalog_stack(catalog, stacks[0], frame_between(catalog, below[0], below[1]));
}

bool catalog_has_overflowed(const Catalog *catalog)
{
    return catalog->named[FRAME_OVERFLOW] != 0;
}
