#include "collect/destination.h"

#include "collect/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A killed recorder leaves part of its experiment in SQLite's side files, which go where it goes.
 */
static const char *const SUFFIXES[] = {"", "-wal", "-shm", "-journal"};

int destination_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = g_getenv(names[i]);
        guint64 rank;
        if (value && g_ascii_string_to_unsigned(value, 10, 0, INT32_MAX, &rank, NULL))
            return (int)rank;
    }
    return -1;
}

static bool expand(const char *pattern, GString *path, GError **error)
{
    for (const char *c = pattern; *c; c++) {
        if (*c != '%' || *++c == '%')
            g_string_append_c(path, *c);
        else if (*c == 'p')
            g_string_append_printf(path, "%d", getpid());
        else if (*c == 'h')
            g_string_append(path, g_get_host_name());
        else if (*c == 'r')
            g_string_append_printf(path, "%d", MAX(destination_rank(), 0));
        else
            return error_usage(error, "-o %s: %% must be followed by p, h, r or %%", pattern);
    }
    return true;
}

/* Moves an experiment to `to`, or removes it if that is NULL. The main file goes last: once its
 * name is free, the side files' names are another recorder's. */
static bool move(const char *from, const char *to)
{
    for (size_t i = G_N_ELEMENTS(SUFFIXES); i-- > 0;) {
        g_autofree char *old = g_strconcat(from, SUFFIXES[i], NULL);
        g_autofree char *new = to ? g_strconcat(to, SUFFIXES[i], NULL) : NULL;
        if ((new ? rename(old, new) : unlink(old)) != 0 && i == 0)
            return false;
    }
    return true;
}

/* Locks the first byte, which SQLite never does. True if no other recorder holds the file or has
 * moved it meanwhile. */
static bool lock(int fd, short type, const char *path)
{
    struct flock first_byte = {.l_type = type, .l_len = 1};
    if (fcntl(fd, F_OFD_SETLK, &first_byte) != 0 && (errno == EAGAIN || errno == EACCES))
        return false;
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

static bool fail_in_use(const char *path, GError **error)
{
    return error_fail(
        error, "another rec is writing %s; choose another name with -o, as in -o exp.%%p.db", path);
}

static char *first_free_name(const char *path)
{
    int stem = (int)(strlen(path) - (g_str_has_suffix(path, ".db") ? strlen(".db") : 0));
    struct stat status;
    for (int number = 1;; number++) {
        g_autofree char *name = g_strdup_printf("%.*s.%d.db", stem, path, number);
        if (lstat(name, &status) != 0)
            return g_steal_pointer(&name);
    }
}

static bool keep_earlier(Destination *destination, GError **error)
{
    const char *path = destination->path;
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return error_fail(error, "%s is not a regular file; name a file with -o", path);
    /* Two recorders that both moved it would move the first one's new file over it. Only a
     * descriptor that may write can shut the other out. */
    int flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    g_auto(Fd) fd = open(path, O_RDWR | flags);
    short type = fd >= 0 ? F_WRLCK : F_RDLCK;
    if (fd < 0)
        fd = open(path, O_RDONLY | flags);
    if (fd >= 0 ? !lock(fd, type, path) : errno == ENOENT)
        return fail_in_use(path, error);
    g_autofree char *kept = first_free_name(path);
    if (!move(path, kept))
        return error_fail(error, "cannot keep %s as %s: %s; choose another name with -o", path,
                          kept, g_strerror(errno));
    destination->kept = g_steal_pointer(&kept);
    return true;
}

static bool fail_to_create(const char *path, GError **error)
{
    return error_fail(error, "cannot create %s: %s; choose another place with -o", path,
                      g_strerror(errno));
}

static bool write_all(int fd, GBytes *bytes)
{
    size_t left;
    const char *next = g_bytes_get_data(bytes, &left);
    for (ssize_t written; left > 0; next += written, left -= (size_t)written) {
        if ((written = write(fd, next, left)) < 0)
            return false;
    }
    return true;
}

/* SQLite would write into a side file that somebody else has put there. */
static bool clear_side_files(const char *path, GError **error)
{
    for (size_t i = 1; i < G_N_ELEMENTS(SUFFIXES); i++) {
        g_autofree char *side = g_strconcat(path, SUFFIXES[i], NULL);
        if (unlink(side) != 0 && errno != ENOENT)
            return fail_to_create(side, error);
    }
    return true;
}

/* Only one of two recorders can link a name. Some file systems have no links. */
static bool publish(const char *draft, const char *path, GError **error)
{
    if (link(draft, path) != 0 && (errno == EEXIST || rename(draft, path) != 0))
        return errno == EEXIST ? fail_in_use(path, error) : fail_to_create(path, error);
    return true;
}

static bool create(Destination *destination, GBytes *seed, int mode, GError **error)
{
    const char *path = destination->path;
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    destination->fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, mode);
    if (destination->fd < 0)
        return fail_to_create(path, error);
    lock(destination->fd, F_WRLCK, draft);
    bool created = (write_all(destination->fd, seed) || fail_to_create(path, error)) &&
                   keep_earlier(destination, error) && publish(draft, path, error);
    unlink(draft);
    if (created && !clear_side_files(path, error)) {
        destination_abandon(destination);
        return false;
    }
    return created;
}

Destination *destination_new(const Options *options, GBytes *seed, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    if (!expand(options->output, path, error))
        return NULL;
    g_autoptr(Destination) destination = g_new(Destination, 1);
    *destination = (Destination){.path = g_strdup(path->str), .fd = -1};
    /* A recording of the whole machine tells of other users' programs. */
    int mode = options->all ? 0600 : 0666;
    if (!create(destination, seed, mode, error))
        return NULL;
    return g_steal_pointer(&destination);
}

void destination_abandon(Destination *destination)
{
    move(destination->path, NULL);
    if (destination->kept)
        move(destination->kept, destination->path);
}

void destination_drop_earlier(Destination *destination)
{
    if (destination->kept && move(destination->kept, NULL))
        g_clear_pointer(&destination->kept, g_free);
}

void destination_free(Destination *destination)
{
    if (destination->fd >= 0)
        close(destination->fd);
    g_free(destination->path);
    g_free(destination->kept);
    g_free(destination);
}
