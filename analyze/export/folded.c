/* The input of flamegraph.pl and speedscope: a line "root;...;leaf weight" for each distinct stack.
 */
#include "analyze/model/calltree.h"
#include "analyze/report.h"
#include "analyze/text.h"

#include <math.h>

/* By function id. The format has no escape for its separator. */
static GPtrArray *folded_names(const Profile *profile)
{
    GPtrArray *names = g_ptr_array_new_full(profile->function_count + 1, g_free);
    for (Id id = 0; id <= profile->function_count; id++) {
        GString *name = g_string_new(NULL);
        text_append_printable(name, profile->functions[id].name);
        g_ptr_array_add(names, g_strdelimit(g_string_free(name, FALSE), ";", ':'));
    }
    return names;
}

static bool export_folded(Request *request, GError **error)
{
    const Metric *metric = request_metric(request, error);
    if (!metric)
        return false;
    g_autoptr(CallTree) tree = call_tree_new(request->profile);
    g_autofree double *weights = call_tree_exclusive(tree, metric);
    g_autoptr(GPtrArray) names = folded_names(request->profile);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(Id));
    FILE *out = request_stream(request);
    for (Id node = 1; node <= tree->count; node++) {
        if (round(weights[node]) == 0)
            continue;
        call_tree_path(tree, node, path);
        for (guint i = 0; i < path->len; i++) {
            fputs_unlocked(names->pdata[g_array_index(path, Id, i)], out);
            putc_unlocked(i + 1 < path->len ? ';' : ' ', out);
        }
        fprintf(out, "%.0f\n", round(weights[node]));
    }
    return true;
}

const Report folded_export = {
    .option = {"folded", NULL, "Stacks for flame graph tools; times in nanoseconds"},
    .flags = REPORT_EXPORT,
    .run = export_folded,
};
