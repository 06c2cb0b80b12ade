/* What the Valgrind tool tells rec: one message to a packet, on a socket that all processes share.
 *
 * The same socket is Valgrind's log, so a packet without the magic number is text. The tool has no
 * C library, which is why this header includes next to nothing. */
#pragma once

#include <stdint.h>

enum {
    WIRE_MAGIC = 0x01434552,
    WIRE_TEXT_MAX = 4096,
    WIRE_COUNTS_MAX = 512,
};

typedef enum {
    WIRE_PROGRAM,   /* a process began, by fork or exec; the text is its name */
    WIRE_THREAD,    /* a thread began or ended; the text is its name */
    WIRE_CODE,      /* a mapping of code, with any counts in it; the text is its path */
    WIRE_UNDECODED, /* the same, for the one instruction that Valgrind could not run */
    WIRE_SEGMENT,   /* the use of a piece of memory since it was last reported */
    WIRE_COMPLETE,  /* all has been reported, as the process is about to exit or exec */
    WIRE_RESUMED,   /* the exec failed */
} WireKind;

typedef enum {
    WIRE_EXECUTED,
    WIRE_TAKEN,
    WIRE_LOADS,
    WIRE_STORES,
    WIRE_EVENTS,
} WireEvent;

typedef enum {
    WIRE_AREA_OTHER,
    WIRE_AREA_BSS,
    WIRE_AREA_HEAP,
    WIRE_AREA_STACK,
} WireArea;

typedef struct {
    uint64_t address;
    uint64_t counts[WIRE_EVENTS];
    uint8_t length;
    uint8_t code[15];
} WireCount;

typedef struct {
    uint64_t start, end, offset, inode;
    uint64_t resident, references; /* WIRE_SEGMENT */
    uint8_t area;                  /* WireArea */
    uint8_t writable, executable;
} WireMapping;

/* A packet ends after the NUL of its text, or after its last count. */
typedef struct {
    uint32_t magic, kind;
    int32_t pid, parent, tid;
    uint32_t count;
    WireMapping mapping;
    char text[WIRE_TEXT_MAX];
    WireCount counts[WIRE_COUNTS_MAX];
} WireMessage;
