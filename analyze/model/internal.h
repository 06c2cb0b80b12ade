/* What the files of a profile share. Private to this folder. */
#pragma once

#include "analyze/model/profile.h"
#include "format/object/lines.h"

typedef struct {
    const char *name; /* without its folder, and interned */
    Object *object;
    bool sought;
} ObjectState;

struct ProfileCache {
    GStringChunk *strings;
    ObjectState *objects;
    GArray *code, *spans;                  /* the archived rows, by object and address */
    GArray *selection;                     /* of SampleRow, if there is a filter */
    bool *selected_runs, *refused_threads; /* likewise */
    double *weights, *hits;                /* of the selection, by event */
};

/* Reads the files and merges them, in their order. */
Experiment *experiments_read(const char *const *paths, GError **error);

/* Fills in the cache's code and spans. */
void profile_index_archive(Profile *profile);

/* What an object's file adds to a frame. */
typedef struct {
    const char *symbol;        /* NULL unless it is better than the stored one */
    const SourcePlace *places; /* outermost first */
    size_t depth;
} Location;

typedef struct {
    Location *of_frame;
    GPtrArray *storage;
} Locations;

/* Opens only the objects that the profile's naming needs. */
void locations_init(Locations *locations, const Profile *profile);
void locations_clear(Locations *locations);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Locations, locations_clear)

/* Fills in the functions and sites. */
void profile_name_frames(Profile *profile, const Locations *locations);

/* Makes these the selected samples; NULL selects all. Takes over the array. */
void profile_set_selection(Profile *profile, GArray *samples);

/* The profile's one copy of this text, as valid UTF-8. */
const char *profile_intern(const Profile *profile, const char *text);
