#include "analyze/html/lines.h"

#include "analyze/code/sources.h"
#include "format/idmap.h"

/* A line with a smaller share of every metric goes without its text, which bounds the page. */
#define HOT_SHARE 1e-4

enum {
    CONTEXT_LINES = 2,
    MOST_BYTES = 200,
};

typedef struct {
    const Site *site; /* one of those on it */
    Id file;
} Line;

typedef struct {
    Sources *sources;
    json_t *files;
    IdMap file_ids, owner_ids, line_ids; /* an owner is a function in a file */
    GArray *lines;
    Id *of_site;
} Lines;

static Id lines_file(Lines *lines, const char *path)
{
    Id *id = id_map_slot(&lines->file_ids, (uintptr_t)path);
    if (!*id) {
        json_array_append_new(lines->files, json_pack("{ss s{}}", "path", path, "text"));
        *id = json_array_size(lines->files);
    }
    return *id - 1;
}

static Id lines_add(Lines *lines, const Site *site)
{
    Line line = {site, lines_file(lines, site->file)};
    Id owner = id_map_intern(&lines->owner_ids, id_pair(site->function, line.file));
    Id *id = id_map_slot(&lines->line_ids, id_pair(owner, site->line));
    if (!*id)
        *id = g_array_append_val(lines->lines, line)->len - 1;
    return *id;
}

static void lines_quote(Lines *lines, const Line *line, const Profile *profile)
{
    const Site *site = line->site;
    SourceFile *source =
        sources_find(lines->sources, site->file, profile->frames[site->frame].object);
    json_t *file = json_array_get(lines->files, line->file);
    json_object_set_new(file, "newer", json_boolean(source->newer));
    for (int offset = -CONTEXT_LINES; offset <= CONTEXT_LINES; offset++) {
        const char *text = source_line(source, site->line + offset);
        if (!text)
            continue;
        g_autofree char *number = g_strdup_printf("%u", site->line + offset);
        g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, MOST_BYTES));
        json_object_set_new(json_object_get(file, "text"), number, json_string(start));
    }
}

static void lines_quote_hot(Lines *lines, const Profile *profile, const Metric *metric)
{
    g_autofree double *sums = g_new0(double, lines->lines->len);
    g_autofree double *of_stack = profile_stack_weights(profile, metric);
    double total = 0;
    for (Id stack = 1; stack <= profile->stack_count; stack++) {
        sums[lines->of_site[profile_leaf_site(profile, stack)]] += of_stack[stack];
        total += of_stack[stack];
    }
    for (guint i = 1; i < lines->lines->len; i++)
        if (sums[i] > HOT_SHARE * total)
            lines_quote(lines, &g_array_index(lines->lines, Line, i), profile);
}

Id *page_add_lines(json_t *data, const Request *request, const GPtrArray *metrics, GError **error)
{
    const Profile *profile = request->profile;
    g_autoptr(Sources) sources = sources_new(request, profile, error);
    if (!sources)
        return NULL;
    g_autoptr(GArray) all = g_array_set_size(g_array_new(false, true, sizeof(Line)), 1);
    Lines lines = {
        .sources = sources,
        .files = json_array(),
        .lines = all,
        .of_site = g_new0(Id, profile->site_count + 1),
    };
    for (size_t i = 0; i < profile->sample_count; i++) {
        Id site = profile_leaf_site(profile, profile->samples[i].stack);
        if (!lines.of_site[site] && profile->sites[site].line)
            lines.of_site[site] = lines_add(&lines, &profile->sites[site]);
    }
    for (guint i = 0; i < metrics->len; i++)
        lines_quote_hot(&lines, profile, metrics->pdata[i]);

    json_t *rows = json_pack("[n]");
    for (guint i = 1; i < all->len; i++) {
        const Line *line = &g_array_index(all, Line, i);
        json_array_append_new(rows,
                              json_pack("{si sI si}", "file", line->file, "line",
                                        (json_int_t)line->site->line, "fn", line->site->function));
    }
    json_object_set_new(data, "lines", rows);
    json_object_set_new(data, "files", lines.files);
    id_map_clear(&lines.file_ids);
    id_map_clear(&lines.owner_ids);
    id_map_clear(&lines.line_ids);
    return lines.of_site;
}
