/* Turns frames into sites and functions. Each distinct name is demangled once. */
#include "analyze/model/internal.h"
#include "format/idmap.h"
#include "format/object/demangle.h"
#include "rules/outline.h"

#include <inttypes.h>

typedef struct {
    Id function;
    bool part;
    bool orphan, fork; /* as rules/outline.h means them */
} Named;

typedef struct {
    Profile *profile;
    const Location *locations;
    GArray *functions, *sites;
    GArray *named;         /* of Named */
    IdMap by_linker_name;  /* from the address of a name, which is of one object, into `named` */
    IdMap texts, by_names; /* number interned text; from a pair of those numbers to a function */
    GHashTable *files;     /* from an object's string to the profile's */
    Named *of_frame;
} Namer;

static const char *const row_names[FRAME_KIND_COUNT] = {
    [FRAME_KERNEL] = "<Kernel>",
    [FRAME_UNSAMPLED] = "<Unsampled>",
    [FRAME_OVERFLOW] = "<Memory-cap>",
};

static Id namer_function(Namer *namer, const char *name, Id object)
{
    const Profile *profile = namer->profile;
    Function function = {profile_intern(profile, name), profile_object_name(profile, object),
                         profile_intern(profile, ""), object};
    Id name_number = id_map_intern(&namer->texts, (uintptr_t)function.name);
    Id *id = id_map_slot(
        &namer->by_names,
        id_pair(name_number, id_map_intern(&namer->texts, (uintptr_t)function.object_name)));
    if (!*id) {
        *id = namer->functions->len;
        g_array_append_val(namer->functions, function);
    }
    return *id;
}

static Named namer_look_up(Namer *namer, const char *linker_name, Id object)
{
    Id *index = id_map_slot(&namer->by_linker_name, (uintptr_t)linker_name);
    if (!*index) {
        bool joins = !namer->profile->naming.split_outlined &&
                     namer->profile->objects[object].kind != OBJECT_JIT;
        g_autofree char *owner = joins ? outline_owner(linker_name) : NULL;
        g_autofree char *name = demangle(owner ? owner : linker_name);
        Named named = {namer_function(namer, name, object), owner != NULL,
                       joins && outline_is_orphan(linker_name), outline_is_fork(linker_name)};
        g_array_append_val(namer->named, named);
        *index = namer->named->len;
    }
    return g_array_index(namer->named, Named, *index - 1);
}

/* The function that was really called. */
static Named namer_name_frame(Namer *namer, const FrameRow *frame, const Location *location)
{
    if (frame_kind_is_cut(frame->kind))
        return (Named){.function = namer_function(namer, NAME_TRUNCATED, 0)};
    if (frame->kind > FRAME_BETWEEN || !frame->object) {
        const char *name = row_names[frame->kind];
        return (Named){.function = namer_function(namer, name ? name : NAME_UNKNOWN, 0)};
    }
    const SymbolRow *symbol = &namer->profile->symbols[frame->symbol];
    const char *name = *symbol->name ? symbol->name : location->symbol;
    if (!name && location->depth)
        name = location->places[0].function;
    if (name)
        return namer_look_up(namer, name, frame->object);
    g_autofree char *place =
        g_strdup_printf("%s+0x%" PRIx64, profile_object_name(namer->profile, frame->object),
                        frame->symbol ? symbol->address : frame->address);
    return (Named){.function = namer_function(namer, place, frame->object)};
}

/* No function if the place is only more of the one that it was inlined into. */
static Named namer_inlined(Namer *namer, Id frame, const SourcePlace *place)
{
    if (!place->function)
        return (Named){0};
    Named named = namer_look_up(namer, place->function, namer->profile->frames[frame].object);
    return named.orphan ? (Named){0} : named;
}

/* The innermost function inlined at a frame, or 0. */
static Id namer_last_inlined(Namer *namer, Id frame)
{
    const Location *location = &namer->locations[frame];
    Id function = 0;
    for (size_t i = location->depth; namer->profile->naming.inlines && !function && i > 1; i--)
        function = namer_inlined(namer, frame, &location->places[i - 1]).function;
    return function;
}

/* Gives each nameless OpenMP region to the function that forked it. Stacks come after their
 * parents, so an outer region has its owner before an inner one asks. */
