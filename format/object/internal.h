/* What the files of this folder share about an Object. Nothing outside includes it. */
#pragma once

#include "format/object/elf_file.h"
#include "format/object/object.h"

#include <elfutils/libdw.h>

/* State that one file builds on first use. The object destroys it before it closes its files. */
typedef struct {
    void *state;
    GDestroyNotify destroy;
} ObjectSlot;

struct Object {
    ElfFile *file;
    char *path, *root, *identity;
    bool may_download;
    bool sought_debug_file;
    ElfFile *debug_file;
    GArray *segments; /* GElf_Phdr, the loadable ones */
    GStringChunk *strings;
    ObjectSlot cfi, frame_dwarf, unwind_entries, symbols, plt, go_table, debug_info;
};

Elf *object_elf(Object *object);

/* The separate debug file, or NULL. */
ElfFile *object_debug_file(Object *object);

/* The file itself if it has this section, else its debug file if that has, else NULL. */
ElfFile *object_file_with(Object *object, const char *section);

/* A handle that holds only .debug_frame, or NULL if there is no such section. */
Dwarf *object_frame_dwarf(Object *object);

/* The bounds of the unwind entry, in .eh_frame or .debug_frame, that covers an address. */
bool object_unwind_entry_at(Object *object, uint64_t address, uint64_t *start, uint64_t *size);

/* The widest range around an address in which no unwind entry lies. */
void object_unwind_gap_at(Object *object, uint64_t address, uint64_t *start, uint64_t *end);
