/* Gets rec's threads onto a CPU in time when the target keeps every CPU busy. */
#pragma once

typedef enum {
    PRIORITY_PROMPT, /* for a thread that may have much to do */
    PRIORITY_URGENT, /* for one whose work is bounded by what the kernel writes */
} Priority;

/* Asks for as much as this user may have, for the calling thread. Children do not inherit it. */
void priority_raise(Priority priority);
