/* The text of source files: from the experiment's archive, by way of --path-map, or from where the
 * debug information says that they are. What it returns lives as long as it does. */
#pragma once

#include "analyze/report.h"

#define PATH_MAP_OPTION                                                             \
    {                                                                               \
        "path-map", "OLD=NEW|DIR", "Look for sources under NEW, or anywhere in DIR" \
    }

typedef struct Sources Sources;

typedef struct {
    const char *path;
    GBytes *contents; /* NULL if it was not found */
    bool newer;       /* than its binary, so its lines may have moved */
    bool refused;     /* it is there, but source_guard.h does not allow it */
    GPtrArray *lines; /* private */
} SourceFile;

Sources *sources_new(const Request *request, const Profile *profile, GError **error);
void sources_free(Sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* The file that `object` was compiled from under this path. Never NULL. */
SourceFile *sources_find(Sources *sources, const char *path, Id object);

/* Notes each file asked for so far that is newer than its binary, and those that are missing. */
void sources_add_notes(const Sources *sources, Table *table);

/* A line without its ending, as valid UTF-8 with tabs expanded; NULL if there is no such line. */
const char *source_line(SourceFile *source, uint32_t number);
