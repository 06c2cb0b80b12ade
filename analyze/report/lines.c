#include "analyze/report/columns.h"
#include "format/idmap.h"

/* Gives the sites of one line in one function one key, and notes in `examples` a site for each. */
static Id *line_keys_new(const Profile *profile, GArray *examples)
{
    g_auto(IdMap) files = {0}, places = {0}, lines = {0};
    Id *keys = g_new0(Id, profile->site_count + 1);
    for (Id id = 1; id <= profile->site_count; id++) {
        const Site *site = &profile->sites[id];
        Id file = id_map_intern(&files, (uintptr_t)site->file);
        Id place = id_map_intern(&places, id_pair(file, site->line));
        keys[id] = id_map_intern(&lines, id_pair(place, site->function));
        if (keys[id] == examples->len)
            g_array_append_val(examples, id);
    }
    return keys;
}

static void put_line(Table *table, const MetricColumns *columns, const Profile *profile,
                     const Site *site, Id key)
{
    const Function *function = &profile->functions[site->function];
    g_autofree char *base = *site->file ? g_path_get_basename(site->file) : g_strdup("?");
    g_autofree char *place =
        site->line ? g_strdup_printf("%s:%u", base, site->line) : g_strdup(base);
    table_put_text(table, site->file);
    table_put_integer(table, site->line);
    table_put_text(table, function->name);
    metric_columns_put(columns, key);
    table_put_text(table, function->object_name);
    table_put_text(table, place);
}

static bool report_lines(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    g_autoptr(GArray) examples = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Id)), 1);
    g_autofree Id *keys = line_keys_new(profile, examples);
    g_autoptr(Tally) tally = tally_new(profile, keys, examples->len - 1);

    g_autoptr(Table) table = table_new();
    table_add_column(table, "file", CELL_TEXT)->hidden = true;
    table_add_column(table, "line", CELL_ID)->hidden = true;
    table_add_column(table, "function", CELL_NAME);
    g_autoptr(MetricColumns) columns = metric_columns_new(request, table, tally, error);
    if (!columns)
        return false;
    table_add_column(table, "object", CELL_TEXT)->hidden = true;
    table_add_column(table, "place", CELL_TEXT);
    for (Id key = 1; key < examples->len; key++)
        if (tally_has(tally, key))
            put_line(table, columns, profile, &profile->sites[g_array_index(examples, Id, key)],
                     key);
    metric_columns_sort(columns);
    return request_print(request, table, error);
}

const Report lines_report = {
    .option = {"lines", NULL, "By source line"},
    .flags = REPORT_LINES,
    .run = report_lines,
};
