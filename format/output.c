#include "format/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output {
    FILE *stream;
    char *path;      /* as the user gave it */
    char *target;    /* what the finished file is renamed to; NULL for a device or a pipe */
    char *temporary; /* its name until then; NULL while it has none */
};

static bool cannot_write(const char *path, GError **error)
{
    return error_fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

/* These links are the system's own, and lead to what the caller opened for us. */
static bool names_descriptor(const char *path)
{
    return g_str_equal(path, "/dev/stdout") || g_str_equal(path, "/dev/stderr") ||
           ((g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/")) &&
            !strstr(path, ".."));
}

bool output_check_trust(const char *path, GError **error)
{
    struct stat file;
    if (geteuid() != 0 || names_descriptor(path) || lstat(path, &file) != 0)
        return true;
    if (!S_ISLNK(file.st_mode) && file.st_uid == 0)
        return true;
    return error_fail(error,
                      "will not write %s as root: it is %s; remove it, or choose another name",
                      path, S_ISLNK(file.st_mode) ? "a symbolic link" : "another user's file");
}

static char *temporary_name(const char *target)
{
    g_autofree char *folder = g_path_get_dirname(target);
    return g_strdup_printf("%s/.recana-%08x%08x", folder, g_random_int(), g_random_int());
}

/* A file without a name vanishes even if we are killed. NFS, for one, cannot make such a file. */
static int open_temporary(Output *output, mode_t mode)
{
    g_autofree char *folder = g_path_get_dirname(output->target);
    int fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    output->temporary = temporary_name(output->target);
    return open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int open_file(Output *output)
{
    const char *path = output->path;
    if (names_descriptor(path))
        return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

    /* Root follows no link, not even one that appears after the check. */
    bool follow = geteuid() != 0;
    struct stat file;
    bool exists = fstatat(AT_FDCWD, path, &file, follow ? 0 : AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW));
    if (exists && access(path, W_OK) != 0)
        return -1;
    g_autofree char *resolved = follow ? realpath(path, NULL) : NULL;
    output->target = g_strdup(resolved ? resolved : path);
    return open_temporary(output, exists ? file.st_mode & 0666 : 0666);
}

Output *output_new(const char *path, GError **error)
{
    g_autoptr(Output) output = g_new0(Output, 1);
    if (!path || g_str_equal(path, "-")) {
        output->path = g_strdup("the output");
        output->stream = stdout;
        return g_steal_pointer(&output);
    }
    if (!output_check_trust(path, error))
        return NULL;
    output->path = g_strdup(path);
    int fd = open_file(output);
    output->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!output->stream) {
        (void)cannot_write(path, error);
        return NULL;
    }
    return g_steal_pointer(&output);
}

FILE *output_stream(Output *output)
{
    return output->stream;
}

static bool give_name(Output *output)
{
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fileno(output->stream));
    output->temporary = temporary_name(output->target);
    return linkat(AT_FDCWD, self, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW) == 0;
}

bool output_commit(Output *output, GError **error)
{
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return cannot_write(output->path, error);
    if (!output->target)
        return true;
    if ((!output->temporary && !give_name(output)) ||
        fclose(g_steal_pointer(&output->stream)) != 0 ||
        rename(output->temporary, output->target) != 0)
        return cannot_write(output->path, error);
    g_clear_pointer(&output->temporary, g_free);
    return true;
}

void output_free(Output *output)
{
    if (!output)
        return;
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    g_free(output->temporary);
    g_free(output->target);
    g_free(output->path);
    g_free(output);
}

bool output_write(const char *path, const void *data, size_t size, GError **error)
{
    g_autoptr(Output) output = output_new(path, error);
    if (!output)
        return false;
    fwrite(data, 1, size, output->stream);
    return output_commit(output, error);
}
