/* The kernel's records, as they come out of the rings.
 *
 * Every event that writes to a ring is set up with record_configure, so that each record, of any
 * type, tells its event, thread and time in the same way. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Not the kernel's: a ring of stack samples was found full, at the time in its int64_t body. It
 * comes before the gap, whereas the kernel reports a loss only with the next record that fits. */
enum {
    RECORD_RING_FULL = 1 << 16
};

typedef struct {
    uint32_t type; /* PERF_RECORD_* */
    uint16_t misc;
    int cpu;
    pid_t pid, tid;   /* the thread that was running */
    int64_t time;     /* as system_now() */
    uint64_t event;   /* as PERF_EVENT_IOC_ID */
    const void *body; /* what is particular to the type; in a sample, what follows the time */
    size_t size;
} Record;

/* What follows the time in samples that carry a stack. All zero for other samples. */
typedef struct {
    bool kernel_chain;
    unsigned registers;
} SampleLayout;

typedef struct {
    const uint64_t *kernel; /* addresses, innermost first */
    size_t kernel_count;
    const uint64_t *registers; /* NULL if the thread has no user mode */
    bool is_32_bit;
    const uint8_t *stack; /* from the stack pointer up */
    size_t stack_size;
} SampleBody;

typedef struct {
    uint32_t pid, ppid, tid, ptid;
} TaskBody; /* of FORK and EXIT */

typedef struct {
    uint32_t pid, tid;
    char name[];
} CommBody;

typedef struct {
    uint32_t pid, tid;
    uint64_t address, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
            uint8_t build_id_size, reserved[3], build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
} MmapBody;

typedef struct {
    uint64_t event, count;
} LostBody;

void record_configure(struct perf_event_attr *attr);

int64_t record_time(const struct perf_event_header *header);
Record record_parse(const struct perf_event_header *header, int cpu);
SampleBody record_sample(const Record *record, SampleLayout layout);
