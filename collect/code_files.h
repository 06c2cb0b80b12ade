/* The files whose code a running task has mapped. */
#pragma once

#include "format/error.h"

#include <stdint.h>
#include <sys/types.h>

typedef enum {
    CODE_PROGRAM,
    CODE_LIBRARY,
    CODE_LOADER,
} CodeKind;

typedef struct {
    CodeKind kind;
    uint64_t start, offset, inode;
    char *path; /* as the task spells it */
} CodeFile;

/* An array of CodeFile, in the order in which the loader looks for a symbol. */
GArray *code_files(pid_t tid, GError **error);

/* A new path by which rec can open that very file; NULL if it has been replaced. */
char *code_file_find(const CodeFile *file, pid_t tid);
