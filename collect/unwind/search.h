/* Finds a frame's return address from the code, where the rules and registers are not enough.
 *
 * A blocked thread shows no frame pointer, and hand-written code may have no unwind entry. A word
 * of the stack is believed only if the function's code puts the return address there and a call
 * precedes it. In a frame of no fixed size, it must be the only one whose call names the function.
 */
#pragma once

#include "collect/unwind/cursor.h"
#include "collect/unwind/space.h"

typedef struct Search Search;

Search *search_new(void);
void search_free(Search *search);

/* Finds where the function that the cursor is in, which lies in `mapping`, has its return address.
 */
bool search_return_slot(Search *search, const Space *space, const Mapping *mapping,
                        const Cursor *cursor, uint64_t site, uint64_t *slot);
