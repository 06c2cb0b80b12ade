#include "analyze/report/columns.h"

#include <math.h>

#define TEXT_MIN_PERCENT 1.0

typedef struct {
    const CallTree *tree;
    double *exclusive; /* NULL in an inverted tree, where it would mean nothing */
    double *inclusive;
    Id *first_child, *next_sibling; /* heaviest first, among the nodes that are shown */
} Outline;

static int lighter_first(const void *a, const void *b, void *data)
{
    const double *weights = data;
    Id x = *(const Id *)a, y = *(const Id *)b;
    return weights[x] != weights[y] ? (weights[x] > weights[y]) - (weights[x] < weights[y])
                                    : (x < y) - (x > y);
}

/* Returns whether anything was too small to show. */
static bool outline_link(Outline *outline, double least)
{
    const CallTree *tree = outline->tree;
    g_autoptr(GArray) shown = g_array_new(FALSE, FALSE, sizeof(Id));
    bool pruned = false;
    for (Id id = 1; id <= tree->count; id++) {
        double weight = fabs(outline->inclusive[id]);
        if (weight < least)
            pruned |= weight > 0;
        else if (weight > 0)
            g_array_append_val(shown, id);
    }
    g_array_sort_with_data(shown, lighter_first, outline->inclusive);
    for (guint i = 0; i < shown->len; i++) {
        Id id = g_array_index(shown, Id, i), parent = tree->nodes[id].parent;
        outline->next_sibling[id] = outline->first_child[parent];
        outline->first_child[parent] = id;
    }
    return pruned;
}

static void put_node(Table *table, const Outline *outline, Id id, size_t depth)
{
    const Function *function =
        &outline->tree->profile->functions[outline->tree->nodes[id].function];
    table_put_integer(table, depth);
    table_put_text(table, id ? function->name : NAME_TOTAL);
    table_put_number(table, outline->inclusive[id]);
    if (outline->exclusive)
        table_put_number(table, outline->exclusive[id]);
    table_put_text(table, function->object_name);
}

static void put_nodes(Table *table, const Outline *outline)
{
    Id id = 0;
    size_t depth = 0;
    do {
        put_node(table, outline, id, depth);
        if (outline->first_child[id]) {
            id = outline->first_child[id];
            depth++;
            continue;
        }
        for (; id && !outline->next_sibling[id]; depth--)
            id = outline->tree->nodes[id].parent;
        id = outline->next_sibling[id];
    } while (id);
}

static Table *tree_table_new(const Metric *metric, double total, bool inverted)
{
    Table *table = table_new();
    table->whole = true;
    table->head = 1;
    table_add_column(table, "depth", CELL_ID)->indents = true;
    table_add_column(table, "name", CELL_NAME);
    metric_add_column(table, inverted ? "excl_" : "incl_", metric)->total = total;
    if (!inverted)
        metric_add_column(table, "excl_", metric);
    table_add_column(table, "object", CELL_TEXT)->hidden = true;
    return table;
}

static CallTree *calls_new(const Request *request)
{
    g_autoptr(CallTree) calls = call_tree_new(request->profile);
    return request_has(request, "recursion") ? g_steal_pointer(&calls)
                                             : call_tree_new_without_recursion(calls);
}

static bool report_tree(Request *request, GError **error)
{
    double min_percent = request->style.format == FORMAT_TEXT ? TEXT_MIN_PERCENT : 0;
    const Metric *metric = request_metric(request, error);
    if (!metric || !request_number(request, "min-percent", &min_percent, error))
        return false;
    double least = min_percent / 100 * profile_total(request->profile, metric);
    g_autoptr(CallTree) calls = calls_new(request);
    g_autoptr(CallTree) inverted =
        request_has(request, "bottom-up") ? call_tree_new_inverted(calls, metric, least) : NULL;
    const CallTree *tree = inverted ? inverted : calls;
    g_autofree double *exclusive = inverted ? NULL : call_tree_exclusive(tree, metric);
    g_autofree double *inclusive = call_tree_inclusive(tree, metric);
    g_autofree Id *links = g_new0(Id, 2 * ((size_t)tree->count + 1));
    Outline outline = {tree, exclusive, inclusive, links, links + tree->count + 1};

    g_autoptr(Table) table = tree_table_new(metric, inclusive[0], inverted != NULL);
    if (outline_link(&outline, least))
        table_add_note(table, "(calls under %g%% are left out; --min-percent 0 shows all)",
                       min_percent);
    put_nodes(table, &outline);
    return request_print(request, table, error);
}

const Report tree_report = {
    .option = {"tree", NULL, "The call tree, from the roots down"},
    .extras =
        (const Option[]){
            {"bottom-up", NULL, "From the hot functions up to their callers"},
            {"recursion", NULL, "Show each level of a function that calls itself"},
            {"min-percent", "P", "Leave out smaller calls (text: 1)"},
            {0},
        },
    .run = report_tree,
};
