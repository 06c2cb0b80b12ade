/* A libdw handle on some of a file's debug sections. Private to this folder.
 *
 * Given the file itself, libdw would decompress every debug section, although most of them describe
 * variables, and would open any file that .gnu_debugaltlink names without checking its build. */
#pragma once

#include "format/object/elf_file.h"

#include <elfutils/libdw.h>

typedef struct DwarfView DwarfView;

/* `sections` ends with NULL. The view must not outlive `file`. NULL if libdw finds nothing. */
DwarfView *dwarf_view_new(ElfFile *file, const char *const *sections);
void dwarf_view_free(DwarfView *view);

Dwarf *dwarf_view_handle(DwarfView *view);

/* These take one of the names that the view was made with. `bytes` must outlive the view. */
Bytes dwarf_view_section(DwarfView *view, const char *name);
void dwarf_view_set_section(DwarfView *view, const char *name, Bytes bytes);
