/* Finds what a misspelt name was meant to be, for "did you mean" in an error. */
#pragma once

#include <glib.h>

typedef struct {
    const char *wanted;
    guint distance;   /* of `names` from `wanted` */
    GPtrArray *names; /* the first few at the least distance so far */
} Nearest;

/* `wanted` must outlive `nearest`. */
void nearest_init(Nearest *nearest, const char *wanted);
void nearest_clear(Nearest *nearest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Nearest, nearest_clear)

/* Keeps a copy of `name` if it is a few keystrokes away, ignoring case, or contains `wanted`. */
void nearest_offer(Nearest *nearest, const char *name);

/* A new string to end a message with: "; did you mean a, b or c?", or "" if nothing was near. */
char *nearest_hint(const Nearest *nearest);
