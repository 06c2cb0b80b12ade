#include "collect/options.h"

#include "collect/event.h"
#include "format/arguments.h"

#define ENTRY(name, letter, type, place, value, help)            \
    {                                                            \
        name, letter, 0, G_OPTION_ARG_##type, place, help, value \
    }

static const char EXAMPLES[] =
    "Examples:\n"
    "  rec -- ./prog arg                  profile a command into exp.db, then: ana exp.db\n"
    "  rec -p 1234 --duration 10          profile a running process for ten seconds\n"
    "  rec -e cache-misses -- ./prog      sample another event too\n"
    "  rec --count --repeat 5 -- ./prog   count events, with mean and spread\n"
    "  mpirun rec -o run.%r.db -- ./app   one experiment per rank\n"
    "\n"
    "rec exits as the command did; 125 is its own failure, 126 and 127 a command that cannot run.";

static bool check(const Options *options, GError **error)
{
    int targets = (options->command != NULL) + (options->pid != 0);
    if (targets + options->all == 0 && !options->list_events && !options->version)
        return error_usage(error,
                           "nothing to record: give -- COMMAND, -p PID or -a; see rec --help");
    if (options->pid && (options->command || options->all))
        return error_usage(error, "-p cannot go with a command or -a; --duration limits its time");
    if (!*options->output || g_str_equal(options->output, "-"))
        return error_usage(error, "-o needs the name of a file: an experiment cannot be streamed");
    if (options->pid < 0)
        return error_usage(error, "-p needs a process id, not %d", options->pid);
    if (!(options->duration >= 0 && options->duration < 1e9))
        return error_usage(error, "--duration needs a positive number of seconds");
    if (!(options->frequency >= 1 && options->frequency <= 50000))
        return error_usage(error, "-F needs a rate from 1 to 50000 samples per second");
    if (options->stack_bytes < 0 || options->stack_bytes > 65536)
        return error_usage(error, "--stack-bytes can be at most 65536, the kernel's limit");
    if (options->memory_mb < 1)
        return error_usage(error, "--memory needs a positive number of megabytes");
    if (options->repeat < 1 || options->interval_ms < 0)
        return error_usage(error, "--repeat and --interval need positive numbers");
    if ((options->repeat > 1 || options->interval_ms) && !options->count)
        return error_usage(error, "--repeat and --interval need --count");
    if (options->count + options->exact + (options->probes != NULL) > 1)
        return error_usage(error, "choose one of --count, --probe and --exact");
    return true;
}

static bool choose_summed_events(Options *options, GError **error)
{
    options->count |= options->bpf_counters;
    for (guint i = 0; i < options->events->len; i++) {
        Event *event = options->events->pdata[i];
        const Event *before = event->follows_leader ? options->events->pdata[i - 1] : NULL;
        event->bpf |= options->bpf_counters;
        if (before && (event->bpf || before->bpf))
            return error_usage(error, "BPF sums each event on its own, so %s cannot be in a group",
                               (event->bpf ? event : before)->name);
        if (event->bpf && (options->probes || options->exact))
            return error_usage(error, "--probe and --exact cannot use counts that BPF sums");
    }
    return true;
}

bool options_parse(Options *options, char **argv, GError **error)
{
    *options =
        (Options){.events = event_list_new(), .frequency = 1000, .memory_mb = 1024, .repeat = 1};
    g_auto(GStrv) events = NULL;
    g_autofree char *unwinder = NULL;
    gboolean stacks = false, help = false;
    const GOptionEntry entries[] = {
        ENTRY("output", 'o', FILENAME, &options->output, "FILE",
              "The experiment (exp.db); %p pid, %h host, %r MPI rank"),
        ENTRY("overwrite", 0, NONE, &options->overwrite, NULL,
              "Replace FILE; by default it is kept as NAME.N.db"),
        ENTRY("pid", 'p', INT, &options->pid, "PID", "Record a running process"),
        ENTRY("all-cpus", 'a', NONE, &options->all, NULL, "Record the whole machine"),
        ENTRY("duration", 0, DOUBLE, &options->duration, "SECONDS", "Stop recording after this"),
        ENTRY("freq", 'F', DOUBLE, &options->frequency, "HZ",
              "Samples per CPU second (about 1000)"),
        ENTRY("event", 'e', FILENAME_ARRAY, &events, "EVENT,...",
              "More events, as perf or libpfm4 spell them"),
        ENTRY("list-events", 0, NONE, &options->list_events, NULL,
              "Show the events that open on this machine"),
        ENTRY("stack-bytes", 0, INT, &options->stack_bytes, "N",
              "How much stack to unwind per sample (up to 65536)"),
        ENTRY("memory", 0, INT, &options->memory_mb, "MB", "Cap on the table of stacks (1024)"),
        ENTRY("count", 0, NONE, &options->count, NULL, "Count events and do not sample"),
        ENTRY("repeat", 'r', INT, &options->repeat, "N", "With --count: run N times"),
        ENTRY("interval", 'I', INT, &options->interval_ms, "MS",
              "With --count: print the counts this often"),
        ENTRY("per-thread", 0, NONE, &options->per_thread, NULL,
              "With --count: keep each thread's counts, at any cost"),
        ENTRY("bpf-counters", 0, NONE, &options->bpf_counters, NULL,
              "Like --count, but a BPF program sums the counts"),
        ENTRY("probe", 0, FILENAME_ARRAY, &options->probes, "FUNC[@OBJECT]",
              "Read the counters at each entry and return"),
        ENTRY("exact", 0, NONE, &options->exact, NULL, "Count every instruction, under Valgrind"),
        ENTRY("quiet", 'q', NONE, &options->quiet, NULL, "Print nothing but errors"),
        ENTRY("version", 0, NONE, &options->version, NULL, "Show the version"),
        ENTRY("help", 'h', NONE, &help, NULL, "Show this help"),
        /* For perf's habits: stacks are always recorded. */
        {"call-graph", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &unwinder, NULL, NULL},
        {"stacks", 'g', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &stacks, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND [ARG...]");
    g_option_context_set_summary(context, "Record where a program's time goes, for ana to read.");
    g_option_context_set_description(context, EXAMPLES);
    g_option_context_set_strict_posix(context, true);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_help_enabled(context, false);
    g_auto(GStrv) words = arguments_prepare(argv, entries, true, error);
    if (!words || !g_option_context_parse_strv(context, &words, error))
        return false;
    if (help) {
        options->help = g_option_context_get_help(context, true, NULL);
        return true;
    }

    char **command = words + 1 + (g_strcmp0(words[1], "--") == 0);
    options->command = *command ? g_strdupv(command) : NULL;
    if (!options->output)
        options->output = g_strdup("exp.db");
    for (char **text = events; text && *text; text++) {
        if (!event_list_parse(options->events, *text, error))
            return false;
    }
    return choose_summed_events(options, error) && check(options, error);
}

void options_clear(Options *options)
{
    g_strfreev(options->command);
    g_strfreev(options->probes);
    g_free(options->output);
    g_free(options->help);
    g_clear_pointer(&options->events, g_ptr_array_unref);
}
