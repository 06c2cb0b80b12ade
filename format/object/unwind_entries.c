/* The bounds of unwind entries, which libdw does not tell. They outline stripped functions. */
#include "format/object/dwarf_view.h"
#include "format/object/internal.h"
#include "format/object/spans.h"

#include <dwarf.h>

typedef struct {
    Elf_Data data;
    uint64_t address; /* of the section */
    bool is_eh_frame;
    const unsigned char *ident;
} FrameSection;

static size_t encoded_size(const FrameSection *section, uint8_t encoding)
{
    switch (encoding & 7) {
    case DW_EH_PE_absptr:
        return section->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

static uint64_t read_encoded(const uint8_t *at, size_t size, uint8_t encoding)
{
    uint64_t value = 0;
    memcpy(&value, at, size);
    return size == 4 && encoding & DW_EH_PE_signed ? (uint64_t)(int32_t)value : value;
}

/* How the entries that share the CIE at `offset` encode their bounds. */
static uint8_t entry_encoding(FrameSection *section, Dwarf_Off offset)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (dwarf_next_cfi(section->ident, &section->data, section->is_eh_frame, offset, &next,
                       &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry))
        return DW_EH_PE_omit;
    const uint8_t *data = entry.cie.augmentation_data;
    size_t at = 0;
    for (const char *letter = entry.cie.augmentation;
         *letter && at < entry.cie.augmentation_data_size; letter++) {
        if (*letter == 'R')
            return data[at];
        if (*letter == 'P')
            at += 1 + encoded_size(section, data[at]);
        else if (*letter == 'L')
            at++;
    }
    return DW_EH_PE_absptr;
}

static void add_entry(GArray *spans, const FrameSection *section, const Dwarf_FDE *entry,
                      uint8_t encoding)
{
    size_t size = encoded_size(section, encoding);
    if (size == 0 || entry->end < entry->start + 2 * size)
        return;
    uint64_t start = read_encoded(entry->start, size, encoding);
    uint64_t length = read_encoded(entry->start + size, size, encoding);
    /* A linker leaves zero in the entries of code that it has discarded. */
    if (start == 0 || length == 0)
        return;
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        start += section->address + (entry->start - (const uint8_t *)section->data.d_buf);
    spans_add(spans, start, length, 0);
}

static void add_section(GArray *spans, Object *object, Bytes bytes, uint64_t address, bool is_eh)
{
    FrameSection section = {
        .data = {.d_buf = (void *)bytes.data, .d_size = bytes.size},
        .address = address,
        .is_eh_frame = is_eh,
        .ident = object->file->header.e_ident,
    };
    Dwarf_Off cie = DW_CIE_ID_64;
    uint8_t encoding = DW_EH_PE_omit;
    for (Dwarf_Off offset = 0, next = 0; offset < bytes.size; offset = next) {
        Dwarf_CFI_Entry entry;
        int result = dwarf_next_cfi(section.ident, &section.data, is_eh, offset, &next, &entry);
        if (result > 0 || next <= offset)
            break;
        if (result < 0 || dwarf_cfi_cie_p(&entry))
            continue;
        if (entry.fde.CIE_pointer != cie) {
            cie = entry.fde.CIE_pointer;
            encoding = entry_encoding(&section, cie);
        }
        add_entry(spans, &section, &entry.fde, encoding);
    }
}

static Bytes find_eh_frame(Object *object, uint64_t *address)
{
    GElf_Shdr section;
    if (elf_file_section(object->file, ".eh_frame", &section)) {
        *address = section.sh_addr;
        return elf_file_range(object->file, section.sh_offset, section.sh_size);
    }
    /* Without section headers, only the index that the loader sees points to it. */
    enum {
        POINTER_AT = 4,
        POINTER_SIZE = 4,
        ENCODING = DW_EH_PE_pcrel | DW_EH_PE_sdata4
    };
    GElf_Phdr segment;
    Bytes bytes = {0};
    if (!elf_file_segment(object->file, PT_GNU_EH_FRAME, &segment))
        return bytes;
    Bytes index = elf_file_range(object->file, segment.p_offset, POINTER_AT + POINTER_SIZE);
    if (!index.size || index.data[1] != ENCODING)
        return bytes;
    *address = segment.p_vaddr + POINTER_AT +
               read_encoded(index.data + POINTER_AT, POINTER_SIZE, ENCODING);
    bytes.data = object_bytes(object, *address, &bytes.size);
    return bytes;
}

static const GArray *unwind_entries(Object *object)
{
    if (object->unwind_entries.state)
        return object->unwind_entries.state;
    GArray *spans = spans_new();
    uint64_t address = 0;
    Bytes eh_frame = find_eh_frame(object, &address);
    add_section(spans, object, eh_frame, address, true);
    if (object_frame_dwarf(object))
        add_section(spans, object, dwarf_view_section(object->frame_dwarf.state, ".debug_frame"), 0,
                    false);
    if (elf_file_was_rewritten(object->file))
        g_array_set_size(spans, 0);
    spans_sort(spans);
    object->unwind_entries = (ObjectSlot){spans, (GDestroyNotify)g_array_unref};
    return spans;
}

bool object_unwind_entry_at(Object *object, uint64_t address, uint64_t *start, uint64_t *size)
{
    const Span *entry = spans_find(unwind_entries(object), address);
    if (entry) {
        *start = entry->start;
        *size = entry->size;
    }
    return entry;
}

void object_unwind_gap_at(Object *object, uint64_t address, uint64_t *start, uint64_t *end)
{
    const GArray *spans = unwind_entries(object);
    size_t count = spans_upto(spans, address);
    *start = count ? span_end(spans_at(spans, count - 1)) : 0;
    *end = count < spans->len ? spans_at(spans, count)->start : UINT64_MAX;
}
