#include "analyze/request.h"
#include "analyze/text.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    QUIET_MICROSECONDS = 300000, /* work shorter than this shows no progress */
    PROGRESS_WIDTH = 60,
};

typedef struct {
    GMutex lock;
    gint64 started;
    bool terminal;
    bool showing; /* a line of progress */
} Console;

/* Remarks and errors are lines. Progress replaces itself, and an empty one just clears the line. */
static void console_print(G_GNUC_UNUSED const char *domain, GLogLevelFlags level,
                          const char *message, void *data)
{
    Console *console = data;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&console->lock);
    if (console->showing)
        fputs("\r\033[K", stderr);
    console->showing = false;

    g_autoptr(GString) text = g_string_new("ana: ");
    text_append_printable_lines(text, message, "\n  ");
    if (!(level & G_LOG_LEVEL_INFO)) {
        fflush(stdout);
        fprintf(stderr, "%s\n", text->str);
    } else if (*message && console->terminal &&
               g_get_monotonic_time() - console->started > QUIET_MICROSECONDS) {
        g_autofree char *progress = text_shorten(text->str, PROGRESS_WIDTH);
        fprintf(stderr, "%s ", progress);
        console->showing = true;
    }
}

/* GLib cannot return from a failed allocation, but it need not look like a crash. This must not
 * allocate. An output file has yet to take its name, so none is left half written. */
static void give_up(const char *domain, G_GNUC_UNUSED GLogLevelFlags level, const char *message,
                    void *data)
{
    const Console *console = data;
    if (strstr(message, "failed to allocate") && domain)
        message = "out of memory; narrow the report with a filter, or name fewer experiments";
    fprintf(stderr, "%sana: %s\n", console->showing ? "\r\033[K" : "", message);
    _exit(EXIT_FAILURE);
}

static bool run(char **arguments, int *exit_code, GError **error)
{
    g_autoptr(CommandLine) line = command_line_parse(arguments, error);
    if (!line)
        return false;
    if (line->report)
        return request_run(line, exit_code, error);
    if (command_line_value(line, "help"))
        command_line_print_help(stdout);
    else
        puts("ana (recana) " RECANA_VERSION);
    return true;
}

int main(G_GNUC_UNUSED int count, char **arguments)
{
    (void)signal(SIGXFSZ, SIG_IGN);
    Console console = {.started = g_get_monotonic_time(), .terminal = isatty(STDERR_FILENO)};
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO, console_print, &console);
    g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, give_up, &console);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, give_up, &console);

    int exit_code = 0;
    g_autoptr(GError) error = NULL;
    if (run(arguments, &exit_code, &error)) {
        g_info("%s", "");
        return exit_code;
    }
    g_message("%s", error->message);
    if (exit_code)
        return exit_code;
    return g_error_matches(error, RECANA_ERROR, RECANA_ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}
