#include "format/object/go_table.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* The offsets count from the start of the table. */
typedef struct {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names, units, files, values, functions;
} Header;

/* One more entry follows the last function's, and marks its end. */
typedef struct {
    uint32_t start;  /* from `text_start` */
    uint32_t record; /* from `functions` */
} Entry;

typedef struct {
    uint32_t start;
    uint32_t name; /* from `names` */
} Record;

static bool read_at(Bytes table, uint64_t offset, void *value, size_t size)
{
    if (offset > table.size || size > table.size - offset)
        return false;
    memcpy(value, table.data + offset, size);
    return true;
}

void go_table_read(ElfFile *file, GoVisitor *visit, void *data)
{
    Bytes table = elf_file_contents(file, ".gopclntab");
    if (!table.size)
        table = elf_file_contents(file, ".data.rel.ro.gopclntab");
    Header header;
    if (!read_at(table, 0, &header, sizeof header) || header.pointer_size != sizeof(uint64_t) ||
        (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20))
        return;
    /* It can be left for the loader to fill in. Go's code comes first unless C is linked in. */
    GElf_Shdr text;
    if (!header.text_start) {
        if (elf_file_section(file, ".eh_frame", NULL) || !elf_file_section(file, ".text", &text))
            return;
        header.text_start = text.sh_addr;
    }

    Entry pair[2];
    Record record;
    for (uint64_t i = 0; i < header.function_count &&
                         read_at(table, header.functions + i * sizeof(Entry), pair, sizeof pair) &&
                         read_at(table, header.functions + pair[0].record, &record, sizeof record);
         i++) {
        uint64_t offset = header.names + record.name;
        if (offset >= table.size || pair[1].start <= pair[0].start)
            continue;
        const char *name = (const char *)table.data + offset;
        visit(header.text_start + pair[0].start, pair[1].start - pair[0].start, name,
              strnlen(name, MIN(table.size - offset, 4096)), data);
    }
}
