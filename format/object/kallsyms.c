#include "format/object/kallsyms.h"

#include "format/object/kernel_lookup.h"
#include "format/object/spans.h"

#include <stdio.h>

enum {
    /* The file gives no sizes. An address this far past a symbol is in code that it omits. */
    MAX_FUNCTION_SIZE = 128 << 10,
    /* If this many lines have only zeros, the kernel is hiding its addresses. Up to about a
     * thousand per-CPU variables may come first, but only the first few of them are at zero. */
    MAX_HIDDEN = 64,
};

#define NOT_CODE UINT32_MAX

struct Kallsyms {
    char *path;
    KernelLookup *lookup; /* replaces the file */
    FILE *file;
    bool opened;
    bool finished;
    bool in_order; /* modules and BPF programs follow the kernel's own symbols, unsorted */
    size_t hidden;
    GArray *spans; /* an item is an index into `names`, or NOT_CODE */
    GPtrArray *names;
    GStringChunk *strings;
};

Kallsyms *kallsyms_new(const char *path)
{
    Kallsyms *kallsyms = g_new0(Kallsyms, 1);
    kallsyms->path = g_strdup(path);
    kallsyms->in_order = true;
    kallsyms->spans = spans_new();
    kallsyms->names = g_ptr_array_new();
    kallsyms->strings = g_string_chunk_new(1 << 16);
    return kallsyms;
}

void kallsyms_free(Kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    g_clear_pointer(&kallsyms->lookup, kernel_lookup_free);
    g_clear_pointer(&kallsyms->file, fclose);
    g_array_unref(kallsyms->spans);
    g_ptr_array_unref(kallsyms->names);
    g_string_chunk_free(kallsyms->strings);
    g_free(kallsyms->path);
    g_free(kallsyms);
}

static uint64_t last_address(const Kallsyms *kallsyms)
{
    return kallsyms->spans->len ? spans_at(kallsyms->spans, kallsyms->spans->len - 1)->start : 0;
}

/* "ADDRESS TYPE NAME", and a tab before the module's name if it is in one. */
static void add_line(Kallsyms *kallsyms, char *line)
{
    char *rest;
    uint64_t address = g_ascii_strtoull(line, &rest, 16);
    kallsyms->hidden += address == 0;
    if (address == 0 || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return;
    char *name = rest + 3;
    size_t length = strcspn(name, "\t\n");
    /* These name the padding before each function. */
    if (g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_"))
        return;
    if (name[length] == '\t' || address < last_address(kallsyms))
        kallsyms->in_order = false;
    bool code = strchr("tTwW", rest[1]) && !g_str_equal(name, "_etext\n");
    spans_add(kallsyms->spans, address, MAX_FUNCTION_SIZE, code ? kallsyms->names->len : NOT_CODE);
    if (code)
        g_ptr_array_add(kallsyms->names,
                        g_string_chunk_insert_len(kallsyms->strings, name, (gssize)length));
}

static void read_past(Kallsyms *kallsyms, uint64_t address)
{
    char line[1024];
    /* On aarch64, modules lie below the kernel. */
    while (!kallsyms->finished && (!kallsyms->in_order || last_address(kallsyms) <= address ||
                                   spans_at(kallsyms->spans, 0)->start > address)) {
        if (kallsyms->file && kallsyms->hidden < MAX_HIDDEN &&
            fgets(line, sizeof line, kallsyms->file)) {
            add_line(kallsyms, line);
        } else {
            kallsyms->finished = true;
            spans_sort(kallsyms->spans);
        }
    }
}

static bool listed_function_at(Kallsyms *kallsyms, uint64_t address, Symbol *function)
{
    read_past(kallsyms, address);
    const GArray *spans = kallsyms->spans;
    const Span *span = spans_find(spans, address);
    if (!span || span->item == NOT_CODE)
        return false;
    size_t next = spans_upto(spans, address);
    uint64_t size = next < spans->len ? spans_at(spans, next)->start - span->start : span->size;
    *function = (Symbol){.address = span->start,
                         .size = MIN(size, span->size),
                         .name = kallsyms->names->pdata[span->item]};
    return true;
}

bool kallsyms_function_at(Kallsyms *kallsyms, uint64_t address, Symbol *function)
{
    if (!kallsyms->opened) {
        kallsyms->lookup = g_str_equal(kallsyms->path, KALLSYMS_PATH) ? kernel_lookup_new() : NULL;
        kallsyms->file = kallsyms->lookup ? NULL : fopen(kallsyms->path, "re");
        kallsyms->opened = true;
    }
    if (!kallsyms->lookup)
        return listed_function_at(kallsyms, address, function);
    if (!kernel_lookup_function_at(kallsyms->lookup, address, function))
        return false;
    function->name = g_string_chunk_insert_const(kallsyms->strings, function->name);
    return true;
}
