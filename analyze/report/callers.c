/* A caller's row holds what the function took when called from there, and a callee's row what the
 * callee took when called from the function. A sample counts once in a row, however deep it
 * recurses. */
#include "analyze/report/columns.h"

typedef enum {
    CALLER,
    SELF,
    CALLEE,
} Relation;

static const char *const relation_names[] = {"caller", "self", "callee"};

static Tally *relation_tally(const CallTree *tree, const bool *chosen, Relation relation)
{
    g_autofree Id *keys = g_new0(Id, tree->count + 1);
    for (Id id = 1; id <= tree->count; id++) {
        Id callee = tree->nodes[id].function, caller = tree->nodes[tree->nodes[id].parent].function;
        if (chosen[relation == CALLEE ? caller : callee])
            keys[id] = relation == CALLER ? caller : callee;
    }
    return tally_new_of_calls(tree, keys, tree->profile->function_count);
}

static void put_relation(Table *table, const MetricColumns *columns, const CallTree *tree,
                         const bool *chosen, Relation relation)
{
    const Profile *profile = tree->profile;
    g_autoptr(Tally) tally = relation_tally(tree, chosen, relation);
    for (Id id = 1; id <= profile->function_count; id++) {
        if (!tally_has(tally, id))
            continue;
        table_put_text(table, relation_names[relation]);
        table_put_text(table, profile->functions[id].name);
        metric_columns_put_from(columns, tally, id);
        table_put_text(table, profile->functions[id].object_name);
    }
}

static bool report_callers(Request *request, GError **error)
{
    g_autofree bool *chosen = profile_match_functions(request->profile, request->argument, error);
    if (!chosen)
        return false;
    g_autoptr(Table) table = table_new();
    table->whole = true;
    table_add_column(table, "relation", CELL_TEXT);
    table_add_column(table, "name", CELL_NAME);
    g_autoptr(MetricColumns) columns = metric_columns_new(request, table, NULL, error);
    if (!columns)
        return false;
    table_add_column(table, "object", CELL_TEXT)->optional = true;

    g_autofree char *field = g_strconcat("incl_", request_metric(request, NULL)->name, NULL);
    g_autoptr(CallTree) tree = call_tree_new(request->profile);
    for (Relation relation = CALLER; relation <= CALLEE; relation++) {
        table->head = table_row_count(table);
        put_relation(table, columns, tree, chosen, relation);
        table_sort(table, (size_t)table_find_column(table, field));
    }
    table->head = 0;
    return request_print(request, table, error);
}

const Report callers_report = {
    .option = {"callers", "FUNC", "Who calls FUNC, and what it calls"},
    .run = report_callers,
};
