#include "analyze/options.h"

#include "format/arguments.h"

enum {
    HELP_COLUMN = 28,
};

static const Report *const reports[] = {
#define REPORT(name) &(name),
#include "analyze/reports.def"
#undef REPORT
    NULL,
};

static const Option export_option = {"export", "FORMAT", NULL};

static const Option filters[] = {
    {"process", "PID|NAME,...", "Only these processes"},
    {"thread", "TID|NAME,...", "Only these threads"},
    {"rank", "N,N-M,...", "Only these MPI ranks"},
    {"cpu", "N,N-M,...", "Only these CPUs"},
    {"time", "FROM,TO", "Only this time: seconds or marks; either may be empty"},
    {"interval", "N|LABEL,...", "Only these intervals between marks"},
    {"object", "NAME,...", "Only samples taken in these objects"},
    {"function", "FUNC", "Only samples taken in FUNC itself"},
    {"with", "FUNC", "Only stacks that hold FUNC"},
    {"without", "FUNC", "Only stacks that do not"},
    {0},
};

static const Option general[] = {
    {"metric", "NAME", "Show cpu, wall, sync, runnable, blocked or an event"},
    {"sort", "FIELD", "Sort by a field, such as incl_cpu, or by a metric"},
    {"limit", "N", "Show N rows; 0 for all"},
    {"format", "text|csv|json", "CSV and JSON hold every row and field"},
    {"output", "FILE", "Write to FILE"},
    {"no-inline", NULL, "Count inlined functions as their callers"},
    {"split-outlined", NULL, "Keep parts such as f.cold apart from f"},
    {"memory", "MB", "Give up beyond this (256, and 64 times the experiments)"},
    {"version", NULL, "Show the version"},
    {"help", NULL, "Show this help"},
    {0},
};

static const struct {
    char letter;
    const char *name;
} short_options[] = {{'o', "output"}, {'s', "sort"}, {'n', "limit"}, {'h', "help"}};

static const char help_head[] = "Usage:\n"
                                "  ana EXPERIMENT... [REPORT] [FILTER...] [OPTION...]\n\n"
                                "Reports on experiments that rec recorded. Several are merged.\n";

static const char help_examples[] =
    "\nExamples:\n"
    "  ana exp.db                           a summary and the top functions\n"
    "  ana exp.db --tree --metric wall      where the time went, waiting included\n"
    "  ana exp.db --callers malloc          who calls it, and what it calls\n"
    "  ana exp.db --lines --time 2,5        hot lines between 2 s and 5 s\n"
    "  ana exp.db --acct synprog.acct       judge it by the program's own timings\n"
    "  ana run.*.db                         minimum, mean and maximum across ranks\n";

static char short_letter(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(short_options); i++)
        if (g_str_equal(short_options[i].name, name))
            return short_options[i].letter;
    return 0;
}

static bool options_have(const Option *options, const char *name)
{
    for (; options && options->name; options++)
        if (g_str_equal(options->name, name))
            return true;
    return false;
}

static bool is_export(const Report *report)
{
    return report->flags & REPORT_EXPORT;
}

/* Reports share some options, and GLib would read an argument for each entry of the name. */
static void add_option(GPtrArray *all, const Option *option)
{
    for (guint i = 0; i < all->len; i++)
        if (g_str_equal(((const Option *)all->pdata[i])->name, option->name))
            return;
    g_ptr_array_add(all, (Option *)option);
}

static void add_options(GPtrArray *all, const Option *options)
{
    for (; options && options->name; options++)
        add_option(all, options);
}

static GPtrArray *all_options(void)
{
    GPtrArray *all = g_ptr_array_new();
    for (const Report *const *report = reports; *report; report++) {
        add_option(all, is_export(*report) ? &export_option : &(*report)->option);
        add_options(all, (*report)->extras);
    }
    add_options(all, filters);
    add_options(all, general);
    return all;
}

