#include "collect/session.h"

#include "collect/destination.h"
#include "collect/modes.h"
#include "format/store.h"

#include <sys/utsname.h>

enum {
    RUN_ID = 1
};

/* As one would type it. */
static char *shell_line(char *const *words)
{
    static const char PLAIN[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+=:,@%";
    GString *line = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        bool plain = **word && !(*word)[strspn(*word, PLAIN)];
        g_autofree char *quoted = plain ? NULL : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == words ? "" : " ", plain ? *word : quoted);
    }
    return g_string_free(line, false);
}

static char *describe_target(const Options *options)
{
    if (options->command)
        return shell_line(options->command);
    if (options->all)
        return g_strdup("(all processes)");
    g_autofree char *name = system_read("/proc/%d/comm", options->pid);
    return g_strdup_printf("%s (process %d)", name ? g_strchomp(name) : "", options->pid);
}

bool session_commit(Session *session, GError **error)
{
    session->run.duration = system_now() - session->epoch;
    writer_replace(session->writer, TABLE_RUN, RUN_ID, &session->run);
    return writer_commit(session->writer, error);
}

static RunRow describe_run(const Mode *mode, const char *command, struct utsname *system)
{
    uname(system);
    return (RunRow){
        .mode = mode->name,
        .command = command,
        .host = system->nodename,
        .rank = destination_rank(),
        .arch = system->machine,
        .kernel = system->release,
        .version = RECANA_VERSION,
        .cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
        .mhz = system_mhz(),
        .started = system_clock(CLOCK_REALTIME),
    };
}

static bool record(Session *session, const Mode *mode, const char *path, GError **error)
{
    g_autoptr(Writer) writer = writer_new(path, error);
    if (!writer)
        return false;
    session->writer = writer;
    if (!mode->run(session, error)) {
        writer_close(writer, NULL);
        return false;
    }
    session->run.status = target_status(session->target);
    session->run.finished = true;
    return session_commit(session, error) && writer_close(writer, error);
}

static void note_files(GString *notes, const Destination *destination, const Mode *mode)
{
    char *path = destination->path;
    g_autofree char *word = shell_line((char *[]){path, NULL});
    g_string_append_printf(notes, "rec: wrote %s", path);
    if (destination->kept)
        g_string_append_printf(notes, " (the earlier one is now %s)", destination->kept);
    g_string_append_printf(notes, "; next: ana %s%s%s\n", *path == '-' ? "./" : "", word,
                           mode->report);
}

bool session_record(const Options *options, GString *notes, int *status, GError **error)
{
    const Mode *mode = mode_choose(options);
    g_autoptr(Target) target = target_new(options, error);
    if (!target)
        return false;
    struct utsname system;
    g_autofree char *command = describe_target(options);
    Session session = {.options = options,
                       .target = target,
                       .notes = notes,
                       .run = describe_run(mode, command, &system),
                       .epoch = system_now()};
    g_autoptr(GBytes) seed = store_seed(&session.run, error);
    g_autoptr(Destination) destination = seed ? destination_new(options, seed, error) : NULL;
    if (!destination)
        return false;

    bool recorded = record(&session, mode, destination->path, error);
    if (!target_has_started(target)) {
        destination_abandon(destination);
        return false;
    }
    if (recorded && options->overwrite)
        destination_drop_earlier(destination);
    if (recorded)
        note_files(notes, destination, mode);
    target_join(target);
    *status = target_status(target);
    return recorded;
}
