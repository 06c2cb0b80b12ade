#include "analyze/report.h"

static void put_intervals(Table *table, const Profile *profile, Id run)
{
    g_autoptr(GPtrArray) marks = profile_marks(profile, run);
    int64_t from = 0;
    for (guint i = 0; i <= marks->len; i++) {
        const MarkRow *mark = i < marks->len ? marks->pdata[i] : NULL;
        int64_t to = mark ? mark->time : MAX(from, profile_duration(profile, run));
        table_put_number(table, profile_rank(profile, run));
        table_put_integer(table, i + 1);
        table_put_number(table, (double)from);
        table_put_number(table, (double)to);
        table_put_number(table, (double)(to - from));
        table_put_text(table, mark ? mark->label : "<End>");
        from = to;
    }
}

static bool report_marks(Request *request, GError **error)
{
    const Profile *profile = request->profile;
    g_autoptr(Table) table = table_new();
    table->whole = true;
    table_add_column(table, "rank", CELL_ID)->hidden = profile->run_count == 1;
    table_add_column(table, "interval", CELL_ID);
    table_add_column(table, "from", CELL_SECONDS);
    table_add_column(table, "to", CELL_SECONDS);
    table_add_column(table, "elapsed", CELL_SECONDS);
    table_add_column(table, "label", CELL_NAME);
    for (Id run = 1; run <= profile->run_count; run++)
        if (profile_selects_run(profile, run))
            put_intervals(table, profile, run);
    return request_print(request, table, error);
}

const Report marks_report = {
    .option = {"marks", NULL, "The intervals between the program's marks"},
    .flags = REPORT_NO_INLINES,
    .run = report_marks,
};
