#include "collect/exact/valgrind/tool.h"

#include <elf.h>

enum {
    PAGE = 1 << PAGE_BITS,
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

PageTable memory_pages;

static struct {
    XArray *areas;
    UInt splits;
} memory;

#define FOR_EACH_AREA(area)                       \
    for (Word i_ = VG_(sizeXA)(memory.areas) - 1; \
         i_ >= 0 && ((area) = VG_(indexXA)(memory.areas, i_)) != NULL; i_--)

void memory_init(void)
{
    memory.areas = ARRAY_NEW(Area);
}

static UWord page_of(Addr address)
{
    return (address >> PAGE_BITS) % PAGE_SLOTS;
}

static ULong *slot_of(Addr address)
{
    return &memory_pages.references[page_of(address + memory_pages.bias[page_of(address)])];
}

void memory_refer(Addr address, ULong count)
{
    *slot_of(address) += count;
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

/* The two slots are borrowed from the table's own pages, to which no program refers. */
static void add_bss(Addr start, Addr end, const HChar *path)
{
    UInt pairs = sizeof memory_pages / PAGE / 2 - 1;
    Addr boundary =
        VG_ROUNDUP((Addr)&memory_pages, PAGE) + (2UL * (memory.splits++ % pairs) + 1) * PAGE;
    memory_pages.bias[page_of(start)] = boundary - start;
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

void memory_add_heap(Addr start, SizeT size, ThreadId tid)
{
    Area *area;
    FOR_EACH_AREA(area)
    {
        if (area->kind == WIRE_AREA_HEAP) {
            area->end = VG_MAX(area->end, VG_PGROUNDUP(start + size));
            return;
        }
    }
    Area heap = {VG_PGROUNDDN(start), VG_PGROUNDUP(start + size), WIRE_AREA_HEAP, NULL};
    VG_(addToXA)(memory.areas, &heap);
}

void memory_add_stack(ThreadId tid)
{
    Addr top = VG_(thread_get_stack_max)(tid);
    Area stack = {VG_PGROUNDDN(top - VG_(thread_get_stack_size)(tid) + PAGE / 2), VG_PGROUNDUP(top),
                  WIRE_AREA_STACK, NULL};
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
            memory_pages.bias[page_of(area->start)] = 0;
            VG_(free)(area->path);
        }
        VG_(removeIndexXA)(memory.areas, i);
    }
}

static ULong take_references(Addr start, Addr end)
{
    ULong sum = 0;
    for (Addr address = start; address < end; address = VG_ROUNDDN(address, PAGE) + PAGE) {
        ULong *slot = slot_of(address);
        if (*slot) {
            sum += *slot;
            *slot = 0;
        }
    }
    return sum;
}

static ULong resident_bytes(Addr start, Addr end)
{
    Int fd = VG_(fd_open)("/proc/self/pagemap", VKI_O_RDONLY, 0);
    ULong entries[PAGEMAP_BATCH], bytes = 0;
    Addr page = VG_PGROUNDDN(start);
    if (fd < 0)
        return ~0ULL;
    VG_(lseek)(fd, (Off64T)(page / VKI_PAGE_SIZE * sizeof *entries), VKI_SEEK_SET);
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
 * A .bss or a heap may go on into the next segment. */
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
    if (!inside || inside->kind == WIRE_AREA_STACK)
        end = VG_MIN(end, segment->end + 1);
    ULong references = take_references(start, end);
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