static const Report *report_named(const char *name, bool export)
{
    for (const Report *const *report = reports; *report; report++)
        if (is_export(*report) == export && g_str_equal((*report)->option.name, name))
            return *report;
    return NULL;
}

const Report *report_default(const char *mode)
{
    for (const Report *const *report = reports; *report; report++)
        if (g_strcmp0((*report)->mode, mode) == 0)
            return *report;
    return &functions_report;
}

static GPtrArray *list_new(void)
{
    return g_ptr_array_new_null_terminated(1, g_free, TRUE);
}

typedef struct {
    CommandLine *line;
    GPtrArray *files; /* where the next plain argument goes */
} Parser;

static gboolean take_argument(const char *spelling, const char *value, void *data,
                              G_GNUC_UNUSED GError **error)
{
    Parser *parser = data;
    if (!*spelling) {
        g_ptr_array_add(parser->files, g_strdup(value));
        return TRUE;
    }
    const char *name = spelling + strlen("--");
    for (size_t i = 0; i < G_N_ELEMENTS(short_options); i++)
        name = spelling[1] == short_options[i].letter ? short_options[i].name : name;
    GPtrArray *values = g_hash_table_lookup(parser->line->values, name);
    if (!values)
        g_hash_table_insert(parser->line->values, g_strdup(name), values = list_new());
    g_ptr_array_add(values, g_strdup(value ? value : ""));

    const Report *report = report_named(name, false);
    parser->files = report && report->flags & REPORT_TAKES_FILES ? values : parser->line->paths;
    return TRUE;
}

static bool parse_arguments(CommandLine *line, char **arguments, GError **error)
{
    g_autoptr(GPtrArray) all = all_options();
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, all->len + 2);
    for (guint i = 0; i <= all->len; i++) {
        const Option *option = i < all->len ? all->pdata[i] : &(Option){G_OPTION_REMAINING, "", ""};
        /* As file names, values keep their bytes whatever the locale is. */
        entries[i] = (GOptionEntry){
            .long_name = option->name,
            .short_name = short_letter(option->name),
            .flags = option->argument ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG,
            .arg = G_OPTION_ARG_CALLBACK,
            .arg_data = take_argument,
        };
    }
    Parser parser = {line, line->paths};
    GOptionGroup *group = g_option_group_new("ana", "", "", &parser, NULL);
    g_option_group_add_entries(group, entries);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_main_group(context, group);
    g_option_context_set_help_enabled(context, FALSE);

    g_auto(GStrv) words = arguments_prepare(arguments, entries, false, error);
    g_autoptr(GError) cause = NULL;
    return words && (g_option_context_parse_strv(context, &words, &cause) ||
                     error_usage(error, "%s; see ana --help", cause->message));
}

static const char *report_spelling(const Report *report)
{
    return is_export(report) ? export_option.name : report->option.name;
}

static bool choose_export(CommandLine *line, GError **error)
{
    const char *format = command_line_value(line, export_option.name);
    if (!format || (line->report = report_named(format, true)))
        return true;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const Report *const *report = reports; *report; report++)
        if (is_export(*report))
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", (*report)->option.name);
    return error_usage(error, "cannot export %s; the formats are %s", format, known->str);
}

static bool choose_report(CommandLine *line, GError **error)
{
    if (!choose_export(line, error))
        return false;
    for (const Report *const *each = reports; *each; each++) {
        const Report *report = *each;
        if (!is_export(report) && command_line_value(line, report->option.name) &&
            (!line->report || options_have(report->extras, report_spelling(line->report))))
            line->report = report;
    }
    line->by_default = !line->report;
    if (line->by_default)
        line->report = report_default("");
    else if (line->report->option.argument)
        line->argument = command_line_value(line, line->report->option.name);
    return true;
}

/* Whether the option is another report's, which this one can be combined with. */
static bool is_borrowed(const Report *report, const char *name)
{
    for (const Option *extra = report->extras; extra->name; extra++) {
        const Report *other = report_named(extra->name, false);
        if (other && (g_str_equal(extra->name, name) || options_have(other->extras, name)))
            return true;
    }
    return false;
}

