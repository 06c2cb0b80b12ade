#include "analyze/code/subject.h"

#include "format/object/demangle.h"

#define HOT_SHARE 0.5 /* of the hottest row */

static bool is_text(const Subject *subject)
{
    return subject->request->style.format == FORMAT_TEXT;
}

Id subject_site(const Subject *subject, Id frame)
{
    const Profile *profile = subject->profile;
    for (Id site = profile->first_site[frame]; site < profile->first_site[frame + 1]; site++)
        if (subject->functions[profile->sites[site].function])
            return site;
    return 0;
}

static void gather_bodies(Subject *subject)
{
    for (Id frame = 1; frame <= subject->profile->frame_count; frame++) {
        const Site *site = &subject->profile->sites[subject_site(subject, frame)];
        Body *body = site->function ? code_body(subject->code, frame) : NULL;
        Id owner = site->inlined ? 0 : site->function;
        if (body && g_hash_table_insert(subject->owned, body, GUINT_TO_POINTER(owner)))
            g_ptr_array_add(subject->bodies, body);
    }
    code_locate(subject->code, subject->bodies);
}

bool subject_init(Subject *subject, Request *request, GError **error)
{
    *subject = (Subject){
        .request = request,
        .profile = request->profile,
        .bodies = g_ptr_array_new(),
        .owned = g_hash_table_new(NULL, NULL),
        .named = g_hash_table_new(g_str_hash, g_str_equal),
        .table = table_new(),
    };
    subject->table->whole = true;
    if (!(subject->functions =
              profile_match_functions(request->profile, request->argument, error)) ||
        !(subject->sources = sources_new(request, request->profile, error)) ||
        !(subject->code = code_new(request->profile, error)))
        return false;
    gather_bodies(subject);
    return true;
}

void subject_clear(Subject *subject)
{
    g_clear_pointer(&subject->columns, metric_columns_free);
    g_clear_pointer(&subject->tally, tally_free);
    g_clear_pointer(&subject->sources, sources_free);
    g_clear_pointer(&subject->code, code_free);
    table_free(subject->table);
    g_hash_table_unref(subject->named);
    g_hash_table_unref(subject->owned);
    g_ptr_array_unref(subject->bodies);
    g_free(subject->functions);
}

static Id function_named(Subject *subject, const char *linker_name)
{
    void *known = NULL;
    if (g_hash_table_lookup_extended(subject->named, linker_name, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_autofree char *name = demangle(linker_name);
    Id id = subject->profile->function_count;
    while (id &&
           !(subject->functions[id] && g_str_equal(subject->profile->functions[id].name, name)))
        id--;
    g_hash_table_insert(subject->named, (char *)linker_name, GUINT_TO_POINTER(id));
    return id;
}

Id subject_function_at(Subject *subject, const Body *body, const Step *step, guint level)
{
    if (level == 0)
        return GPOINTER_TO_UINT(g_hash_table_lookup(subject->owned, body));
    const char *name = body_place(body, step, level)->function;
    return name && subject->profile->naming.inlines ? function_named(subject, name) : 0;
}

bool subject_add_margin(Subject *subject, const Id *keys, Id key_count, GError **error)
{
    guint first = subject->table->columns->len;
    subject->idle_key = key_count + 1;
    subject->tally = tally_new(subject->profile, keys, subject->idle_key);
    subject->columns = metric_columns_new(subject->request, subject->table, subject->tally, error);
    if (!subject->columns)
        return false;
    subject->margin_width = subject->table->columns->len - first;
    table_add_column(subject->table, "hot", is_text(subject) ? CELL_TEXT : CELL_FLAG)->heading = "";

    subject->values = tally_sums(subject->tally, request_metric(subject->request, NULL))->inclusive;
    for (Id key = 1; key <= key_count; key++)
        subject->hottest = MAX(subject->hottest, subject->values[key]);
    return true;
}

void subject_put_margin(Subject *subject, Id key)
{
    bool used = key && tally_has(subject->tally, key);
    bool hot =
        used && subject->values[key] > 0 && subject->values[key] >= HOT_SHARE * subject->hottest;
    if (used || !is_text(subject))
        metric_columns_put(subject->columns, used ? key : subject->idle_key);
    for (guint i = 0; !used && is_text(subject) && i < subject->margin_width; i++)
        table_put_none(subject->table);
    if (is_text(subject))
        table_put_text(subject->table, hot ? ">>" : "");
    else
        table_put_integer(subject->table, hot);
}

void subject_put_caption(Subject *subject, const char *format, ...)
{
    if (!is_text(subject))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (guint i = 1; i < subject->table->columns->len; i++)
        table_put_none(subject->table);
    table_put_text(subject->table, text);
}

bool subject_print(Subject *subject, GError **error)
{
    sources_add_notes(subject->sources, subject->table);
    subject->request->style.width = 0; /* code is never shortened */
    return request_print(subject->request, subject->table, error);
}
