/* The tables of an experiment as C structures. schema.sql says what each column means.
 *
 * A row does not hold its own id: the writer returns it, and the reader uses it as the index. An id
 * of 0 is SQL's NULL. Adding a table takes its SQL, a structure here and its columns in rows.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    EXPERIMENT_APPLICATION_ID = 0x52434e41, /* "RCNA" */
    EXPERIMENT_VERSION = 1,
};

typedef uint32_t Id;

typedef struct {
    const uint8_t *data;
    size_t size;
} Blob;

typedef enum {
    TABLE_RUN,
    TABLE_EVENT,
    TABLE_PROCESS,
    TABLE_THREAD,
    TABLE_OBJECT,
    TABLE_SYMBOL,
    TABLE_FRAME,
    TABLE_STACK,
    TABLE_SAMPLE,
    TABLE_LOSS,
    TABLE_MARK,
    TABLE_COUNTER,
    TABLE_PROBE,
    TABLE_SEGMENT,
    TABLE_CODE,
    TABLE_SOURCE,
    TABLE_PLACE,
    TABLE_SPAN,
    TABLE_COUNT,
} TableId;

typedef struct {
    const char *mode, *command, *host;
    int32_t rank;
    const char *arch, *kernel, *version;
    uint32_t cpus, mhz;
    int64_t started, duration, charged;
    int32_t status;
    bool finished;
} RunRow;

/* A thread is always in one of the last four, so together they are its wall time. */
typedef enum {
    ROLE_COUNT,
    ROLE_CLOCK,
    ROLE_RUNNING,
    ROLE_RUNNABLE,
    ROLE_BLOCKED,
    ROLE_LOCK,
} EventRole;

typedef struct {
    const char *name;
    EventRole role;
    uint64_t period;
    double scale;
} EventRow;

typedef struct {
    Id parent;
    int32_t pid;
    const char *name;
} ProcessRow;

typedef struct {
    Id process;
    int32_t tid;
    const char *name;
    int64_t started, ended;
} ThreadRow;

typedef enum {
    OBJECT_ELF,
    OBJECT_VDSO,
    OBJECT_KERNEL,
    OBJECT_JIT,
    OBJECT_UNREADABLE, /* addresses are file offsets */
} ObjectKind;

typedef struct {
    ObjectKind kind;
    const char *path, *identity;
    bool stripped;
} ObjectRow;

typedef struct {
    Id object;
    uint64_t address, size;
    const char *name;
} SymbolRow;

typedef enum {
    /* Places in an object. */
    FRAME_RETURN,  /* a return address: the call is the instruction before it */
    FRAME_EXACT,   /* the next instruction to run */
    FRAME_BETWEEN, /* only what `address` and `other` share is known: their function, and perhaps
                    * some inlined calls and a line. Both lie inside their instructions. */
    /* Named rows, which have no object. */
    FRAME_UNKNOWN,   /* <Unknown> */
    FRAME_KERNEL,    /* <Kernel> */
    FRAME_UNSAMPLED, /* <Unsampled> */
    FRAME_OVERFLOW,  /* <Memory-cap>: the root of a stack that rec had no room to keep */
    /* <Truncated-stack>, the root of a stack that did not reach its thread's start, by cause. */
    FRAME_CUT_COPY,     /* the copy of the stack ended */
    FRAME_CUT_NO_RULE,  /* code with neither unwind information nor a frame pointer */
    FRAME_CUT_REGISTER, /* a rule needed a register whose value was not known */
    FRAME_CUT_GARBAGE,  /* a return address in no code, or a frame that made no progress */
    FRAME_KIND_COUNT,
} FrameKind;

typedef struct {
    FrameKind kind;
    Id object, symbol;
    uint64_t address, other;
} FrameRow;

typedef struct {
    Id parent, frame;
} StackRow;

typedef struct {
    int64_t time, weight;
    Id thread, event, stack;
    uint16_t cpu, hits;
} SampleRow;

typedef enum {
    LOSS_SAMPLES,
    LOSS_RECORDS,
    LOSS_THROTTLED,
} LossKind;

typedef struct {
    int64_t time;
    LossKind kind;
    uint32_t cpu;
    uint64_t count;
} LossRow;

typedef struct {
    int64_t time;
    Id thread;
    const char *label;
} MarkRow;

typedef struct {
    Id event, thread;
    uint32_t repeat;
    int64_t time;
    uint64_t value, enabled, running;
    const char *source;
    bool user_only;
} CounterRow;

typedef struct {
    const char *function, *object;
    Id event;
    uint64_t calls, unreturned, total, min, max;
} ProbeRow;

/* The events of rec --exact. */
#define EVENT_INSTRUCTIONS "instructions"
#define EVENT_TAKEN "taken"
#define EVENT_LOADS "loads"
#define EVENT_STORES "stores"

typedef enum {
    SEGMENT_TEXT,
    SEGMENT_READ_ONLY,
    SEGMENT_DATA,
    SEGMENT_BSS,
    SEGMENT_HEAP,
    SEGMENT_STACK,
    SEGMENT_ANONYMOUS,
} SegmentKind;

typedef struct {
    Id process;
    SegmentKind kind;
    const char *path;
    uint64_t base, end;
    int64_t resident, refs;
} SegmentRow;

typedef struct {
    Id object;
    uint64_t address, size;
    const char *name;
    Blob bytes;
} CodeRow;

typedef struct {
    const char *path;
    bool newer;
    Blob text;
} SourceRow;

typedef struct {
    Id caller;
    const char *function;
    Id source;
    uint32_t line;
} PlaceRow;

typedef struct {
    Id object;
    uint64_t address, size;
    Id place;
} SpanRow;

static inline bool frame_kind_is_cut(FrameKind kind)
{
    return kind >= FRAME_CUT_COPY;
}

/* The address to look up for a frame's function and line. */
static inline uint64_t frame_row_site(const FrameRow *frame)
{
    return frame->address - (frame->kind == FRAME_RETURN);
}
