#include "analyze/acct/drilldown.h"

#include "analyze/model/calltree.h"
#include "analyze/text.h"
#include "rules/results.h"

enum {
    MAX_FUNCTIONS = 200
}; /* each costs a walk of the call tree, and nobody reads further */

typedef struct {
    GString *out;
    const ProfileSource *source;
    CallTree *tree;
    unsigned functions;
} Drilldown;

static void append_value(GString *out, const Metric *metric, double value, const char *name)
{
    bool time = metric->unit == UNIT_TIME;
    g_string_append_printf(out, "    %12.*f  ", time ? 3 : 0, time ? value * 1e-9 : value);
    text_append_printable(out, name);
    g_string_append_c(out, '\n');
}

static int heaviest_first(const void *a, const void *b, void *data)
{
    const double *weights = data;
    double first = weights[*(const Id *)a], second = weights[*(const Id *)b];
    return (first < second) - (first > second);
}

static void append_neighbours(Drilldown *drill, const char *title, const Metric *metric,
                              double *weights)
{
    const Profile *profile = drill->source->profile;
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(Id));
    for (Id function = 0; function <= profile->function_count; function++)
        if (weights[function] != 0)
            g_array_append_val(order, function);
    g_array_sort_with_data(order, heaviest_first, weights);
    g_string_append_printf(drill->out, "  %s:%s\n", title, order->len ? "" : " none");
    for (unsigned i = 0; i < order->len; i++) {
        Id function = g_array_index(order, Id, i);
        append_value(drill->out, metric, weights[function],
                     function ? profile->functions[function].name : NAME_TOTAL);
    }
}

/* Under recursion a sample goes to the outermost call's caller and the innermost call's callee. */
static void append_calls(Drilldown *drill, const char *name, const GArray *ids,
                         const Metric *metric)
{
    const CallTree *tree = drill->tree;
    Id count = drill->source->profile->function_count;
    g_autofree bool *wanted = g_new0(bool, count + 1);
    for (unsigned i = 0; i < ids->len; i++)
        wanted[g_array_index(ids, unsigned, i)] = true;

    g_autofree double *weights = call_tree_exclusive(tree, metric);
    g_autofree double *callers = g_new0(double, count + 1), *callees = g_new0(double, count + 1);
    g_autofree struct Route {
        bool through;
        Id caller, callee;
    } *routes = g_new0(struct Route, tree->count + 1);
    double inclusive = 0, exclusive = 0;
    for (Id id = 1; id <= tree->count; id++) {
        const CallNode *node = &tree->nodes[id];
        Id above = tree->nodes[node->parent].function;
        struct Route route = routes[node->parent];
        if (wanted[node->function])
            route = (struct Route){.through = true, .caller = route.through ? route.caller : above};
        else if (wanted[above])
            route.callee = node->function;
        routes[id] = route;
        if (route.through) {
            inclusive += weights[id];
            callers[route.caller] += weights[id];
            *(route.callee ? &callees[route.callee] : &exclusive) += weights[id];
        }
    }
    g_string_append_printf(drill->out, "  %s of ", metric->name);
    text_append_printable(drill->out, name);
    g_string_append(drill->out, ", over the whole run:\n");
    append_value(drill->out, metric, inclusive, "inclusive");
    append_value(drill->out, metric, exclusive, "exclusive");
    append_neighbours(drill, "callers", metric, callers);
    append_neighbours(drill, "callees", metric, callees);
}

static void append_function(Drilldown *drill, const char *name, const Metric *metric)
{
    if (!metric || name_range_dots(name) || g_str_equal(name, NAME_TOTAL))
        return;
    g_autoptr(GArray) ids = profile_source_find(drill->source, name);
    if (!ids->len) {
        g_string_append(drill->out, "  no stack has ");
        text_append_printable(drill->out, name);
        g_string_append_c(drill->out, '\n');
    } else if (drill->functions++ >= MAX_FUNCTIONS) {
        g_string_append(drill->out, "  (ana --callers shows the calls)\n");
    } else {
        if (!drill->tree)
            drill->tree = call_tree_new(drill->source->profile);
        append_calls(drill, name, ids, metric);
    }
}

static void append_title(Drilldown *drill, const char *title)
{
    g_string_append(drill->out, drill->out->len ? "\n" : "");
    text_append_printable(drill->out, title);
    g_string_append_c(drill->out, '\n');
}

static void append_cell(Drilldown *drill, const Verdict *verdict, const VerdictRow *row,
                        unsigned column)
{
    const Comparison *comparison = verdict_comparison(verdict, column);
    const Metric *metric = profile_source_metric(drill->source, comparison);
    g_autofree char *name = results_row_name(row), *figures = results_cell(verdict, row, column);
    g_autofree char *title = g_strdup_printf("%s/ %s: %s", name, comparison->label, figures);
    append_title(drill, title);
    if (!row->terms)
        append_function(drill, row->acct->name, metric);
    for (char **term = row->terms; term && *term; term++)
        append_function(drill, term_function(*term), metric);
}

char *drilldown_text(const Verdict *verdict, const ProfileSource *source)
{
    Drilldown drill = {.out = g_string_new(NULL), .source = source};
    for (unsigned i = 0; i < verdict->faults->len; i++) {
        const Fault *fault = verdict->faults->pdata[i];
        if (!fault->function)
            continue;
        append_title(&drill, fault->message);
        append_function(&drill, fault->function, profile_main_metric(source->profile));
    }
    for (unsigned i = 0; i < verdict->rows->len; i++)
        for (unsigned column = 0; column < verdict_columns(verdict); column++)
            if (verdict_marks(verdict, verdict->rows->pdata[i], column))
                append_cell(&drill, verdict, verdict->rows->pdata[i], column);
    g_clear_pointer(&drill.tree, call_tree_free);
    return g_string_free(drill.out, false);
}
