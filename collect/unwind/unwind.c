#include "collect/unwind/unwind.h"

#include "collect/unwind/search.h"
#include "format/object/demangle.h"

enum {
    DEPTH_MAX = 16384
};

static const CfiRule OUTERMOST = {.outermost = true};
static const CfiRule PLANTED = {.outermost = true}; /* no call made this return address */
static const CfiRule AFTER_CLONE = {0};             /* the rule depends on the call's result */
static const CfiRule DEAD_END = {0};                /* its callers are out of reach */
static const CfiRule NO_RULE = {0};

struct Unwinder {
    Catalog *catalog;
    Search *search;
    GPtrArray *rules;   /* by frame; NULL until it is first seen */
    GPtrArray *deduced; /* owns those of them that came from the code */
    Id frames[DEPTH_MAX + 1];
};

Unwinder *unwinder_new(Catalog *catalog)
{
    Unwinder *unwinder = g_new(Unwinder, 1);
    unwinder->catalog = catalog;
    unwinder->search = search_new();
    unwinder->rules = g_ptr_array_new();
    unwinder->deduced = g_ptr_array_new_with_free_func(g_free);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    search_free(unwinder->search);
    g_ptr_array_unref(unwinder->rules);
    g_ptr_array_unref(unwinder->deduced);
    g_free(unwinder);
}

/* For functions that start a thread or a stack, and whose unwind entries do not say so. Those in
 * which Go visits a thread's system stack have no caller on it, only what earlier calls left. */
static const CfiRule *rule_from_name(const char *name)
{
    static const char *const starts[] = {"__start_context", "runtime.goexit", "runtime.mstart",
                                         "runtime.rt0_go",  "runtime.mcall",  NULL};
    static const char *const visits[] = {"runtime.systemstack",
                                         "runtime.morestack",
                                         "runtime.asmcgocall",
                                         "runtime.nanotime1",
                                         "runtime.walltime",
                                         "time.now",
                                         NULL};
    bool is_go = g_str_has_prefix(name, "runtime.") || g_str_has_prefix(name, "time.");
    g_autofree char *plain = is_go ? demangle(name) : NULL;
    if (g_strv_contains(starts, plain ?: name))
        return &OUTERMOST;
    return g_strv_contains(visits, plain ?: name) ? &DEAD_END : NULL;
}

/* makecontext and its kin give a new stack a return address that is the start of a function. */
static bool is_planted(Object *object, uint64_t return_address)
{
    Symbol function;
    return object_function_at(object, return_address, &function) &&
           function.address == return_address;
}

/* glibc's unwind entries stop at the system call in clone, whose parent and child would need
 * different ones, and right behind the one that returns from a signal. */
static const CfiRule *rule_after_system_call(Object *object, uint64_t site)
{
    enum {
        CLONE_TAIL = 12 /* from the call to the parent's return */
    };
    size_t length = ARCH.system_call ? strlen(ARCH.system_call) : 0, size;
    for (uint64_t call = site; length && call + CLONE_TAIL > site; call--) {
        const uint8_t *code = object_bytes(object, call, &size);
        if (!code || size < length || memcmp(code, ARCH.system_call, length) != 0)
            continue;
        const CfiRule *rule = object_cfi_rule(object, call);
        if (rule)
            return rule->signal_frame ? rule : NULL;
        rule = object_cfi_rule(object, call - 1);
        return rule && rule->cfa.base == ARCH.sp && rule->cfa.offset == ARCH.entry_rule->cfa.offset
                   ? &AFTER_CLONE
                   : NULL;
    }
    return NULL;
}

/* The dynamic loader's entry has no unwind entry, and often no symbol. */
static bool is_at_entry_point(Object *object, uint64_t site)
{
    enum {
        ENTRY_BYTES = 128
    };
    return object_entry(object) && site - object_entry(object) < ENTRY_BYTES;
}

static const CfiRule *find_rule(Unwinder *unwinder, Object *object, uint64_t site, bool exact)
{
    if (object_is_32_bit(object))
        return &DEAD_END;
    Symbol function;
    bool named = object_function_at(object, site, &function);
    const CfiRule *rule = named ? rule_from_name(function.name) : NULL;
    if (rule)
        return rule;
    rule = object_cfi_rule(object, site);
    if (!rule && exact)
        rule = rule_after_system_call(object, site);
    if (!rule && is_at_entry_point(object, site))
        return &OUTERMOST;
    CfiRule *deduced = arch_deduce_rule(object, site + !exact, exact, rule);
    if (deduced)
        g_ptr_array_add(unwinder->deduced, deduced);
    if (deduced || rule)
        return deduced ?: rule;

    if (!named)
        return !exact && is_planted(object, site + 1) ? &PLANTED : &NO_RULE;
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
            (void *)(module->object ? find_rule(unwinder, module->object, site, exact)
                                    : without_file);
    }
    return rules->pdata[frame];
}

static bool is_new_thread(const Cursor *cursor)
{
    return cursor_knows(cursor, ARCH.result) && cursor->registers[ARCH.result] == 0;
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
        /* A part that the compiler split off runs in a frame that its own code did not make. */
        if (slot == cursor->registers[ARCH.sp])
            return NULL;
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
        if (G_UNLIKELY(rule == &AFTER_CLONE))
            rule = is_new_thread(cursor) ? &OUTERMOST : ARCH.entry_rule;
        if (G_UNLIKELY(rule == &PLANTED))
            unwinder->frames[*count - 1] =
                catalog_frame(unwinder->catalog, mapping->module, FRAME_EXACT, site + 1);
        if (rule->outermost)
            return true;
        if (G_UNLIKELY(rule == &DEAD_END)) {
            *cut = FRAME_CUT_NO_RULE;
            return false;
        }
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
