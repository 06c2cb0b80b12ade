/* Where the files that belong to a build are sought. Private to this folder.
 *
 * Each function returns a new file that has been checked to be of that build, or NULL. */
#pragma once

#include "format/object/elf_file.h"

#define DEBUG_FOLDER "/usr/lib/debug"

typedef struct {
    const char *path; /* of the object, as its process saw it */
    const char *root; /* that process's "/", or NULL */
    bool may_download;
} DebugSearch;

ElfFile *debug_file_find(const DebugSearch *search, ElfFile *program);

/* For a program that is no longer at its path: a copy of it, or else its debug file. */
ElfFile *debug_file_find_build(const DebugSearch *search, const char *build_id);

/* The file into which dwz moved what `debug_file` has in common with others. */
ElfFile *debug_file_find_shared(const DebugSearch *search, ElfFile *debug_file);

/* The small symbol table that some distributions pack into a stripped program (MiniDebugInfo). */
ElfFile *debug_file_unpack_mini(ElfFile *program);
