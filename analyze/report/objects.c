#include "analyze/report/columns.h"
#include "format/idmap.h"

/* The builds at one path share a key. A named row, such as <Unknown>, has one to itself. */
static Id *object_keys_new(const Profile *profile, GArray *examples)
{
    g_autoptr(GHashTable) first_at_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (Id id = profile->object_count; id > 0; id--)
        g_hash_table_insert(first_at_path, (char *)profile->objects[id].path, GUINT_TO_POINTER(id));
    g_auto(IdMap) rows = {0};
    Id *keys = g_new0(Id, profile->site_count + 1);
    for (Id id = 1; id <= profile->site_count; id++) {
        const Site *site = &profile->sites[id];
        const char *path = profile->objects[profile->frames[site->frame].object].path;
        bool named_row = !profile->functions[site->function].object;
        keys[id] = id_map_intern(
            &rows, named_row ? id_pair(1, site->function)
                             : GPOINTER_TO_UINT(g_hash_table_lookup(first_at_path, path)));
        if (keys[id] == examples->len)
            g_array_append_val(examples, id);
    }
    return keys;
}

static bool report_objects(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    g_autoptr(GArray) examples = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Id)), 1);
    g_autofree Id *keys = object_keys_new(profile, examples);
    g_autoptr(Tally) tally = tally_new(profile, keys, examples->len - 1);

    g_autoptr(Table) table = table_new();
    table->head = 1;
    table_add_column(table, "name", CELL_NAME);
    g_autoptr(MetricColumns) columns = metric_columns_new(request, table, tally, error);
    if (!columns)
        return false;
    table_add_column(table, "path", CELL_TEXT)->hidden = true;
    for (Id key = 0; key < examples->len; key++) {
        if (key && !tally_has(tally, key))
            continue;
        const Site *site = &profile->sites[g_array_index(examples, Id, key)];
        const Function *function = &profile->functions[site->function];
        table_put_text(table, !key               ? NAME_TOTAL
                              : function->object ? function->object_name
                                                 : function->name);
        metric_columns_put(columns, key);
        table_put_text(table, profile->objects[profile->frames[site->frame].object].path);
    }
    metric_columns_sort(columns);
    return request_print(request, table, error);
}

const Report objects_report = {
    .option = {"objects", NULL, "By program and library"},
    .flags = REPORT_NO_INLINES,
    .run = report_objects,
};
