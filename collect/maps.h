/* What a process has mapped now, from /proc/PID/maps. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t start, end, offset, inode;
    int64_t resident; /* bytes, from maps_measure */
    bool readable, writable, executable;
    char *path; /* empty if it has none */
} MapsEntry;

/* An ascending array of MapsEntry that owns their paths. Empty if the process is out of reach. */
GArray *maps_read(pid_t pid);

/* The same with resident bytes, for which the kernel has to walk the page tables. */
GArray *maps_measure(pid_t pid);
