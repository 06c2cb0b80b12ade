#include "collect/exact/valgrind/tool.h"

#include <elf.h>

/* In Valgrind's core, but not in the headers that it installs. */
extern Addr VG_(brk_base), VG_(brk_limit);
Bool VG_(am_create_reservation)(Addr start, SizeT size, ShrinkMode mode, SSizeT extra);
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT size, UInt protection);
SysRes VG_(am_munmap_client)(Bool *has_code, Addr start, SizeT size);

/* Far above Valgrind's own memory, and below the stack. */
#define HEAP_START (104UL << 30)
#define HEAP_SIZE (16UL << 30)

enum {
    MAX_HEADERS = 64,
    PAGEMAP_BATCH = 512,
    AREA_IMAGE = WIRE_AREA_STACK + 1,
};

/* A range that is more than Valgrind knows it to be. */
typedef struct {
    Addr start, end;
    UInt kind;   /* a WireArea, or AREA_IMAGE for all that an ELF file loads */
    HChar *path; /* of the file that a .bss belongs to */
} Area;

typedef enum {
    SEND_CODE, /* only where the code is */
    SEND_USED,
    SEND_ALL,
} Sending;

static struct {
    XArray *areas;
} memory;

#define FOR_EACH_AREA(area)                       \
    for (Word i_ = VG_(sizeXA)(memory.areas) - 1; \
         i_ >= 0 && ((area) = VG_(indexXA)(memory.areas, i_)) != NULL; i_--)

/* The core leaves brk only 8 MB, after which malloc would turn to anonymous memory. A heap is one
 * page, which grows into a reservation. */
static void move_heap(void)
{
    SizeT page = VKI_PAGE_SIZE;
    Bool has_code;
    if (!VG_(am_create_reservation)(HEAP_START + page, HEAP_SIZE - page, SmLower, (SSizeT)page) ||
        sr_isError(
            VG_(am_mmap_anon_fixed_client)(HEAP_START, page, VKI_PROT_READ | VKI_PROT_WRITE)))
        return;
    VG_(am_munmap_client)(&has_code, VG_(brk_base), page);
    VG_(brk_base) = VG_(brk_limit) = HEAP_START;
}

void memory_init(void)
{
    memory.areas = ARRAY_NEW(Area);
    move_heap();
    Addr end = VG_(am_find_nsegment)(VG_(brk_base) + VKI_PAGE_SIZE)->end + 1;
    VG_(addToXA)(memory.areas, &(Area){VG_(brk_base), end, WIRE_AREA_HEAP, NULL});
}

static Area *area_find(UInt kind, Addr address)
{
    Area *area;
    FOR_EACH_AREA(area)
    {
        if (area->kind == kind && area->start <= address && address < area->end)
            return area;
    }
    return NULL;
}

Bool memory_is_static(Addr address)
{
    return area_find(AREA_IMAGE, address) != NULL;
}

static void add_bss(Addr start, Addr end, const HChar *path)
{
    pages_split(start);
    Area bss = {start, VG_PGROUNDUP(end), WIRE_AREA_BSS, VG_(strdup)("path", path)};
    VG_(addToXA)(memory.areas, &bss);
}

static Int read_program_headers(const HChar *path, Elf64_Phdr *headers)
{
    Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0), size = 0;
    Elf64_Ehdr elf;
    if (fd < 0)
        return 0;
    if (VG_(read)(fd, &elf, sizeof elf) == sizeof elf && !VG_(memcmp)(&elf, ELFMAG, SELFMAG) &&
        elf.e_phnum <= MAX_HEADERS && VG_(lseek)(fd, (Off64T)elf.e_phoff, VKI_SEEK_SET) >= 0)
        size = VG_(read)(fd, headers, (Int)(elf.e_phnum * sizeof *headers));
    VG_(close)(fd);
    return size / (Int)sizeof *headers;
}

/* rec hears of code at once, so that it can open a file that is about to be deleted. */
static void announce_code(const NSegment *segment)
{
    channel_begin_mapping(WIRE_CODE, segment);
    channel_send();
}

void memory_add_code(const NSegment *segment)
{
    announce_code(segment);
    const HChar *path = VG_(am_get_filename)(segment);
    Elf64_Phdr headers[MAX_HEADERS];
    Int count = path && !memory_is_static(segment->start) ? read_program_headers(path, headers) : 0;
    const Elf64_Phdr *header = headers, *end = headers + count;
    while (header < end && !(header->p_type == PT_LOAD && header->p_flags & PF_X &&
                             VG_PGROUNDDN(header->p_offset) == (ULong)segment->offset))
        header++;
    if (header >= end)
        return;

    Addr shift = segment->start - VG_PGROUNDDN(header->p_vaddr);
    Area image = {.start = segment->start, .kind = AREA_IMAGE};
    for (header = headers; header < end; header++) {
        Addr start = shift + header->p_vaddr;
        if (header->p_type != PT_LOAD)
            continue;
        image.start = VG_MIN(image.start, start);
        image.end = VG_MAX(image.end, start + header->p_memsz);
        if (header->p_memsz > header->p_filesz)
            add_bss(start + header->p_filesz, start + header->p_memsz, path);
    }
    VG_(addToXA)(memory.areas, &image);
}

