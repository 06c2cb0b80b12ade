#include "collect/event.h"
#include "collect/session.h"
#include "format/printable.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>

enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Messages hold names that the command, or somebody else, has chosen. */
static void say(const char *message)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_append_printable_lines(text, message, "\n");
    fputs(text->str, stderr);
}

/* Or else the experiment could become our stderr. The command still finds them closed. */
static void occupy_closed_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

static int fail(const GError *error)
{
    g_autofree char *line = g_strdup_printf(
        "rec: %s%s\n", error->message, error->domain == G_OPTION_ERROR ? "; see rec --help" : "");
    say(line);
    if (g_error_matches(error, RECANA_ERROR, RECANA_ERROR_NOT_FOUND))
        return EXIT_NOT_FOUND;
    if (g_error_matches(error, RECANA_ERROR, RECANA_ERROR_CANNOT_RUN))
        return EXIT_CANNOT_RUN;
    return EXIT_OWN_FAILURE;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    occupy_closed_streams();
    setlocale(LC_CTYPE, "");
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {0};
    if (!options_parse(&options, argv, &error))
        return fail(error);
    if (options.help) {
        fputs(options.help, stdout);
        return 0;
    }
    if (options.version) {
        puts("rec (recana) " RECANA_VERSION);
        return 0;
    }
    if (options.list_events) {
        g_autofree char *catalogue = event_catalogue();
        fputs(catalogue, stdout);
        return 0;
    }

    g_autoptr(GString) notes = g_string_new(NULL);
    int status = 0;
    if (!session_record(&options, notes, &status, &error))
        return fail(error);
    if (!options.quiet)
        say(notes->str);
    return status;
}
