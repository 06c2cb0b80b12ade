#include "analyze/code/weighting.h"

bool weighting_choose(Weighting *weighting, const Request *request, GError **error)
{
    const Profile *profile = request->profile;
    Id exact_runs = 0;
    for (Id run = 1; run <= profile->run_count; run++)
        exact_runs += g_str_equal(profile->runs[run].mode, "exact");
    if (exact_runs && exact_runs < profile->run_count)
        return error_usage(
            error, "exact counts and samples do not add up; name only one kind of experiment");
    if (!exact_runs && !experiment_count(profile->experiment, TABLE_SAMPLE))
        return error_fail(error, "%s has no samples; record with rec or rec --exact",
                          request->paths[0]);

    const Metric *metric = exact_runs ? profile_metric(profile, EVENT_INSTRUCTIONS, error)
                                      : request_metric(request, error);
    if (!metric)
        return false;
    /* A time is no number of instructions, but the samples behind it are. */
    *weighting = (Weighting){exact_runs > 0, metric->unit == UNIT_COUNT ? metric : metric->samples,
                             metric->name};
    return true;
}

void weighting_hide_inclusive(const Profile *profile, Table *table)
{
    int index = table_find_column(table, "incl_" EVENT_INSTRUCTIONS);
    if (index >= 0 && g_str_equal(profile->runs[1].mode, "exact"))
        ((TableColumn *)table->columns->pdata[index])->hidden = true;
}

void weighting_add_column(const Weighting *weighting, Table *table)
{
    table_add_column(table, "weighted_by", CELL_TEXT)->hidden = true;
    if (!weighting->exact)
        table_add_note(table,
                       "an estimate, weighted by the sampled event (%s%s); what samples cannot "
                       "know is empty, and rec --exact counts it",
                       weighting->name, weighting->metric->of_hits ? ", in samples" : "");
}

void weighting_put(const Weighting *weighting, Table *table)
{
    table_put_text(table, weighting->exact ? NULL : weighting->name);
}
