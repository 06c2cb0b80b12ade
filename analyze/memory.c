#include "analyze/memory.h"

#include <stdbool.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 20000,
    DEBUG_EXPANSION = 16, /* bytes of memory for a byte that was read of a mapped file */
};

struct MemoryCap {
    double bytes;
    GThread *thread;
    GAsyncQueue *stop;
};

/* Resident bytes: our own, and those of mapped files. */
static bool read_resident(double *own, double *mapped)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/statm", &text, NULL, NULL))
        return false;
    double page = (double)sysconf(_SC_PAGESIZE);
    char *next = strchr(text, ' ');
    double resident = g_ascii_strtod(next, &next) * page;
    *mapped = g_ascii_strtod(next, NULL) * page;
    *own = resident - *mapped;
    return true;
}

static void *watch(void *data)
{
    MemoryCap *cap = data;
    double own, mapped, most_mapped = 0;
    while (!g_async_queue_timeout_pop(cap->stop, POLL_MICROSECONDS)) {
        if (!read_resident(&own, &mapped))
            continue;
        most_mapped = MAX(most_mapped, mapped);
        if (own > cap->bytes + DEBUG_EXPANSION * most_mapped)
            g_error("this report needs more than %.0f MB of memory; narrow it with a filter or, if "
                    "you trust the experiment, raise --memory",
                    own / (1 << 20));
    }
    return NULL;
}

MemoryCap *memory_cap_new(double bytes)
{
#ifdef __SANITIZE_ADDRESS__
    bytes *= 3; /* for its red zones, and the freed memory that it holds back */
#endif
    MemoryCap *cap = g_new(MemoryCap, 1);
    *cap = (MemoryCap){.bytes = bytes, .stop = g_async_queue_new()};
    cap->thread = g_thread_try_new("memory", watch, cap, NULL);
    return cap;
}

void memory_cap_free(MemoryCap *cap)
{
    g_async_queue_push(cap->stop, cap);
    if (cap->thread)
        g_thread_join(cap->thread);
    g_async_queue_unref(cap->stop);
    g_free(cap);
}
