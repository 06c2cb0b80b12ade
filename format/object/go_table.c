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
    uint32_t arguments, defer_return;
    uint32_t frame_sizes; /* from `values`; 0 if there are none */
} Record;

typedef struct {
    Bytes bytes;
    Header header; /* zeros if there is no table */
} GoTable;

static bool read_at(const GoTable *table, uint64_t offset, void *value, size_t size)
{
    if (offset > table->bytes.size || size > table->bytes.size - offset)
        return false;
    memcpy(value, table->bytes.data + offset, size);
    return true;
}

static bool read_header(GoTable *table, const ElfFile *file)
{
    Header *header = &table->header;
    if (!read_at(table, 0, header, sizeof *header) || header->pointer_size != sizeof(uint64_t) ||
        (header->magic != MAGIC_1_18 && header->magic != MAGIC_1_20))
        return false;
    /* The start may be left for the loader to fill in. Go's code comes first unless C is there. */
    GElf_Shdr text;
    if (!header->text_start && !elf_file_section(file, ".eh_frame", NULL) &&
        elf_file_section(file, ".text", &text))
        header->text_start = text.sh_addr;
    return header->text_start;
}

static const GoTable *go_table(Object *object)
{
    if (!object->go_table.state) {
        GoTable *table = g_new0(GoTable, 1);
        table->bytes = elf_file_contents(object->file, ".gopclntab");
        if (!table->bytes.size)
            table->bytes = elf_file_contents(object->file, ".data.rel.ro.gopclntab");
        if (!read_header(table, object->file))
            table->header = (Header){0};
        object->go_table = (ObjectSlot){table, g_free};
    }
    return object->go_table.state;
}

/* Fills in the bounds of `function`. */
static bool find_record(Object *object, uint64_t address, Record *record, Symbol *function)
{
    const GoTable *table = go_table(object);
    const Header *header = &table->header;
    uint64_t offset = address - header->text_start;
    for (uint64_t low = 0, high = header->function_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        Entry pair[2];
        if (!read_at(table, header->functions + middle * sizeof(Entry), pair, sizeof pair))
            return false;
        if (offset < pair[0].start) {
            high = middle;
        } else if (offset >= pair[1].start) {
            low = middle + 1;
        } else {
            *function = (Symbol){.address = header->text_start + pair[0].start,
                                 .size = pair[1].start - pair[0].start};
            return !elf_file_was_rewritten(object->file) &&
                   read_at(table, header->functions + pair[0].record, record, sizeof *record);
        }
    }
    return false;
}

bool object_go_function_at(Object *object, uint64_t address, Symbol *function)
{
    const GoTable *table = go_table(object);
    Record record;
    if (!find_record(object, address, &record, function))
        return false;
    uint64_t offset = MIN(table->header.names + record.name, table->bytes.size);
    const char *text = (const char *)table->bytes.data + offset;
    g_autofree char *name = g_strndup(text, strnlen(text, table->bytes.size - offset));
    function->name = g_string_chunk_insert_const(object->strings, name);
    return true;
}

static uint32_t read_varint(const GoTable *table, uint64_t *offset)
{
    uint32_t value = 0;
    uint8_t byte = 0x80;
    for (int shift = 0; shift < 32 && byte & 0x80 && read_at(table, (*offset)++, &byte, 1);
         shift += 7)
        value |= (uint32_t)(byte & 0x7f) << shift;
    return value;
}

bool object_go_frame_size(Object *object, uint64_t address, int32_t *size)
{
    const GoTable *table = go_table(object);
    Record record;
    Symbol function;
    if (!find_record(object, address, &record, &function) || !record.frame_sizes)
        return false;
    /* Pairs of a change in value, with its sign in the low bit, and the instructions it lasts. */
    uint64_t offset = table->header.values + record.frame_sizes;
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function.address; end <= address;) {
        uint32_t change = read_varint(table, &offset);
        if (change == 0)
            return false;
        value += (change >> 1) ^ -(change & 1);
        end += (uint64_t)read_varint(table, &offset) * table->header.instruction_size;
    }
    *size = (int32_t)value;
    return value < INT32_MAX / 2;
}
