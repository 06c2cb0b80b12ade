#include "analyze/request.h"

#include "analyze/memory.h"
#include "format/nearest.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TOP_ROWS = 25,
    MIN_TOP_ROWS = 5,
    SCREEN_MARGIN = 10, /* lines for the summary, the heading, the total, notes and the prompt */
    MAX_NUMBER = 1 << 30,
    MEGABYTE = 1 << 20,
    BASE_MEGABYTES = 256,
    MEMORY_PER_BYTE = 64, /* of the experiments */
};

bool request_has(const Request *request, const char *option)
{
    return request_value(request, option) != NULL;
}

const char *request_value(const Request *request, const char *option)
{
    return command_line_value(request->command_line, option);
}

const char *const *request_values(const Request *request, const char *option)
{
    return command_line_values(request->command_line, option);
}

bool request_number(const Request *request, const char *option, double *number, GError **error)
{
    const char *text = request_value(request, option);
    if (!text)
        return true;
    char *end;
    *number = g_ascii_strtod(text, &end);
    if (end == text || (*end && !g_str_equal(end, "%")) || !isfinite(*number) || *number < 0)
        return error_usage(error, "--%s takes a number that is not negative, not \"%s\"", option,
                           text);
    return true;
}

static const Metric *sort_metric(const Request *request)
{
    const char *field = request_value(request, "sort");
    if (!field || !request->profile)
        return NULL;
    const Metric *metric = profile_metric(request->profile, field, NULL);
    if (!metric && (g_str_has_prefix(field, "excl_") || g_str_has_prefix(field, "incl_")))
        return profile_metric(request->profile, field + strlen("excl_"), NULL);
    return metric;
}

const Metric *request_metric(const Request *request, GError **error)
{
    /* Its events have totals, which a report on samples would show as zeros. */
    const Report *fitting = report_default(request->profile->runs[1].mode);
    if (fitting->mode && fitting != request->report &&
        !experiment_count(request->profile->experiment, TABLE_SAMPLE)) {
        (void)error_fail(error, "%s holds counts and no samples; see them with --%s",
                         request->paths[0], fitting->option.name);
        return NULL;
    }
    const char *name = request_value(request, "metric");
    if (name)
        return profile_metric(request->profile, name, error);
    const Metric *metric = sort_metric(request);
    metric = metric ? metric : profile_main_metric(request->profile);
    if (!metric)
        (void)error_fail(error, "%s holds no events", request->paths[0]);
    return metric;
}

Profile *request_load(const Request *request, const char *const *paths, GError **error)
{
    g_autoptr(Profile) profile = profile_load(paths, request->naming, error);
    if (!profile || !profile_select(profile, &request->filter, error))
        return NULL;
    return g_steal_pointer(&profile);
}

FILE *request_stream(const Request *request)
{
    g_info("%s", "");
    return output_stream(request->output);
}

static bool apply_sort(const Request *request, Table *table, GError **error)
{
    const char *field = request_value(request, "sort");
    if (!field || table->record)
        return true;
    bool nested = false;
    g_auto(Nearest) nearest;
    nearest_init(&nearest, field);
    for (guint i = 0; i < table->columns->len; i++) {
        const TableColumn *column = table->columns->pdata[i];
        nested |= column->indents;
        nearest_offer(&nearest, column->field);
    }
    int index = table_find_column(table, field);
    if (index >= 0 && !nested) {
        TableColumn *column = table->columns->pdata[index];
        column->hidden = column->optional = false;
        table_sort(table, (size_t)index);
    }
    /* A report orders its own rows by the request's metric. */
    if ((index >= 0 && !nested) || sort_metric(request))
        return true;
    g_autofree char *hint = nearest_hint(&nearest);
    return error_usage(error, "this report cannot be sorted by %s%s", field,
                       *hint && index < 0 ? hint : "; its fields head the output of --format csv");
}

bool request_print(const Request *request, Table *table, GError **error)
{
    if (!apply_sort(request, table, error))
        return false;
    TableStyle style = request->style;
    if (table->whole && !request_has(request, "limit"))
        style.limit = 0;
    table_print(table, &style, request_stream(request));
    return true;
}

static void fit_to_terminal(TableStyle *style, FILE *out)
{
    struct winsize screen = {0};
    if (ioctl(fileno(out), TIOCGWINSZ, &screen) != 0)
        return;
    const char *no_colour = g_getenv("NO_COLOR");
    style->colour = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    style->width = screen.ws_col;
    if (screen.ws_row)
        style->limit = (size_t)MAX(screen.ws_row - SCREEN_MARGIN, MIN_TOP_ROWS);
}

