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
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_string_append(text, line == lines ? "" : "\n  ");
        text_append_printable(text, *line);
    }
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
