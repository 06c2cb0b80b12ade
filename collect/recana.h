/* Marks points in a program's run, for ana to filter and judge by. For C and C++; nothing to link.
 *
 *     set_up();
 *     recana_mark("set-up");
 *     solve();
 *     recana_mark("solve");
 *
 * A mark ends the interval that it names. It maps an empty memory file for a moment, which the
 * kernel reports to rec with the exact time. That takes a few microseconds, keeps errno, and does
 * nothing else, with or without rec. */
#ifndef RECANA_H
#define RECANA_H

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RECANA_MARK_PREFIX "recana-mark:"

#if !defined(__cplusplus) && !defined(_DEFAULT_SOURCE) && !defined(_GNU_SOURCE)
extern long syscall(long number, ...);
#endif

/* The first 200 bytes of `label` are kept. */
static __inline__ void recana_mark(const char *label)
{
    enum {
        LABEL_MAX = 200,
        CLOSE_ON_EXEC = 1
    };
    char name[sizeof RECANA_MARK_PREFIX + LABEL_MAX] = RECANA_MARK_PREFIX;
    int saved = errno;
    int fd = (int)syscall(SYS_memfd_create, strncat(name, label, LABEL_MAX), CLOSE_ON_EXEC);
    if (fd >= 0) {
        void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
        if (page != MAP_FAILED)
            munmap(page, 1);
        close(fd);
    }
    errno = saved;
}

#endif