static bool misplaced_option(const CommandLine *line, const char *name, GError **error)
{
    const char *chosen = report_spelling(line->report);
    const Report *const *owner = reports;
    while (*owner && (!options_have((*owner)->extras, name) || is_borrowed(*owner, name)))
        owner++;
    if (!*owner || report_named(name, false))
        return error_usage(error, "--%s and --%s are two reports; ask for one at a time", chosen,
                           name);
    return error_usage(error, "--%s goes with --%s%s", name, is_export(*owner) ? "export " : "",
                       (*owner)->option.name);
}

static bool check_options(CommandLine *line, GError **error)
{
    const Report *report = line->report;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, line->values);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        if (!g_str_equal(name, report_spelling(report)) && !options_have(report->extras, name) &&
            !options_have(filters, name) && !options_have(general, name))
            return misplaced_option(line, name, error);

    /* ana --diff base.db new.db can mean only one thing. */
    GPtrArray *files = g_hash_table_lookup(line->values, report->option.name);
    if (report->flags & REPORT_TAKES_FILES && !line->paths->len && files->len == 2) {
        g_ptr_array_add(line->paths, g_ptr_array_steal_index(files, 1));
        line->argument = files->pdata[0];
    }
    if (line->paths->len || report->flags & REPORT_EXPERIMENT_OPTIONAL)
        return true;
    return error_usage(error, "name an experiment, as in: ana exp.db; see ana --help");
}

CommandLine *command_line_parse(char **arguments, GError **error)
{
    g_autoptr(CommandLine) line = g_new0(CommandLine, 1);
    line->paths = list_new();
    line->values =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    if (!parse_arguments(line, arguments, error))
        return NULL;
    bool asks_about_us = command_line_value(line, "help") || command_line_value(line, "version");
    if (!asks_about_us && (!choose_report(line, error) || !check_options(line, error)))
        return NULL;
    return g_steal_pointer(&line);
}

void command_line_free(CommandLine *line)
{
    if (!line)
        return;
    g_ptr_array_unref(line->paths);
    g_hash_table_unref(line->values);
    g_free(line);
}

const char *const *command_line_values(const CommandLine *line, const char *option)
{
    static const char *const none[] = {NULL};
    const GPtrArray *values = g_hash_table_lookup(line->values, option);
    return values ? (const char *const *)values->pdata : none;
}

const char *command_line_value(const CommandLine *line, const char *option)
{
    const GPtrArray *values = g_hash_table_lookup(line->values, option);
    return values ? values->pdata[values->len - 1] : NULL;
}

static void print_option(const char *prefix, const Option *option, FILE *out)
{
    g_autoptr(GString) left = g_string_new(NULL);
    if (short_letter(option->name))
        g_string_printf(left, "-%c, ", short_letter(option->name));
    g_string_append_printf(left, "%s%s%s%s", prefix, option->name, option->argument ? "=" : "",
                           option->argument ? option->argument : "");
    fprintf(out, "  %-*s  %s\n", HELP_COLUMN - 4, left->str, option->help);
}

static void print_reports(FILE *out)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    fputs("\nReports:\n", out);
    for (const Report *const *report = reports; *report; report++) {
        print_option(is_export(*report) ? "--export=" : "--", &(*report)->option, out);
        for (const Option *extra = (*report)->extras; extra && extra->name; extra++)
            if (!is_borrowed(*report, extra->name) && g_hash_table_add(shown, (char *)extra->name))
                print_option("  --", extra, out);
    }
}

void command_line_print_help(FILE *out)
{
    fputs(help_head, out);
    print_reports(out);
    fputs("\nFilters:\n", out);
    for (const Option *option = filters; option->name; option++)
        print_option("--", option, out);
    fputs("\nOptions:\n", out);
    for (const Option *option = general; option->name; option++)
        print_option("--", option, out);
    fputs(help_examples, out);
}
