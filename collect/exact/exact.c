/* rec --exact: runs the command under our Valgrind tool, and listens to it. */
#include "collect/exact/census.h"
#include "collect/modes.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    SIGNAL_DELAY_MS = 20,
    LINGER_MS = 1000, /* for children that end just after the command */
    COMMIT_BYTES = 1 << 18,
};

static char *find_tool(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    static const char *const places[] = {"libexec", "../libexec/recana"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], "recana-exact", NULL);
        if (access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    (void)error_fail(error, "this rec was built without --exact: install the package valgrind "
                            "(or valgrind-devel) and build again");
    return NULL;
}

/* Valgrind would meet these faults only once it is running in the command's place. */
static bool check_command(const char *name, GError **error)
{
    g_autofree char *path = g_find_program_in_path(name);
    if (!path && strchr(name, '/') && access(name, F_OK) == 0)
        return error_set(error, RECANA_ERROR_CANNOT_RUN, "cannot run %s: %s", name,
                         g_strerror(EACCES));
    if (!path)
        return error_set(error, RECANA_ERROR_NOT_FOUND, "%s: command not found", name);

    struct stat status;
    unsigned char ident[EI_NIDENT] = {0};
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *fault = NULL;
    if (fd < 0 || fstat(fd, &status) != 0 || read(fd, ident, sizeof ident) < 0)
        fault = "may not be read";
    else if (status.st_mode & (S_ISUID | S_ISGID))
        fault = "is setuid or setgid";
    else if (!memcmp(ident, ELFMAG, SELFMAG) && ident[EI_CLASS] != ELFCLASS64)
        fault = "is a 32-bit program";
    return !fault ||
           error_fail(error, "Valgrind cannot run %s, which %s; record it without --exact", name,
                      fault);
}

static bool start(Session *session, const char *tool, int socket, GError **error)
{
    g_autofree char *log = g_strdup_printf("--log-fd=%d", socket);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, tool, "--tool=recana", "--command-line-only=yes", "-q", log,
                            "--trace-children=yes", "--vgdb=no", "--fair-sched=try",
                            "--max-threads=2000", "--sigill-diagnostics=no", "--argv0=", "--",
                            NULL);
    g_strv_builder_addv(builder, (const char **)session->options->command);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    fcntl(socket, F_SETFD, 0);
    return target_start(session->target, argv, error);
}

/* Reads the packets that are waiting, or as many as make a commit, and says whether there were any.
 * Valgrind's log sends empty packets too, so those do not mean that the socket has closed. */
static bool receive(Session *session, Census *census, int socket, WireMessage *message)
{
    size_t limit = writer_backlog(session->writer) + COMMIT_BYTES;
    bool any = false;
    while (writer_backlog(session->writer) < limit) {
        ssize_t size = recv(socket, message, sizeof *message, MSG_DONTWAIT);
        int waiting = 0;
        if (size < 0 || (size == 0 && (ioctl(socket, FIONREAD, &waiting) != 0 || !waiting)))
            break;
        census_receive(census, message, (size_t)size);
        any = true;
    }
    return any;
}

static bool listen_to_tool(Session *session, Census *census, int socket, GError **error)
{
    g_autofree WireMessage *message = g_new0(WireMessage, 1);
    for (int64_t end = INT64_MAX;;) {
        struct pollfd watched = {socket, POLLIN, 0};
        poll(&watched, 1, SIGNAL_DELAY_MS);
        bool heard = receive(session, census, socket, message);
        bool closed = !heard && watched.revents & POLLHUP;
        if (heard && !session_commit(session, error))
            return false;
        if (target_wait(session->target, closed ? -1 : 0))
            continue;
        end = MIN(end, system_now() + (int64_t)LINGER_MS * NS_PER_MS);
        if (closed || (!heard && system_now() >= end))
            return true;
    }
}

bool exact_run(Session *session, GError **error)
{
    const Options *options = session->options;
    if (!options->command || options->pid || options->all || options->duration ||
        options->events->len)
        return error_usage(error, "--exact runs a command from start to end, and so takes no -p, "
                                  "-a, -e or --duration");
    g_autofree char *tool = find_tool(error);
    if (!tool || !check_command(options->command[0], error))
        return false;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_fail(error, "cannot make a socket: %s", g_strerror(errno));
    g_auto(Fd) socket = ends[0];
    bool started = start(session, tool, ends[1], error);
    close(ends[1]);
    g_autoptr(Census) census = census_new(session);
    return started && listen_to_tool(session, census, socket, error) &&
           census_finish(census, error);
}
