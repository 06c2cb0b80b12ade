#include "collect/event.h"
#include "collect/session.h"

#include <locale.h>
#include <stdio.h>

enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

static int fail(const GError *error)
{
    fprintf(stderr, "rec: %s\n", error->message);
    if (error->domain == G_OPTION_ERROR || g_error_matches(error, RECANA_ERROR, RECANA_ERROR_USAGE))
        fputs("Try 'rec --help'.\n", stderr);
    if (g_error_matches(error, RECANA_ERROR, RECANA_ERROR_NOT_FOUND))
        return EXIT_NOT_FOUND;
    if (g_error_matches(error, RECANA_ERROR, RECANA_ERROR_CANNOT_RUN))
        return EXIT_CANNOT_RUN;
    return EXIT_OWN_FAILURE;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    setlocale(LC_CTYPE, "");
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {0};
    if (!options_parse(&options, argv, &error))
        return fail(error);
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
        fputs(notes->str, stderr);
    return status;
}