void memory_add_stack(ThreadId tid)
{
    Addr top = VG_(thread_get_stack_max)(tid);
    Area stack = {VG_PGROUNDDN(top - VG_(thread_get_stack_size)(tid) + VKI_PAGE_SIZE / 2),
                  VG_PGROUNDUP(top), WIRE_AREA_STACK, NULL};
    if (stack.start < stack.end && !area_find(WIRE_AREA_STACK, top))
        VG_(addToXA)(memory.areas, &stack);
}

void memory_remove(Addr start, SizeT size)
{
    for (Word i = VG_(sizeXA)(memory.areas) - 1; i >= 0; i--) {
        Area *area = VG_(indexXA)(memory.areas, i);
        if (area->start - start >= size)
            continue;
        if (area->kind == WIRE_AREA_BSS) {
            pages_join(area->start);
            VG_(free)(area->path);
        }
        VG_(removeIndexXA)(memory.areas, i);
    }
}

static ULong resident_bytes(Addr start, Addr end)
{
    Int fd = VG_(fd_open)("/proc/self/pagemap", VKI_O_RDONLY, 0);
    ULong entries[PAGEMAP_BATCH], bytes = 0;
    Addr page = VG_PGROUNDDN(start);
    if (fd < 0)
        return ~0ULL;
    VG_(lseek)(fd, (Off64T)(page / VKI_PAGE_SIZE) * (Off64T)sizeof *entries, VKI_SEEK_SET);
    while (page < end) {
        UWord count = VG_MIN((VG_PGROUNDUP(end) - page) / VKI_PAGE_SIZE, PAGEMAP_BATCH);
        if (VG_(read)(fd, entries, (Int)(count * sizeof *entries)) <= 0)
            break;
        for (UWord i = 0; i < count; i++, page += VKI_PAGE_SIZE)
            if (entries[i] >> 63)
                bytes += VG_MIN(page + VKI_PAGE_SIZE, end) - VG_MAX(page, start);
    }
    VG_(close)(fd);
    return bytes;
}

/* Valgrind lends the program a page of this tool's own code, for returning from signals. */
static Bool is_programs_own(const NSegment *segment)
{
    extern const char __executable_start[], etext[];
    return (segment->hasR || segment->hasW || segment->hasX) &&
           (segment->start < (Addr)__executable_start || segment->start >= (Addr)etext);
}

/* Reports from `start` up to the first edge of an area, or to `end`, and returns where it stopped.
 * A .bss may go on into the next segment. */
static Addr report_piece(const NSegment *segment, Addr start, Addr end, Sending sending)
{
    const Area *inside = NULL;
    Area *area;
    FOR_EACH_AREA(area)
    {
        if (area->kind == AREA_IMAGE || area->end <= start)
            continue;
        end = VG_MIN(end, area->start > start ? area->start : area->end);
        if (area->start <= start)
            inside = area;
    }
    if (!inside || inside->kind != WIRE_AREA_BSS)
        end = VG_MIN(end, segment->end + 1);
    ULong references = pages_take(start, end);
    if (sending == SEND_CODE || (!references && !(sending == SEND_ALL && is_programs_own(segment))))
        return end;

    WireMessage *message = channel_begin_mapping(WIRE_SEGMENT, segment);
    message->mapping.start = start;
    message->mapping.end = end;
    message->mapping.resident = resident_bytes(start, end);
    message->mapping.references = references;
    message->mapping.area = inside ? inside->kind : WIRE_AREA_OTHER;
    if (inside && inside->path)
        VG_(strncpy)(message->text, inside->path, WIRE_TEXT_MAX - 1);
    channel_send();
    return end;
}

/* The starts of the program's mappings, in a new array. */
static Addr *segment_starts(Int *count)
{
    for (Int room = 256;; room = 16 - *count) {
        Addr *starts = VG_(malloc)("starts", (SizeT)room * sizeof *starts);
        *count = VG_(am_get_segment_starts)(SkAnonC | SkFileC | SkShmC, starts, room);
        if (*count >= 0)
            return starts;
        VG_(free)(starts);
    }
}

static void report_range(Addr start, Addr end, Sending sending)
{
    Int count;
    Addr *starts = segment_starts(&count);
    for (Int i = 0; i < count && starts[i] < end; i++) {
        if (i + 1 < count && starts[i + 1] <= start)
            continue;
        /* A copy, because allocating memory moves Valgrind's table of segments. */
        NSegment segment = *VG_(am_find_nsegment)(starts[i]);
        Addr to = VG_MIN(end, segment.end + 1);
        start = VG_MAX(start, segment.start);
        if (start < to && segment.hasT && sending == SEND_USED)
            counts_report();
        if (segment.hasX && segment.kind == SkFileC && sending == SEND_CODE)
            announce_code(&segment);
        while (start < to)
            start = report_piece(&segment, start, end, sending);
    }
    VG_(free)(starts);
}

void memory_release(Addr start, SizeT size)
{
    report_range(start, VG_PGROUNDUP(start + size), SEND_USED);
}

void memory_report(void)
{
    report_range(0, ~0UL, SEND_ALL);
}

void memory_reset(void)
{
    report_range(0, ~0UL, SEND_CODE);
}
