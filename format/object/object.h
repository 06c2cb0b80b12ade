/* An ELF file, with the debug file that belongs to it.
 *
 * Addresses are those the file was linked at. Everything is loaded on first use, and whatever is
 * returned lives as long as the object. One thread at a time may use an object. */
#pragma once

#include "format/error.h"

#include <stdint.h>

typedef struct Object Object;

/* Takes over `fd`. `path` is the file's name and `root` the folder that its process saw as "/", or
 * NULL; both serve to find its debug file. Never uses the network. */
Object *object_new(int fd, const char *path, const char *root, GError **error);

/* The vDSO of the running kernel. */
Object *object_new_vdso(GError **error);

/* Finds the build that has `identity`: at `path`, by build id or, if the user has set it up,
 * through debuginfod. It may be a debug file alone. NULL if there is none: never another build. */
Object *object_find(const char *path, const char *identity);

void object_free(Object *object);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Object, object_free)

/* The build id in hex or, for a file without one, a digest of it. */
const char *object_identity(Object *object);

uint64_t object_entry(Object *object);

bool object_is_32_bit(Object *object);

/* When the file was last written, in nanoseconds since 1970. */
int64_t object_modified(Object *object);

/* Where the last writable segment begins, where its zero-filled part does, and where that ends. */
bool object_data_extent(Object *object, uint64_t *data, uint64_t *bss, uint64_t *end);

/* The address of the code at a file offset. `offset` may be the page-aligned start of a mapping. */
bool object_code_address(Object *object, uint64_t offset, uint64_t *address);

/* The file offset of an address. */
bool object_file_offset(Object *object, uint64_t address, uint64_t *offset);

/* The file's bytes at an address, and in `size` how many follow. NULL if it has none there. */
const uint8_t *object_bytes(Object *object, uint64_t address, size_t *size);
