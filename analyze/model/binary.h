/* What is known of an object's code: what the experiment's archive holds, and for the rest, what
 * the object's file does. The file is opened only if it is needed.
 *
 * Whatever a binary returns lives as long as the profile. One thread at a time may use it. */
#pragma once

#include "analyze/model/profile.h"
#include "format/object/lines.h"
#include "format/object/symbols.h"

typedef struct Binary Binary;

Binary *binary_new(const Profile *profile, Id object);
void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

/* False if the object was not archived and its file is gone. rec --exact may have kept its code. */
bool binary_exists(Binary *binary);

/* The function or variable that holds an address. */
bool binary_symbol_at(Binary *binary, uint64_t address, Symbol *symbol);

/* These are as object_bytes and object_locate. */
const uint8_t *binary_bytes(Binary *binary, uint64_t address, size_t *size);
void binary_locate(Binary *binary, const uint64_t *addresses, size_t count, bool want_lines,
                   SourceVisitor *visit, void *data);
