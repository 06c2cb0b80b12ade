/* --pcs: by instruction. A call has the weight of its callees, which the stacks hold at the address
 * after it. Weight that is at no one instruction has a row for each function, without an address.
 */
#include "analyze/code/code.h"
#include "analyze/code/weighting.h"
#include "analyze/report/columns.h"
#include "format/idmap.h"

/* Returns the key of each site, and notes in `examples` a site for each key. */
static Id *pc_keys_new(const Profile *profile, Code *code, GArray *examples)
{
    g_auto(IdMap) addresses = {0}, places = {0}, numbers = {0};
    Id *keys = g_new0(Id, profile->site_count + 1);
    for (Id frame = 1; frame <= profile->frame_count; frame++) {
        const FrameRow *row = &profile->frames[frame];
        Id leaf = profile->first_site[frame + 1] - 1, place = 0;
        uint64_t address;
        if (code_frame_address(code, frame, &address))
            place =
                id_map_intern(&places, id_pair(row->object, id_map_intern(&addresses, address)));
        /* The kernel's addresses are offsets in their functions. */
        keys[leaf] = id_map_intern(&numbers, id_pair(place, profile->sites[leaf].function));
        if (keys[leaf] == examples->len)
            g_array_append_val(examples, leaf);
    }
    return keys;
}

static void put_pc(Table *table, const MetricColumns *columns, const Profile *profile, Code *code,
                   const Site *site, Id key)
{
    Id object = profile->frames[site->frame].object;
    uint64_t address;
    bool placed = code_frame_address(code, site->frame, &address);
    table_put_text(table, site->file);
    table_put_integer(table, site->line);
    table_put_text(table, profile->functions[site->function].name);
    metric_columns_put(columns, key);
    table_put_text(table, profile_object_name(profile, object));
    if (placed)
        table_put_integer(table, address);
    else
        table_put_none(table);

    g_autofree char *base = g_path_get_basename(site->file);
    g_autofree char *place = site->line ? g_strdup_printf("%s:%u", base, site->line) : NULL;
    table_put_text(table, place);
    Instruction instruction;
    bool decoded = placed && code_decode(code, object, address, &instruction);
    g_autofree char *text = decoded ? code_text(code, object) : NULL;
    table_put_text(table, text);
}

static bool report_pcs(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    g_autoptr(Code) code = code_new(profile, error);
    if (!code)
        return false;
    g_autoptr(GArray) examples = g_array_set_size(g_array_new(false, true, sizeof(Id)), 1);
    g_autofree Id *keys = pc_keys_new(profile, code, examples);
    g_autoptr(Tally) tally = tally_new(profile, keys, examples->len - 1);

    g_autoptr(Table) table = table_new();
    table_add_column(table, "file", CELL_TEXT)->hidden = true;
    table_add_column(table, "line", CELL_ID)->hidden = true;
    table_add_column(table, "function", CELL_NAME);
    g_autoptr(MetricColumns) columns = metric_columns_new(request, table, tally, error);
    if (!columns)
        return false;
    weighting_hide_inclusive(profile, table);
    table_add_column(table, "object", CELL_TEXT)->optional = true;
    table_add_column(table, "address", CELL_ADDRESS);
    table_add_column(table, "place", CELL_TEXT)->optional = true;
    table_add_column(table, "instruction", CELL_TEXT)->optional = true;
    for (Id key = 1; key < examples->len; key++)
        if (tally_has(tally, key))
            put_pc(table, columns, profile, code, &profile->sites[g_array_index(examples, Id, key)],
                   key);
    metric_columns_sort(columns);
    return request_print(request, table, error);
}

const Report pcs_report = {
    .option = {"pcs", NULL, "By instruction"},
    .flags = REPORT_LINES,
    .run = report_pcs,
};
