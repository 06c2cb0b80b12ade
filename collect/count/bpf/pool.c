#include "collect/count/bpf/pool.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 2000,
    LOCK_PAUSE_US = 1000,
};

/* Keeps others from making the same map, or from taking one that is half filled. The lock is on a
 * file that every recorder needs anyway, so that none is left behind. -1 if somebody sits on it. */
static int lock_pool(void)
{
    int fd = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
    for (int tries = 0; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0; tries++) {
        if (tries == LOCK_TRIES) {
            close(fd);
            return -1;
        }
        g_usleep(LOCK_PAUSE_US);
    }
    return fd;
}

static int find_map(const char *name)
{
    for (uint32_t id = 0; bpf_map_get_next_id(id, &id) == 0;) {
        struct bpf_map_info map = {0};
        uint32_t size = sizeof map;
        int fd = bpf_map_get_fd_by_id(id);
        if (fd < 0)
            continue;
        if (bpf_obj_get_info_by_fd(fd, &map, &size) == 0 &&
            map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY && g_str_equal(map.name, name))
            return fd;
        close(fd);
    }
    return -1;
}

static bool add_counter(int map, const Event *event, struct perf_event_attr attr, int cpu,
                        GError **error)
{
    g_autoptr(GError) refusal = NULL;
    int counter = event_open(event, &attr, -1, cpu, -1, &refusal);
    if (counter < 0 && errno == ENODEV && cpu > 0) /* the CPU is offline */
        return true;
    if (counter < 0)
        return error_fail(error, "%s", refusal->message);
    int status = bpf_map_update_elem(map, &cpu, &counter, BPF_ANY);
    close(counter);
    return status == 0 ||
           error_fail(error, "BPF cannot read event %s: %s", event->name, g_strerror(-status));
}

static int make_map(const char *name, const Event *event, const struct perf_event_attr *attr,
                    GError **error)
{
    /* Without the flag, the kernel empties the map when its maker closes it. */
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_PRESERVE_ELEMS);
    int cpus = libbpf_num_possible_cpus();
    int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, name, sizeof(int), sizeof(int),
                             (uint32_t)cpus, &options);
    if (map < 0) {
        pool_refusal(error, -map);
        return -1;
    }
    for (int cpu = 0; cpu < cpus; cpu++)
        if (!add_counter(map, event, *attr, cpu, error)) {
            close(map);
            return -1;
        }
    return map;
}

bool pool_refusal(GError **error, int code)
{
    if (code == EPERM)
        return error_fail(error, "no permission to count with BPF; run as root or with CAP_BPF and "
                                 "CAP_PERFMON, or leave out --bpf-counters and the b modifier");
    return error_fail(
        error,
        "the kernel refuses the BPF counters (%s); they need a recent Linux, such as 6.1,"
        " with CONFIG_BPF_EVENTS. G_MESSAGES_DEBUG=libbpf shows more",
        g_strerror(code));
}

int pool_acquire(const Event *event, bool pinned, GError **error)
{
    struct perf_event_attr attr = event->attr;
    attr.sample_period = 0;
    attr.remove_on_exec = 0;
    attr.pinned |= pinned && event_can_wait(event);
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)&attr, sizeof attr);
    char name[BPF_OBJ_NAME_LEN];
    g_snprintf(name, sizeof name, "rec_%.11s", digest);

    int lock = lock_pool();
    if (lock < 0)
        return make_map("rec_unshared", event, &attr, error);
    int map = find_map(name);
    if (map < 0)
        map = make_map(name, event, &attr, error);
    close(lock);
    return map;
}
