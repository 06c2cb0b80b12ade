#include "collect/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>

int64_t system_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? time.tv_sec * NS_PER_SECOND + time.tv_nsec : -1;
}

GArray *system_parse_cpus(const char *list)
{
    GArray *cpus = g_array_new(false, false, sizeof(int));
    for (char *next = (char *)list; g_ascii_isdigit(*next); next += *next == ',') {
        int cpu = (int)strtol(next, &next, 10);
        int last = *next == '-' ? (int)strtol(next + 1, &next, 10) : cpu;
        for (; cpu <= last; cpu++)
            g_array_append_val(cpus, cpu);
    }
    return cpus;
}

GArray *system_cpus(void)
{
    g_autofree char *online = system_read("/sys/devices/system/cpu/online");
    if (!online)
        online = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    return system_parse_cpus(online);
}

GArray *system_numbered_entries(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *path = g_strdup_vprintf(format, args);
    va_end(args);

    GArray *numbers = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        int number = (int)strtol(name, NULL, 10);
        if (g_ascii_isdigit(*name))
            g_array_append_val(numbers, number);
    }
    return numbers;
}

char *system_read(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *path = g_strdup_vprintf(format, args);
    va_end(args);

    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

bool system_task_is_zombie(pid_t tid)
{
    g_autofree char *stat = system_read("/proc/%d/stat", tid);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    return name_end && g_str_has_prefix(name_end, ") Z");
}

pid_t system_live_task(pid_t pid)
{
    if (!system_task_is_zombie(pid))
        return pid;
    g_autoptr(GArray) tids = system_numbered_entries("/proc/%d/task", pid);
    return tids->len > 1 ? g_array_index(tids, pid_t, 1) : pid;
}

void system_read_memory(pid_t tid, uint64_t address, size_t size, GByteArray *bytes)
{
    size = MIN(size, INT32_MAX);
    struct iovec to = {g_byte_array_set_size(bytes, (guint)size)->data, size},
                 from = {(void *)address, size};
    ssize_t copied = process_vm_readv(tid, &to, 1, &from, 1, 0);
    g_byte_array_set_size(bytes, (guint)MAX(copied, 0));
}

int64_t system_time_taken(void)
{
    enum {
        IRQ = 5,
        STEAL = 7
    };
    g_autofree char *stat = system_read("/proc/stat");
    if (!stat || !g_str_has_prefix(stat, "cpu "))
        return 0;
    char *next = stat + strlen("cpu ");
    int64_t ticks = 0;
    for (int column = 0; column <= STEAL; column++) {
        int64_t value = strtoll(next, &next, 10);
        ticks += column >= IRQ ? value : 0;
    }
    return ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

uint32_t system_mhz(void)
{
    g_autofree char *khz = system_read("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    if (khz)
        return (uint32_t)(strtoul(khz, NULL, 10) / 1000);
    g_autofree char *info = system_read("/proc/cpuinfo");
    const char *line = info ? strstr(info, "cpu MHz") : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? (uint32_t)(g_ascii_strtod(colon + 1, NULL) + 0.5) : 0;
}
