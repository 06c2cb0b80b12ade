#include "collect/exact/valgrind/tool.h"

/* In Valgrind's core, but not in the headers that it installs. */
void VG_(discard_translations)(Addr start, ULong size, const HChar *who);

enum {
    PAGE = 1 << PAGE_BITS,
    ADDRESS_BITS = 48,
    CHUNK_BITS = 30,
    CHUNK_SLOTS = 1 << (CHUNK_BITS - PAGE_BITS),
    CHUNKS = 1 << (ADDRESS_BITS - CHUNK_BITS),
};

PageTable pages;

static struct {
    UInt splits;
    ULong *chunks[CHUNKS]; /* of the slots from LOW_END up, each made when it is first used */
} beyond;

static UWord page_of(Addr address)
{
    return (address >> PAGE_BITS) % PAGE_SLOTS;
}

static ULong **chunk_of(Addr address)
{
    return &beyond.chunks[(address >> CHUNK_BITS) % CHUNKS];
}

static ULong *slot_of(Addr address)
{
    address %= 1UL << ADDRESS_BITS; /* aarch64 ignores a pointer's top byte */
    if (address < LOW_END)
        return &pages.references[page_of(address + pages.bias[page_of(address)])];
    ULong **chunk = chunk_of(address);
    if (!*chunk)
        *chunk = counters_new(CHUNK_SLOTS);
    return &(*chunk)[page_of(address) % CHUNK_SLOTS];
}

void pages_refer(Addr address, ULong count)
{
    *slot_of(address) += count;
}

ULong pages_take(Addr start, Addr end)
{
    ULong sum = 0;
    for (Addr address = start, step; address < end; address = VG_ROUNDDN(address, step) + step) {
        ULong *slot = address < LOW_END || *chunk_of(address) ? slot_of(address) : NULL;
        step = slot ? PAGE : 1UL << CHUNK_BITS;
        if (slot && *slot) {
            sum += *slot;
            *slot = 0;
        }
    }
    return sum;
}

/* The two slots are borrowed from the table's own pages, to which no program refers. */
void pages_split(Addr address)
{
    UWord pair = beyond.splits++ % (sizeof pages / PAGE / 2 - 1);
    if (address < LOW_END)
        pages.bias[page_of(address)] = VG_ROUNDUP(&pages, PAGE) + (2 * pair + 1) * PAGE - address;
}

void pages_join(Addr address)
{
    if (address < LOW_END)
        pages.bias[page_of(address)] = 0;
}

void pages_extend(Addr end)
{
    if (end <= LOW_END || pages.any_high)
        return;
    pages.any_high = True;
    VG_(discard_translations)(PAGE, ~0ULL - PAGE, "pages_extend");
}
