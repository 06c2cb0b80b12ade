/* Finds the file behind a mapping, while it can still be found.
 *
 * The file may be deleted, replaced, a memfd, or inside a chroot or a mount namespace, and its
 * process may be gone. A file is taken only if it is the one that was mapped. */
#pragma once

#include "collect/unwind/space.h"

#include <sys/types.h>

/* A mapping of code, as the kernel describes it. */
typedef struct {
    pid_t pid, parent;
    uint64_t start, end, offset;
    const char *path;
    const char *build_id; /* in hex; if it is empty, `inode` tells the file */
    uint64_t inode;
} MappedCode;

typedef struct Loader Loader;

Loader *loader_new(Catalog *catalog);
void loader_free(Loader *loader);

/* Whether there is no file to find, as for a JIT compiler's code. */
bool mapped_code_is_anonymous(const MappedCode *code);

/* The module is OBJECT_UNREADABLE if the file cannot be had, and NULL if it is a memfd that is not
 * ELF, which is how some JIT compilers hold their code. */
Mapping loader_load(Loader *loader, const MappedCode *code);

typedef void MappedCodeVisitor(const MappedCode *code, void *data);

/* Visits the code that a process has mapped now. */
void mapped_code_foreach(pid_t pid, MappedCodeVisitor *visit, void *data);
