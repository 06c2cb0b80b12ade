#include "analyze/code/sources.h"

#include "analyze/code/source_guard.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SOURCE_BYTES = 64 << 20,
    TAB_WIDTH = 8,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct Sources {
    const Profile *profile;
    const char *const *maps;
    GHashTable *archived; /* SourceRow by path */
    GHashTable *by_path;
    GPtrArray *all; /* owns them, in the order in which they were asked for */
};

static void source_free(void *data)
{
    SourceFile *source = data;
    g_clear_pointer(&source->contents, g_bytes_unref);
    g_clear_pointer(&source->lines, g_ptr_array_unref);
    g_free(source);
}

/* Where a map leads. A folder alone may have '=' in its name. */
static const char *map_destination(const char *map)
{
    const char *equals = strchr(map, '=');
    return equals && !g_file_test(map, G_FILE_TEST_IS_DIR) ? equals + 1 : map;
}

Sources *sources_new(const Request *request, const Profile *profile, GError **error)
{
    const char *const *maps = request_values(request, "path-map");
    for (const char *const *map = maps; *map; map++) {
        if (!g_file_test(map_destination(*map), G_FILE_TEST_EXISTS)) {
            (void)error_usage(error, "--path-map %s: \"%s\" does not exist", *map,
                              map_destination(*map));
            return NULL;
        }
    }
    Sources *sources = g_new(Sources, 1);
    *sources = (Sources){profile, maps, g_hash_table_new(g_str_hash, g_str_equal),
                         g_hash_table_new(g_str_hash, g_str_equal),
                         g_ptr_array_new_with_free_func(source_free)};
    const SourceRow *rows = experiment_rows(profile->experiment, TABLE_SOURCE);
    for (Id id = 1; id <= experiment_count(profile->experiment, TABLE_SOURCE); id++)
        if (rows[id].text.size || !g_hash_table_contains(sources->archived, rows[id].path))
            g_hash_table_insert(sources->archived, (char *)rows[id].path, (void *)&rows[id]);
    return sources;
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->archived);
    g_hash_table_unref(sources->by_path);
    g_ptr_array_unref(sources->all);
    g_free(sources);
}

/* The paths at which to look, best first. One that an archive only names, which takes no binary
 * and so vouches for nothing, is looked for only where the user says. */
static GPtrArray *candidates_of(const Sources *sources, const char *path)
{
    GPtrArray *candidates = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *map = sources->maps; *map; map++) {
        const char *to = map_destination(*map);
        if (to == *map) {
            for (const char *tail = path; tail; tail = strchr(tail + 1, '/'))
                g_ptr_array_add(candidates, g_build_filename(to, tail, NULL));
            continue;
        }
        size_t length = (size_t)(to - 1 - *map);
        while (length && (*map)[length - 1] == '/')
            length--;
        if (strncmp(path, *map, length) == 0 && (path[length] == '/' || !path[length]))
            g_ptr_array_add(candidates, g_build_filename(to, path + length, NULL));
    }
    if (!g_hash_table_contains(sources->archived, path))
        g_ptr_array_add(candidates, g_strdup(path));
    return candidates;
}

/* The binary may have been copied since, but it cannot have been built after it ran. */
static int64_t time_built(const Profile *profile, Id object)
{
    int64_t ran =
        profile->runs[experiment_run_of(profile->experiment, TABLE_OBJECT, object)].started;
    Object *file = profile_open_object(profile, object);
    return file ? MIN(ran, object_modified(file)) : ran;
}

/* Whether the user has named the file, or its very folder, in a map. */
static bool is_chosen(const Sources *sources, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    for (const char *const *map = sources->maps; *map; map++) {
        g_autofree char *to = realpath(map_destination(*map), NULL);
        if (!g_strcmp0(to, path) || !g_strcmp0(to, folder))
            return true;
    }
    return false;
}

