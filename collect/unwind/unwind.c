#include "collect/unwind/unwind.h"

#include "collect/unwind/search.h"

enum {
    DEPTH_MAX = 16384
};

static const CfiRule OUTERMOST = {.outermost = true};
static const CfiRule NO_RULE = {0};

struct Unwinder {
    Catalog *catalog;
    Search *search;
    GPtrArray *rules; /* by frame; NULL until it is first seen */
    Id frames[DEPTH_MAX + 1];
};

Unwinder *unwinder_new(Catalog *catalog)
{
    Unwinder *unwinder = g_new(Unwinder, 1);
    unwinder->catalog = catalog;
    unwinder->search = search_new();
    unwinder->rules = g_ptr_array_new();
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    search_free(unwinder->search);
    g_ptr_array_unref(unwinder->rules);
    g_free(unwinder);
}

/* Functions that start a thread or a stack, and whose unwind entries do not say so. */
static bool starts_stack(const char *name)
{
    static const char *const names[] = {
        "runtime.goexit", "runtime.goexit.abi0", "runtime.mstart",  "runtime.mstart.abi0",
        "runtime.rt0_go", "runtime.rt0_go.abi0", "__start_context", NULL};
    return g_strv_contains(names, name);
}

/* The dynamic loader's entry has no unwind entry, and often no symbol. */
static bool is_at_entry_point(Object *object, uint64_t site)
{
    enum {
        ENTRY_BYTES = 128
    };
    return object_entry(object) && site - object_entry(object) < ENTRY_BYTES;
}

static const CfiRule *find_rule(Object *object, uint64_t site, bool exact)
{
    Symbol function;
    bool named = object_function_at(object, site, &function);
    if (named && starts_stack(function.name))
        return &OUTERMOST;
    const CfiRule *rule = object_cfi_rule(object, site);
    if (rule)
        return rule;
    if (is_at_entry_point(object, site))
        return &OUTERMOST;
    if (!named)
        return &NO_RULE;
    if (exact && (site == function.address || g_str_has_suffix(function.name, "@plt")))
        return ARCH.entry_rule;
    size_t size;
    const uint8_t *code = object_bytes(object, function.address, &size);
    rule = code ? arch_rule_from_code(code, size, exact ? site - function.address : size) : NULL;
    return rule ? rule : &NO_RULE;
}

static const CfiRule *rule_of(Unwinder *unwinder, Id frame, const Module *module, uint64_t site,
                              bool exact)
{
    GPtrArray *rules = unwinder->rules;
    if (G_UNLIKELY(frame >= rules->len))
        g_ptr_array_set_size(rules, (int)frame * 2);
    if (G_UNLIKELY(!rules->pdata[frame])) {
        const CfiRule *without_file =
            module->kind == OBJECT_JIT ? ARCH.frame_pointer_rule : &NO_RULE;
        rules->pdata[frame] =
            (void *)(module->object ? find_rule(module->object, site, exact) : without_file);
    }
    return rules->pdata[frame];
}

static bool lacks_frame_pointer(const Cursor *cursor, const CfiRule *rule)
{
    return !cursor_knows(cursor, ARCH.fp) && rule->cfa.how == CFI_IN_REGISTER &&
           rule->cfa.base == ARCH.fp;
}

/* For a frame that has no rule, or whose rule rests on a frame pointer that is not known: mends
 * the cursor and returns the rule to step by, or NULL. */
static const CfiRule *improvise(Unwinder *unwinder, const Space *space, const Mapping *mapping,
                                Cursor *cursor, const CfiRule *rule, uint64_t site)
{
    /* A runtime's own assembly keeps frames as the code that it generates does. */
    if (rule == &NO_RULE && space->has_jit && mapping->module->object &&
        cursor_knows(cursor, ARCH.fp))
        return ARCH.frame_pointer_rule;

    uint64_t slot;
    bool calls_push = ARCH.entry_rule->cfa.offset != 0;
    if (!calls_push || !search_return_slot(unwinder->search, space, mapping, cursor, site, &slot))
        return NULL;
    if (rule != &NO_RULE) {
        cursor_set(cursor, ARCH.fp, slot + sizeof slot - (uint64_t)rule->cfa.offset);
        return rule;
    }
    /* Nothing says where the function saved registers, if it has pushed anything. */
    if (slot != cursor->registers[ARCH.sp])
        cursor->known = 0;
    cursor_set(cursor, ARCH.sp, slot);
    return ARCH.entry_rule;
}

/* Fills in the frames. Returns whether they reach the thread's start, and else the reason. */
static bool walk_frames(Unwinder *unwinder, const Space *space, Cursor *cursor, size_t *count,
                        FrameKind *cut)
{
    const Mapping *mapping = NULL;
    for (bool exact = true; *count < DEPTH_MAX;) {
        uint64_t pc = cursor->registers[ARCH.pc], inside = pc - !exact;
        if (!mapping || inside < mapping->start || inside >= mapping->end)
            mapping = space_find(space, inside);
        if (!mapping) {
            if (*count == 0)
                unwinder->frames[(*count)++] =
                    catalog_named_frame(unwinder->catalog, FRAME_UNKNOWN);
            *cut = FRAME_CUT_GARBAGE;
            return false;
        }
        uint64_t site = inside - mapping->bias;
        Id frame = catalog_frame(unwinder->catalog, mapping->module,
                                 exact ? FRAME_EXACT : FRAME_RETURN, pc - mapping->bias);
        unwinder->frames[(*count)++] = frame;

        const CfiRule *rule = rule_of(unwinder, frame, mapping->module, site, exact);
        if (rule->outermost)
            return true;
        if (G_UNLIKELY(rule == &NO_RULE || lacks_frame_pointer(cursor, rule))) {
            *cut = rule == &NO_RULE ? FRAME_CUT_NO_RULE : FRAME_CUT_REGISTER;
            if (!(rule = improvise(unwinder, space, mapping, cursor, rule, site)))
                return false;
        }
        if (!cursor_step(cursor, rule, cut))
            return false;
        exact = rule->signal_frame;
    }
    *cut = FRAME_CUT_COPY;
    return false;
}

Walk unwinder_walk(Unwinder *unwinder, const Space *space, Cursor cursor)
{
    Walk walk = {.frames = unwinder->frames};
    walk.complete = walk_frames(unwinder, space, &cursor, &walk.count, &walk.cut);
    if (!walk.complete)
        unwinder->frames[walk.count++] = catalog_named_frame(unwinder->catalog, walk.cut);
    return walk;
}
