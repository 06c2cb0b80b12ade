/* The input of flamegraph.pl and speedscope: a line "root;...;leaf weight" for each distinct stack.
 */
#include "analyze/export/folded.h"

#include "analyze/report.h"
#include "analyze/text.h"

#include <math.h>

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

void folding_init(Folding *folding, const Profile *profile)
{
    *folding = (Folding){
        .tree = call_tree_new(profile),
        .names = g_ptr_array_new_full(profile->function_count + 1, free_string),
        .path = g_array_new(FALSE, FALSE, sizeof(Id)),
        .text = g_string_new(NULL),
    };
    for (Id id = 0; id <= profile->function_count; id++) {
        GString *name = g_string_new(NULL);
        text_append_printable(name, profile->functions[id].name);
        g_strdelimit(name->str, ";", ':'); /* the format has no escape for its separator */
        g_ptr_array_add(folding->names, g_string_append_c(name, ';'));
    }
}

void folding_clear(Folding *folding)
{
    call_tree_free(folding->tree);
    g_ptr_array_unref(folding->names);
    g_array_unref(folding->path);
    free_string(folding->text);
}

const char *folding_text(Folding *folding, Id node)
{
    GString *text = g_string_truncate(folding->text, 0);
    call_tree_path(folding->tree, node, folding->path);
    for (guint i = 0; i < folding->path->len; i++) {
        const GString *name = folding->names->pdata[g_array_index(folding->path, Id, i)];
        g_string_append_len(text, name->str, (gssize)name->len);
    }
    return g_string_truncate(text, text->len - 1)->str;
}

static bool export_folded(Request *request, GError **error)
{
    const Metric *metric = request_metric(request, error);
    if (!metric)
        return false;
    g_auto(Folding) folding;
    folding_init(&folding, request->profile);
    g_autofree double *weights = call_tree_exclusive(folding.tree, metric);
    FILE *out = request_stream(request);
    for (Id node = 1; node <= folding.tree->count; node++)
        if (llround(weights[node]))
            fprintf(out, "%s %lld\n", folding_text(&folding, node), llround(weights[node]));
    return true;
}

const Report folded_export = {
    .option = {"folded", NULL, "Stacks for flame graph tools; times in nanoseconds"},
    .flags = REPORT_EXPORT,
    .run = export_folded,
};
