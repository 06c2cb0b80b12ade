/* Small facts about the running system: its clock, its CPUs, and files under /proc. */
#pragma once

#include "format/error.h"

#include <stdint.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

/* `g_auto(Fd) fd = open(...)` closes it at the end of the scope, unless g_steal_fd took it. */
typedef int Fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, close, -1)

/* A clock in nanoseconds, or -1 if it cannot be read. */
int64_t system_clock(clockid_t clock);

/* The clock that stamps the kernel's records. */
static inline int64_t system_now(void)
{
    return system_clock(CLOCK_MONOTONIC);
}

/* The CPUs of a list such as "0-3,8", as an array of int. */
GArray *system_parse_cpus(const char *list);

/* The online CPUs, as an array of int. */
GArray *system_cpus(void);

/* The numbers that name entries of a folder such as /proc or /proc/PID/task, as an array of int. */
GArray *system_numbered_entries(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The text of a file, or NULL. */
char *system_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

bool system_task_is_zombie(pid_t tid);

/* The id under which /proc shows a process's memory and files: its own or, once its first thread
 * has exited, another thread's. */
pid_t system_live_task(pid_t pid);

/* Replaces `bytes` with up to `size` bytes of a task's memory: fewer if its mapping ends. */
void system_read_memory(pid_t tid, uint64_t address, size_t size, GByteArray *bytes);

/* Nanoseconds since boot, over all CPUs, in which a hypervisor or an interrupt held the CPU. */
int64_t system_time_taken(void);

/* The CPU's clock rate, or 0 if it is not known. */
uint32_t system_mhz(void);
