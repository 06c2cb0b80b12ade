/* The experiment's place in the file system: its name, and the file that was there before.
 *
 * The new file is always made afresh, so a link or another user's file is never written through.
 * It stays locked against other recorders until it is freed. */
#pragma once

#include "collect/options.h"

typedef struct {
    char *path;
    char *kept; /* where the earlier file went, or NULL */
    int fd;
} Destination;

/* The file holds `seed` from the moment that it has its name. */
Destination *destination_new(const Options *options, GBytes *seed, GError **error);

/* Nothing was recorded: removes the new file and puts the earlier one back. */
void destination_abandon(Destination *destination);

/* Removes the earlier file. */
void destination_drop_earlier(Destination *destination);

void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

/* This process's MPI rank, or -1. */
int destination_rank(void);