static bool choose_style(Request *request, GError **error)
{
    static const char *const formats[] = {
        [FORMAT_TEXT] = "text", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    const char *format = request_value(request, "format");
    TableStyle *style = &request->style;
    while (format && g_ascii_strcasecmp(format, formats[style->format]) != 0)
        if (++style->format == G_N_ELEMENTS(formats))
            return error_usage(error, "--format is text, csv or json, not %s", format);
    if (style->format == FORMAT_TEXT) {
        style->limit = TOP_ROWS;
        fit_to_terminal(style, output_stream(request->output));
    }
    double limit = (double)style->limit;
    if (!request_number(request, "limit", &limit, error))
        return false;
    style->limit = (size_t)fmin(ceil(limit), MAX_NUMBER);
    return true;
}

static bool open_output(Request *request, GError **error)
{
    const char *path = request->report->flags & REPORT_WRITES_ARGUMENT
                           ? request->argument
                           : request_value(request, "output");
    /* One slip, such as ana --html *.db, must not cost a recording. */
    if (path && experiment_is_at(path))
        return error_fail(error, "will not write over the experiment %s; choose another name",
                          path);
    request->output = output_new(path, error);
    return request->output != NULL;
}

/* A list given twice means both. */
static const char *joined_values(const Request *request, const char *option, GPtrArray *owned)
{
    if (!request_has(request, option))
        return NULL;
    char *joined = g_strjoinv(",", (char **)request_values(request, option));
    g_ptr_array_add(owned, joined);
    return joined;
}

static Filter filter_of(const Request *request, GPtrArray *owned)
{
    return (Filter){
        .rank = joined_values(request, "rank", owned),
        .process = joined_values(request, "process", owned),
        .thread = joined_values(request, "thread", owned),
        .cpu = joined_values(request, "cpu", owned),
        .time = request_value(request, "time"),
        .interval = joined_values(request, "interval", owned),
        .object = joined_values(request, "object", owned),
        .function = request_value(request, "function"),
        .with = request_values(request, "with"),
        .without = request_values(request, "without"),
    };
}

static Naming naming_of(const Request *request)
{
    ReportFlags flags = request->report->flags;
    bool filters_functions =
        request->filter.function || *request->filter.with || *request->filter.without;
    return (Naming){
        .inlines = !request_has(request, "no-inline") &&
                   (!(flags & REPORT_NO_INLINES) || filters_functions),
        .lines = flags & REPORT_LINES,
        .files = !(flags & REPORT_NO_INLINES),
        .split_outlined = request_has(request, "split-outlined"),
    };
}

static double megabytes_in(const char *const *paths)
{
    double bytes = 0;
    for (struct stat file; *paths; paths++)
        bytes += stat(*paths, &file) == 0 ? (double)file.st_size : 0;
    return bytes / MEGABYTE;
}

static MemoryCap *cap_memory(const Request *request, GError **error)
{
    const char *const *others = request_values(request, request->report->option.name);
    double megabytes =
        BASE_MEGABYTES + MEMORY_PER_BYTE * (megabytes_in(request->paths) + megabytes_in(others));
    if (!request_number(request, "memory", &megabytes, error))
        return NULL;
    return memory_cap_new(megabytes * MEGABYTE);
}

/* Even a report that has no use for them should not pass over these in silence. */
static bool check_choices(const Request *request, GError **error)
{
    const Profile *profile = request->profile;
    const char *metric = request_value(request, "metric");
    if (profile->filtered && !profile->sample_count &&
        experiment_count(profile->experiment, TABLE_SAMPLE))
        g_message("no sample passes the filters");
    return !metric || profile_metric(profile, metric, error);
}

static bool load_and_report(Request *request, GError **error)
{
    g_autoptr(MemoryCap) cap = cap_memory(request, error);
    if (!cap || !open_output(request, error) || !choose_style(request, error))
        return false;
    if (*request->paths && !(request->profile = request_load(request, request->paths, error))) {
        if (request->report->refuse)
            request->report->refuse(request, *error);
        return false;
    }
    if (request->profile && !check_choices(request, error))
        return false;
    if (request->command_line->by_default)
        request->report = report_default(request->profile->runs[1].mode);
    return request->report->run(request, error) && output_commit(request->output, error);
}

bool request_run(CommandLine *line, int *exit_code, GError **error)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    Request request = {
        .report = line->report,
        .argument = line->argument,
        .paths = (const char *const *)line->paths->pdata,
        .command_line = line,
    };
    request.filter = filter_of(&request, owned);
    request.naming = naming_of(&request);
    bool done = load_and_report(&request, error);
    *exit_code = request.exit_code;
    output_free(request.output);
    profile_free(request.profile);
    return done;
}
