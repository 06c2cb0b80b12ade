/* The files whose code a running task has mapped. */
#pragma once

#include "format/error.h"
#include "format/object/object.h"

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

/* Opens that very file for reading. Returns -1 if it cannot, with ESTALE if the file is gone. */
int code_file_open(const CodeFile *file, pid_t tid);

/* What loading has added to the addresses of `object`, which is that file's. */
uint64_t code_file_bias(const CodeFile *file, Object *object);
