/* --source: a function's lines, then the lines of what was inlined into it that have samples. */
#include "analyze/code/subject.h"
#include "format/idmap.h"

enum {
    CONTEXT_LINES = 2,
    LONGEST_GAP = 30, /* between two of the function's lines; a longer one is left out */
};

typedef struct {
    Id function;
    const char *file;
    uint32_t line;
    Id object;
    bool inlined;
    Id key; /* 0 for a line that has code and no samples */
} Line;

static int compare_sections(const Line *a, const Line *b)
{
    if (a->inlined != b->inlined)
        return a->inlined - b->inlined;
    if (a->function != b->function)
        return a->function > b->function ? 1 : -1;
    return strcmp(a->file, b->file);
}

/* Of equal lines, the one with a key comes first. */
static int compare_lines(const void *first, const void *second)
{
    const Line *a = first, *b = second;
    int order = compare_sections(a, b);
    if (order)
        return order;
    return a->line != b->line ? (a->line > b->line ? 1 : -1) : !a->key - !b->key;
}

/* Returns the key of each site. */
static Id *add_sampled_lines(const Subject *subject, GArray *lines)
{
    const Profile *profile = subject->profile;
    g_auto(IdMap) files = {0}, places = {0}, numbers = {0};
    Id *keys = g_new0(Id, profile->site_count + 1);
    for (Id frame = 1; frame <= profile->frame_count; frame++) {
        for (Id id = subject_site(subject, frame); id && id < profile->first_site[frame + 1];
             id++) {
            const Site *site = &profile->sites[id];
            Id file = id_map_intern(&files, (uintptr_t)site->file);
            Id place = id_map_intern(&places, id_pair(file, site->line));
            keys[id] = id_map_intern(&numbers, id_pair(place, site->function));
            Line line = {site->function,
                         site->file,
                         site->line,
                         profile->frames[frame].object,
                         !subject->functions[site->function],
                         keys[id]};
            if (keys[id] > lines->len)
                g_array_append_val(lines, line);
        }
    }
    return keys;
}

static void add_lines_with_code(Subject *subject, const Body *body, GArray *lines)
{
    for (guint i = 0; i < body->steps->len; i++) {
        const Step *step = body_step(body, i);
        for (guint level = 0; level < step->depth; level++) {
            const SourcePlace *place = body_place(body, step, level);
            Line line = {subject_function_at(subject, body, step, level), place->file, place->line,
                         .object = body->object};
            if (line.function && line.file && line.line)
                g_array_append_val(lines, line);
        }
    }
}

static void put_line(Subject *subject, const Line *section, SourceFile *source, uint32_t number,
                     Id key)
{
    const char *text = source ? source_line(source, number) : NULL;
    if (!text && !key)
        return;
    table_put_text(subject->table, section->file);
    table_put_text(subject->table, subject->profile->functions[section->function].name);
    table_put_integer(subject->table, section->inlined);
    subject_put_margin(subject, key);
    table_put_integer(subject->table, number);
    table_put_text(subject->table, number ? text : "(code that has no line)");
}

static void put_plain_lines(Subject *subject, const Line *section, SourceFile *source,
                            uint32_t from, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        put_line(subject, section, source, from + i, 0);
}

/* Puts the lines of one function in one file, and returns the next. */
static const Line *put_section(Subject *subject, const Line *first, const Line *end)
{
    SourceFile *source =
        *first->file ? sources_find(subject->sources, first->file, first->object) : NULL;
    uint32_t context = first->inlined ? 0 : CONTEXT_LINES, last = 0;
    subject_put_caption(subject, "%s%s  %s", first->inlined ? "inlined: " : "",
                        subject->profile->functions[first->function].name, first->file);
    const Line *line = first;
    for (; line < end && compare_sections(line, first) == 0; line++) {
        if (line > first && line->line == last)
            continue;
        uint32_t gap = line->line ? line->line - last - 1 : 0;
        if (!last || gap > (first->inlined ? CONTEXT_LINES : LONGEST_GAP)) {
            if (last && source && source->contents)
                subject_put_caption(subject, "...");
            gap = MIN(gap, context);
        }
        put_plain_lines(subject, first, source, line->line - gap, gap);
        put_line(subject, first, source, line->line, line->key);
        last = line->line;
    }
    if (last && context)
        put_plain_lines(subject, first, source, last + 1, 1);
    return line;
}

static bool has_any_line(const GArray *lines)
{
    for (guint i = 0; i < lines->len; i++)
        if (g_array_index(lines, Line, i).line)
            return true;
    return false;
}

static bool report_source(Request *request, GError **error)
{
    g_auto(Subject) subject;
    if (!subject_init(&subject, request, error))
        return false;
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    g_autofree Id *keys = add_sampled_lines(&subject, lines);
    Id key_count = lines->len;
    for (guint i = 0; i < subject.bodies->len; i++)
        add_lines_with_code(&subject, subject.bodies->pdata[i], lines);
    if (!has_any_line(lines))
        return error_fail(error,
                          "%s has no line information: its binary is gone, or was built without "
                          "-g; --disasm needs none",
                          request->argument);
    g_array_sort(lines, compare_lines);

    table_add_column(subject.table, "file", CELL_TEXT)->hidden = true;
    table_add_column(subject.table, "function", CELL_TEXT)->hidden = true;
    table_add_column(subject.table, "inlined", CELL_FLAG)->hidden = true;
    if (!subject_add_margin(&subject, keys, key_count, error))
        return false;
    table_add_column(subject.table, "line", CELL_ID);
    table_add_column(subject.table, "source", CELL_TEXT);
    const Line *line = (const Line *)lines->data, *end = line + lines->len;
    while (line < end)
        line = put_section(&subject, line, end);
    return subject_print(&subject, error);
}

const Report source_report = {
    .option = {"source", "FUNC", "A function's source lines, with their metrics"},
    .extras = (const Option[]){PATH_MAP_OPTION, {0}},
    .flags = REPORT_LINES,
    .run = report_source,
};
