/* The input of flamegraph.pl and speedscope: a line "root;...;leaf weight" for each distinct stack.
 */
#include "analyze/export/folded.h"

#include "analyze/export/bulk.h"
#include "analyze/report.h"
#include "analyze/text.h"

#include <math.h>

void folding_init(Folding *folding, const Profile *profile, void (*escape)(GString *name))
{
    *folding = (Folding){
        .tree = call_tree_new(profile),
        .names = g_string_new(NULL),
        .starts = g_new0(size_t, profile->function_count + 2),
    };
    g_autoptr(GString) name = g_string_new(NULL);
    for (Id id = 1; id <= profile->function_count; id++) {
        text_append_printable(g_string_truncate(name, 0), profile->functions[id].name);
        g_strdelimit(name->str, ";", ':'); /* the format has no escape for its separator */
        if (escape)
            escape(name);
        g_string_append_c(g_string_append(folding->names, name->str), ';');
        folding->starts[id + 1] = folding->names->len;
    }
}

void folding_clear(Folding *folding)
{
    call_tree_free(folding->tree);
    g_string_free(folding->names, TRUE);
    g_free(folding->starts);
}

void folding_append(const Folding *folding, Id node, char end, GString *text)
{
    const CallNode *nodes = folding->tree->nodes;
    const size_t *starts = folding->starts;
    size_t length = text->len;
    for (Id id = node; id; id = nodes[id].parent)
        length += starts[nodes[id].function + 1] - starts[nodes[id].function];
    char *to = g_string_set_size(text, length + !node)->str + length;
    for (Id id = node; id; id = nodes[id].parent) {
        size_t start = starts[nodes[id].function], size = starts[nodes[id].function + 1] - start;
        to = memcpy(to - size, folding->names->str + start, size);
    }
    text->str[text->len - 1] = end;
}

static bool export_folded(Request *request, GError **error)
{
    const Metric *metric = request_metric(request, error);
    if (!metric)
        return false;
    g_auto(Folding) folding;
    folding_init(&folding, request->profile, NULL);
    g_autofree double *weights = call_tree_exclusive(folding.tree, metric);
    g_autoptr(GString) text = g_string_new(NULL);
    FILE *out = request_stream(request);
    Scout scout = {0};
    for (Id node = 1, count = folding.tree->count; node <= count && !ferror(out); node++) {
        if (node + SCOUT_LEAD <= count && weights[node + SCOUT_LEAD] != 0)
            scout_send(&scout, folding.tree->nodes, node + SCOUT_LEAD);
        if (!llround(weights[node]))
            continue;
        folding_append(&folding, node, ' ', text);
        bulk_append_number(text, llround(weights[node]), '\n');
        bulk_write(text, BULK_CHUNK, out);
    }
    bulk_write(text, 0, out);
    return true;
}

const Report folded_export = {
    .option = {"folded", NULL, "Stacks for flame graph tools; times in nanoseconds"},
    .flags = REPORT_EXPORT,
    .run = export_folded,
};
