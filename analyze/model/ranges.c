#include "analyze/model/ranges.h"

#include "format/object/symbols.h"

#include <inttypes.h>

typedef struct {
    const Profile *profile;
    GStrv names; /* the points without their @OBJECT */
    guint count;
    const char *object_name; /* the one that was asked for, or NULL */
} Points;

static void points_clear(Points *points)
{
    g_strfreev(points->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Points, points_clear)

static bool points_parse(Points *points, const char *const *texts, GError **error)
{
    points->names = g_strdupv((char **)texts);
    points->count = g_strv_length(points->names);
    if (points->count < 2)
        return error_usage(error, "a range needs two labels or addresses, as in start,end");
    for (guint i = 0; i < points->count; i++) {
        char *at = strchr(g_strstrip(points->names[i]), '@');
        if (at) {
            *at++ = '\0';
            const char *name = strrchr(at, '/') ? strrchr(at, '/') + 1 : at;
            if (points->object_name && !g_str_equal(name, points->object_name))
                return error_usage(error, "ranges lie in one object, not in both %s and %s",
                                   points->object_name, name);
            points->object_name = name;
        }
        if (!*points->names[i])
            return error_usage(error, "a label of a range is empty");
    }
    return true;
}

/* The experiment keeps the names of sampled functions. Other labels need the file. */
static bool find_point(const Profile *profile, Id object, const char *name, uint64_t *address)
{
    if (g_str_has_prefix(name, "0x"))
        return g_ascii_string_to_unsigned(name + 2, 16, 0, UINT64_MAX, address, NULL);
    for (Id id = 1; id <= profile->symbol_count; id++) {
        *address = profile->symbols[id].address;
        if (profile->symbols[id].object == object && g_str_equal(profile->symbols[id].name, name))
            return true;
    }
    Object *file = profile_open_object(profile, object);
    Symbol symbol;
    if (!file || !object_symbol_named(file, name, &symbol))
        return false;
    *address = symbol.address;
    return true;
}

/* Returns how many of the points were found before one that is missing. */
static guint find_points(const Points *points, Id object, uint64_t *addresses)
{
    guint found = 0;
    while (found < points->count &&
           find_point(points->profile, object, points->names[found], &addresses[found]))
        found++;
    return found;
}

typedef struct {
    Id object;
    bool is_library;
    size_t samples;
} Candidate;

static int compare_candidates(const void *a, const void *b)
{
    const Candidate *x = a, *y = b;
    if (x->is_library != y->is_library)
        return x->is_library - y->is_library;
    return (x->samples < y->samples) - (x->samples > y->samples);
}

/* The objects that the points may mean: programs before libraries, and the busier first. */
static GArray *list_candidates(const Points *points)
{
    const Profile *profile = points->profile;
    g_autofree size_t *samples = g_new0(size_t, profile->object_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++)
        samples[profile->frames[profile->stacks[profile->samples[i].stack].frame].object]++;

    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    for (Id id = 1; id <= profile->object_count; id++) {
        const char *name = profile_object_name(profile, id);
        Candidate candidate = {id, strstr(name, ".so") != NULL, samples[id]};
        if (profile->objects[id].kind == OBJECT_ELF &&
            (!points->object_name || g_str_equal(name, points->object_name)))
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

static Id key_of(const uint64_t *addresses, guint count, uint64_t address)
{
    Id key = 0;
    while (key < count && addresses[key] <= address)
        key++;
    return key < count ? key : 0;
}

static bool assign_keys(const Points *points, Id object, const uint64_t *addresses, Id *keys,
                        GError **error)
{
    const Profile *profile = points->profile;
    for (guint i = 1; i < points->count; i++)
        if (addresses[i] <= addresses[i - 1])
            return error_fail(error, "%s (0x%" PRIx64 ") does not come after %s (0x%" PRIx64 ")",
                              points->names[i], addresses[i], points->names[i - 1],
                              addresses[i - 1]);
    for (Id site = 1; site <= profile->site_count; site++) {
        const FrameRow *frame = &profile->frames[profile->sites[site].frame];
        if (frame->object != object)
            continue;
        Id key = key_of(addresses, points->count, frame_row_site(frame));
        if (frame->kind != FRAME_BETWEEN || key_of(addresses, points->count, frame->other) == key)
            keys[site] = key;
    }
    return true;
}

static bool fail_missing(const Points *points, Id object, guint missing, GError **error)
{
    const Profile *profile = points->profile;
    const char *name = points->names[missing];
    if (!object && points->object_name)
        return error_fail(error, "no sample lies in %s; --objects lists those that have any",
                          points->object_name);
    if (!object)
        return error_fail(error, "cannot find %s: no sample lies in a program's code", name);
    if (!profile_open_object(profile, object))
        return error_fail(error, "cannot find %s: %s is gone or rebuilt; give addresses instead",
                          name, profile->objects[object].path);
    return error_fail(error, "there is no label %s in %s", name, profile->objects[object].path);
}

/* Merged runs may hold several builds of the object, each with addresses of its own. */
static bool assign_objects(const Points *points, Id *keys, GError **error)
{
    g_autoptr(GArray) candidates = list_candidates(points);
    g_autofree uint64_t *addresses = g_new0(uint64_t, points->count);
    const char *chosen = NULL;
    Id nearest = 0;
    guint most_found = 0;
    for (guint i = 0; i < candidates->len; i++) {
        Id object = g_array_index(candidates, Candidate, i).object;
        const char *name = profile_object_name(points->profile, object);
        if (chosen && !g_str_equal(name, chosen))
            continue;
        guint found = find_points(points, object, addresses);
        if (found == points->count) {
            chosen = name;
            if (!assign_keys(points, object, addresses, keys, error))
                return false;
        } else if (chosen) {
            return fail_missing(points, object, found, error);
        } else if (!nearest || found > most_found) {
            nearest = object;
            most_found = found;
        }
    }
    return chosen || fail_missing(points, nearest, most_found, error);
}

Id *range_keys_new(const Profile *profile, const char *const *texts, GError **error)
{
    g_auto(Points) points = {.profile = profile};
    g_autofree Id *keys = g_new0(Id, profile->site_count + 1);
    if (!points_parse(&points, texts, error) || !assign_objects(&points, keys, error))
        return NULL;
    return g_steal_pointer(&keys);
}
