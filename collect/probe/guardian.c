#include "collect/probe/guardian.h"

#include "collect/system.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    PID_LIMIT = 4 * 1024 * 1024, /* the highest that the kernel can be set to */
};

/* In memory that both processes share. Only the pages in use are ever touched by rec. */
struct Guardian {
    pid_t pid;
    bool minded[PID_LIMIT];
};

G_NORETURN static void stand_guard(const Guardian *guardian, int rec)
{
    prctl(PR_SET_NAME, "probe-guardian");
    dup2(rec, 0);
    closefrom(1);
    /* A process is seen to end only after its files, and so its probes, are closed. */
    while (poll(&(struct pollfd){0, POLLIN, 0}, 1, -1) < 0)
        continue;
    for (pid_t pid = 1; pid < PID_LIMIT; pid++)
        if (guardian->minded[pid])
            kill(pid, SIGCONT);
    _exit(0);
}

Guardian *guardian_new(GError **error)
{
    g_auto(Fd) rec = (int)syscall(SYS_pidfd_open, getpid(), 0);
    Guardian *guardian = rec < 0 ? MAP_FAILED
                                 : mmap(NULL, sizeof *guardian, PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = guardian == MAP_FAILED ? -1 : fork();
    if (pid == 0)
        stand_guard(guardian, rec);
    if (pid > 0) {
        guardian->pid = pid;
        return guardian;
    }
    g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED, "cannot start a helper process: %s",
                g_strerror(errno));
    if (guardian != MAP_FAILED)
        munmap(guardian, sizeof *guardian);
    return NULL;
}

void guardian_free(Guardian *guardian)
{
    if (waitpid(guardian->pid, NULL, WNOHANG) == 0) {
        kill(guardian->pid, SIGKILL);
        waitpid(guardian->pid, NULL, 0);
    }
    munmap(guardian, sizeof *guardian);
}

void guardian_mind(Guardian *guardian, pid_t pid, bool minded)
{
    guardian->minded[pid] = minded;
}
