/* Any bytes as an experiment, through the reader, the merger, the model and the basic reports. */
#include "analyze/request.h"

#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                   G_GNUC_UNUSED const char *message, G_GNUC_UNUSED void *data)
{
}

static char *file_of(const uint8_t *data, size_t size)
{
    char *path;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    close(fd);
    return path;
}

static void remove_with_log(const char *path)
{
    for (const char *const *ending = (const char *[]){"", "-wal", "-shm", NULL}; *ending;
         ending++) {
        g_autofree char *name = g_strconcat(path, *ending, NULL);
        unlink(name);
    }
}

static bool run_ana(const char *paths, const char *report)
{
    g_autofree char *command = g_strdup_printf("ana --no-inline -o /dev/null %s %s", paths, report);
    g_auto(GStrv) arguments = g_strsplit(command, " ", -1);
    g_autoptr(CommandLine) line = command_line_parse(arguments, NULL);
    int exit_code;
    g_autoptr(GError) error = NULL;
    return request_run(line, &exit_code, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const reports[] = {
        "--summary --format json",
        "--tree --bottom-up",
        "--callers main",
        "--objects --format csv",
        "--threads --interval 1",
        "--export folded --time 0.001,",
        "--marks",
    };
    g_log_set_default_handler(ignore, NULL);
    g_autofree char *path = file_of(data, size);
    if (run_ana(path, "--functions")) {
        g_autofree char *copy = file_of(data, size);
        g_autofree char *both = g_strjoin(" ", path, copy, NULL);
        run_ana(both, "--functions");
        for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
            run_ana(path, reports[i]);
        remove_with_log(copy);
    }
    remove_with_log(path);
    return 0;
}
