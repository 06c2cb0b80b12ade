/* The Valgrind tool behind rec --exact: a program of its own, linked with Valgrind's core.
 *
 * Valgrind runs one thread at a time and gives its callbacks no context, so each file keeps its
 * state in one static structure, without locks. */
#pragma once

#include "collect/exact/wire.h"

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vki.h>
#include <pub_tool_xarray.h>

#define ARRAY_NEW(type) VG_(newXA)(VG_(malloc), #type, VG_(free), sizeof(type))

/* channel.c: the socket to rec. */

void channel_open(void);

/* Clears and returns the one message. */
WireMessage *channel_begin(WireKind kind, const HChar *text);

/* The same, for a message about `segment`, which has that segment's path and extent. */
WireMessage *channel_begin_mapping(WireKind kind, const NSegment *segment);

void channel_send(void);

/* disguise.c: the program sees the name and the environment that it would without Valgrind. */

Bool disguise_takes_option(const HChar *option);
void disguise_start(void);
void disguise_before_exec(const HChar *const *arguments);

/* counts.c: a counter for each straight run of code, in each thread, and what each stands for. */

enum {
    SITE_NOT_TAKEN = 1 << WIRE_EVENTS, /* takes away from WIRE_TAKEN */
};

/* Each step of `counter` is one of each of `events` for the instruction at `address`. */
typedef struct {
    Addr address;
    Addr operand;      /* a fixed address that each load and store refers to, or 0 */
    const UChar *code; /* a copy of a generated instruction, which may be gone by the report */
    UInt counter;
    UChar events; /* a bit for each WireEvent */
    UChar length;
} Site;

/* Zeroed and mapped, so that only the pages that are used take memory. */
ULong *counters_new(UWord count);

void counts_init(void);
UInt counts_new_counter(void);
void counts_add_site(const Site *site);

/* Puts the address of the thread's counters at the start of its shadow registers. */
void counts_enter_thread(ThreadId tid);

/* Takes back the rest of the run that a fault at `address` has cut short. */
void counts_undo_from(ThreadId tid, Addr address);

/* These report the counts so far and zero them. The code must still be mapped. */
void counts_end_thread(ThreadId tid);
void counts_report(void);

/* Reports now and then, so that a process that never ends in order loses only its last moments. */
void counts_report_if_due(void);

/* Forgets all threads, in the child of a fork. */
void counts_reset(void);

/* pages.c: the references to each page. */

enum {
    PAGE_BITS = 12,
    PAGE_SLOTS = 1 << 25,
};

/* Valgrind places mappings in the lowest 128 GB, unless the program names an address. */
#define LOW_END ((Addr)PAGE_SLOTS << PAGE_BITS)

/* A reference to a low address A steps references[page(A + bias[page(A)])]. The bias is 0, except
 * in a page where .data ends and .bss begins: there it makes that place a boundary between two
 * slots. */
typedef struct {
    ULong references[PAGE_SLOTS];
    Addr bias[PAGE_SLOTS];
    Bool any_high; /* the program has mapped memory above LOW_END, which only pages_refer counts */
} PageTable;

extern PageTable pages;

void pages_refer(Addr address, ULong count);

/* Sums the references to a range, and zeroes them. */
ULong pages_take(Addr start, Addr end);

/* Counts the two sides of an address apart, and ceases to. */
void pages_split(Addr address);
void pages_join(Addr address);

/* Takes note of a new mapping's end. The first high one has all code instrumented anew. */
void pages_extend(Addr end);

/* memory.c: the segments that the pages add up to. */

void memory_init(void);

/* Whether the address is in the program or a library, whose data stays as long as their code. */
Bool memory_is_static(Addr address);

void memory_add_code(const NSegment *segment);
void memory_add_stack(ThreadId tid);

/* Reports the use of a range that is about to be unmapped or replaced. */
void memory_release(Addr start, SizeT size);

/* Forgets what was known about a range that has been unmapped. */
void memory_remove(Addr start, SizeT size);

void memory_report(void);

/* Forgets the references and tells rec of the code again, in the child of a fork. */
void memory_reset(void);

/* instrument.c */

IRSB *instrument(const IRSB *block, const VexGuestLayout *layout);

/* registers.c */

/* For each statement, whether it writes a register that is written again before anything could see
 * it. The array lives as long as the block. */
Bool *unseen_register_writes(const IRSB *block, const VexGuestLayout *layout);