static void namer_adopt_orphans(Namer *namer)
{
    const Profile *profile = namer->profile;
    g_autofree Id *forker = g_new0(Id, profile->stack_count + 1); /* a frame */
    g_autofree Id *owner = g_new0(Id, namer->functions->len);
    for (Id id = 1; id <= profile->stack_count; id++) {
        const StackRow *stack = &profile->stacks[id];
        const Named *named = &namer->of_frame[stack->frame];
        forker[id] = named->fork ? profile->stacks[stack->parent].frame : forker[stack->parent];
        if (named->orphan && forker[id] && !owner[named->function]) {
            const Named *caller = &namer->of_frame[forker[id]];
            Id inlined = namer_last_inlined(namer, forker[id]);
            Id called = caller->orphan ? owner[caller->function] : caller->function;
            owner[named->function] = inlined ? inlined : called;
        }
    }
    for (Id id = 1; id <= profile->frame_count; id++) {
        Named *named = &namer->of_frame[id];
        if (named->orphan && owner[named->function])
            *named = (Named){.function = owner[named->function], .part = true};
    }
}

static const char *namer_file(Namer *namer, const char *file)
{
    const char *interned = g_hash_table_lookup(namer->files, file);
    if (!interned) {
        interned = profile_intern(namer->profile, file ? file : "");
        g_hash_table_insert(namer->files, (char *)file, (char *)interned);
    }
    return interned;
}

static void namer_add_sites(Namer *namer, Id frame)
{
    const Location *location = &namer->locations[frame];
    const SourcePlace *place = location->depth ? location->places : &(SourcePlace){0};
    size_t depth = namer->profile->naming.inlines ? location->depth : 0;
    for (size_t i = 0; i == 0 || i < depth; i++, place++) {
        Named named = i ? namer_inlined(namer, frame, place) : namer->of_frame[frame];
        Site added = {named.function, frame, .inlined = i > 0, .part = named.part};
        if (named.function)
            g_array_append_val(namer->sites, added);
        Site *site = &g_array_index(namer->sites, Site, namer->sites->len - 1);
        site->file = namer_file(namer, place->file);
        site->line = place->line;
    }
}

static void give_files(Profile *profile)
{
    for (Id id = 1; id <= profile->site_count; id++) {
        Function *function = &profile->functions[profile->sites[id].function];
        if (!*function->file)
            function->file = profile->sites[id].file;
    }
}

static void namer_clear(Namer *namer)
{
    g_array_unref(namer->named);
    id_map_clear(&namer->by_linker_name);
    id_map_clear(&namer->texts);
    id_map_clear(&namer->by_names);
    g_hash_table_unref(namer->files);
    g_free(namer->of_frame);
}

void profile_name_frames(Profile *profile, const Locations *locations)
{
    Namer namer = {
        .profile = profile,
        .locations = locations->of_frame,
        .functions = g_array_new(FALSE, FALSE, sizeof(Function)),
        .sites = g_array_new(FALSE, FALSE, sizeof(Site)),
        .named = g_array_new(FALSE, FALSE, sizeof(Named)),
        .files = g_hash_table_new(NULL, NULL),
        .of_frame = g_new0(Named, profile->frame_count + 1),
    };
    const char *none = profile_intern(profile, "");
    g_array_append_vals(namer.functions, (&(Function){none, none, none, 0}), 1);
    g_array_append_vals(namer.sites, &(Site){.file = none}, 1);

    bool orphans = false;
    for (Id id = 1; id <= profile->frame_count; id++) {
        namer.of_frame[id] = namer_name_frame(&namer, &profile->frames[id], &namer.locations[id]);
        orphans |= namer.of_frame[id].orphan;
    }
    if (orphans)
        namer_adopt_orphans(&namer);

    profile->first_site = g_new0(Id, profile->frame_count + 2);
    profile->first_site[1] = namer.sites->len;
    for (Id id = 1; id <= profile->frame_count; id++) {
        namer_add_sites(&namer, id);
        profile->first_site[id + 1] = namer.sites->len;
    }
    profile->function_count = namer.functions->len - 1;
    profile->site_count = namer.sites->len - 1;
    profile->functions = (Function *)g_array_free(namer.functions, FALSE);
    profile->sites = (Site *)g_array_free(namer.sites, FALSE);
    give_files(profile);
    namer_clear(&namer);
}