/* Never waits, even if the file has just been replaced by a FIFO. */
static GBytes *read_file(const char *path, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    g_autofree char *text = g_malloc(size);
    bool whole = pread(fd, text, size, 0) == (ssize_t)size;
    close(fd);
    return whole ? g_bytes_new_take(g_steal_pointer(&text), size) : NULL;
}

static void source_load(SourceFile *source, const Sources *sources, Id object)
{
    g_autoptr(GPtrArray) candidates = candidates_of(sources, source->path);
    for (guint i = 0; !source->contents && i < candidates->len; i++) {
        g_autofree char *path = realpath(candidates->pdata[i], NULL);
        struct stat file;
        if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode) || !file.st_size ||
            file.st_size > MAX_SOURCE_BYTES)
            continue;
        source->refused =
            !is_chosen(sources, path) && !source_guard_allows(sources->profile, object, path);
        source->contents = source->refused ? NULL : read_file(path, (size_t)file.st_size);
        source->newer =
            source->contents && file.st_mtim.tv_sec * INT64_C(1000000000) + file.st_mtim.tv_nsec >
                                    time_built(sources->profile, object);
    }
}

SourceFile *sources_find(Sources *sources, const char *path, Id object)
{
    SourceFile *source = g_hash_table_lookup(sources->by_path, path);
    if (source)
        return source;
    source = g_new0(SourceFile, 1);
    source->path = path;
    g_ptr_array_add(sources->all, source);
    g_hash_table_insert(sources->by_path, (char *)path, source);

    const SourceRow *archived = g_hash_table_lookup(sources->archived, path);
    if (archived && archived->text.size) {
        source->contents = g_bytes_new_static(archived->text.data, archived->text.size);
        source->newer = archived->newer;
    } else if (*path) {
        source_load(source, sources, object);
    }
    return source;
}

void sources_add_notes(const Sources *sources, Table *table)
{
    const SourceFile *missing = NULL;
    unsigned missing_count = 0;
    for (guint i = 0; i < sources->all->len; i++) {
        const SourceFile *source = sources->all->pdata[i];
        if (source->newer)
            table_add_note(table, "%s is newer than its binary, so its lines may have moved",
                           source->path);
        if (source->refused)
            table_add_note(table,
                           "%s was not read: it is not named like a source file, or is closed to "
                           "the user who named it; to read it, give its folder to --path-map",
                           source->path);
        else if (!source->contents && !missing_count++)
            missing = source;
    }
    g_autofree char *others =
        missing_count > 1 ? g_strdup_printf(" and %u more", missing_count - 1) : g_strdup("");
    if (missing)
        table_add_note(table, "source not found: %s%s; say where it is with --path-map OLD=NEW",
                       missing->path, others);
}

static char *line_new(const char *start, size_t length)
{
    g_autofree char *valid =
        g_utf8_make_valid(start, (gssize)(length - (length && start[length - 1] == '\r')));
    GString *line = g_string_new(NULL);
    size_t column = 0;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        size_t width = *at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
        if (*at == '\t')
            g_string_append_printf(line, "%*s", (int)width, "");
        else
            g_string_append_len(line, at, g_utf8_next_char(at) - at);
        column += width;
    }
    return g_string_free(line, false);
}

static GPtrArray *split_lines(GBytes *contents)
{
    size_t size, mark = strlen(BYTE_ORDER_MARK);
    const char *at = g_bytes_get_data(contents, &size), *end = at + size;
    if (size >= mark && memcmp(at, BYTE_ORDER_MARK, mark) == 0)
        at += mark;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    while (at < end) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        g_ptr_array_add(lines, line_new(at, (size_t)((newline ? newline : end) - at)));
        at = newline ? newline + 1 : end;
    }
    return lines;
}

const char *source_line(SourceFile *source, uint32_t number)
{
    if (source->contents && !source->lines)
        source->lines = split_lines(source->contents);
    return source->lines && number - 1 < source->lines->len ? source->lines->pdata[number - 1]
                                                            : NULL;
}
