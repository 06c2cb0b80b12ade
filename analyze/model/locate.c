/* Asks the objects' files about the frames: each object once, and several objects at a time. */
#include "analyze/model/binary.h"
#include "analyze/model/internal.h"

enum {
    NAMED_IN_REMARK = 3,
};

typedef struct {
    const Profile *profile;
    Location *of_frame; /* a job writes only to its own frames */
    Id object;
    GArray *frames;
    bool nameless;     /* some frame has no stored name */
    bool gone;         /* neither archived nor to be found */
    GArray *addresses; /* ascending and distinct */
    struct Chain {
        size_t first, depth;
    } * chains;     /* of `places`, for each address */
    GArray *places; /* of SourcePlace */
} Job;

static void job_free(void *data)
{
    Job *job = data;
    if (!job)
        return;
    g_array_unref(job->frames);
    g_array_unref(job->addresses);
    g_array_unref(job->places);
    g_free(job->chains);
    g_free(job);
}

static Job *job_new(const Profile *profile, Location *of_frame, Id object)
{
    Job *job = g_new(Job, 1);
    *job = (Job){
        .profile = profile,
        .of_frame = of_frame,
        .object = object,
        .frames = g_array_new(FALSE, FALSE, sizeof(Id)),
        .addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .places = g_array_new(FALSE, FALSE, sizeof(SourcePlace)),
    };
    return job;
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void job_gather_addresses(Job *job)
{
    for (guint i = 0; i < job->frames->len; i++) {
        const FrameRow *frame = &job->profile->frames[g_array_index(job->frames, Id, i)];
        uint64_t both[] = {frame_row_site(frame), frame->other};
        g_array_append_vals(job->addresses, both, frame->kind == FRAME_BETWEEN ? 2 : 1);
    }
    g_array_sort(job->addresses, compare_addresses);
    uint64_t *addresses = (uint64_t *)job->addresses->data;
    guint distinct = 1;
    for (guint i = 1; i < job->addresses->len; i++)
        if (addresses[i] != addresses[distinct - 1])
            addresses[distinct++] = addresses[i];
    g_array_set_size(job->addresses, distinct);
}

static void job_keep_chain(size_t index, const SourcePlace *places, size_t depth, void *data)
{
    Job *job = data;
    job->chains[index] = (struct Chain){job->places->len, depth};
    g_array_append_vals(job->places, places, (guint)depth);
}

static struct Chain job_chain_at(const Job *job, uint64_t address)
{
    guint index = 0;
    g_array_binary_search(job->addresses, &address, compare_addresses, &index);
    return job->chains[index];
}

/* What two chains agree on: the calls that both are inside, and the last line only if it is both's.
 */
static struct Chain job_share_chains(Job *job, struct Chain a, struct Chain b)
{
    struct Chain shared = {job->places->len, 0};
    for (bool same_line = true; same_line && shared.depth < MIN(a.depth, b.depth); shared.depth++) {
        SourcePlace mine = g_array_index(job->places, SourcePlace, a.first + shared.depth);
        SourcePlace theirs = g_array_index(job->places, SourcePlace, b.first + shared.depth);
        if (g_strcmp0(mine.function, theirs.function) != 0)
            break;
        same_line = mine.line == theirs.line && g_strcmp0(mine.file, theirs.file) == 0;
        mine.line = same_line ? mine.line : 0;
        g_array_append_val(job->places, mine);
    }
    return shared;
}

static void job_locate(Job *job, Binary *binary)
{
    job_gather_addresses(job);
    job->chains = g_new0(struct Chain, job->addresses->len);
    binary_locate(binary, (const uint64_t *)job->addresses->data, job->addresses->len,
                  job->profile->naming.lines, job_keep_chain, job);

    g_autofree struct Chain *chains = g_new(struct Chain, job->frames->len);
    for (guint i = 0; i < job->frames->len; i++) {
        const FrameRow *frame = &job->profile->frames[g_array_index(job->frames, Id, i)];
        chains[i] = job_chain_at(job, frame_row_site(frame));
        if (frame->kind == FRAME_BETWEEN)
            chains[i] = job_share_chains(job, chains[i], job_chain_at(job, frame->other));
    }
    /* Only now have the places stopped moving. */
    for (guint i = 0; i < job->frames->len; i++) {
        Location *location = &job->of_frame[g_array_index(job->frames, Id, i)];
        location->depth = chains[i].depth;
        if (location->depth)
            location->places = &g_array_index(job->places, SourcePlace, chains[i].first);
    }
}

static void job_find_names(Job *job, Binary *binary)
{
    for (guint i = 0; i < job->frames->len; i++) {
        Id id = g_array_index(job->frames, Id, i);
        const FrameRow *frame = &job->profile->frames[id];
        Symbol symbol;
        if (!*job->profile->symbols[frame->symbol].name &&
            binary_symbol_at(binary, frame_row_site(frame), &symbol) && *symbol.name)
            job->of_frame[id].symbol = symbol.name;
    }
}

static bool wants_source(const Profile *profile)
{
    return profile->naming.inlines || profile->naming.lines;
}

static bool job_wants_names(const Job *job)
{
    return job->nameless && job->profile->objects[job->object].stripped;
}

static void job_run(void *data, G_GNUC_UNUSED void *shared)
{
    Job *job = data;
    g_info("reading %s", profile_object_name(job->profile, job->object));
    g_autoptr(Binary) binary = binary_new(job->profile, job->object);
    job->gone = !binary_exists(binary);
    if (!job->gone && job_wants_names(job))
        job_find_names(job, binary);
    if (!job->gone && wants_source(job->profile))
        job_locate(job, binary);
}

static void remark_on_missing(const Profile *profile, const GPtrArray *jobs)
{
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned count = 0;
    for (Id id = 1; id <= profile->object_count; id++) {
        const ObjectRow *row = &profile->objects[id];
        /* Nobody expects a file that lived in memory to be still there. */
        bool lasting = row->kind == OBJECT_ELF &&
                       !g_str_has_prefix(profile_object_name(profile, id), "memfd:");
        const Job *job = jobs->pdata[id];
        if (job && job->gone && lasting && *row->identity && count++ < NAMED_IN_REMARK)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   profile_object_name(profile, id));
    }
    if (count > NAMED_IN_REMARK)
        g_string_append_printf(names, " and %u more", count - NAMED_IN_REMARK);
    if (count)
        g_message("%s: gone or rebuilt, so functions have their recorded names, without lines or "
                  "inlined calls",
                  names->str);
}

void locations_init(Locations *locations, const Profile *profile)
{
    locations->of_frame = g_new0(Location, profile->frame_count + 1);
    GPtrArray *jobs = locations->storage = g_ptr_array_new_with_free_func(job_free);
    g_ptr_array_set_size(jobs, (gint)profile->object_count + 1);
    for (Id id = 1; id <= profile->frame_count; id++) {
        const FrameRow *frame = &profile->frames[id];
        if (!frame->object || frame->kind > FRAME_BETWEEN)
            continue;
        if (!jobs->pdata[frame->object])
            jobs->pdata[frame->object] = job_new(profile, locations->of_frame, frame->object);
        Job *job = jobs->pdata[frame->object];
        g_array_append_val(job->frames, id);
        job->nameless |= !*profile->symbols[frame->symbol].name;
    }

    GThreadPool *pool = g_thread_pool_new(job_run, NULL, (gint)g_get_num_processors(), FALSE, NULL);
    for (Id id = 1; id <= profile->object_count; id++)
        if (jobs->pdata[id] && (wants_source(profile) || job_wants_names(jobs->pdata[id])))
            g_thread_pool_push(pool, jobs->pdata[id], NULL);
    g_thread_pool_free(pool, FALSE, TRUE);
    if (wants_source(profile))
        remark_on_missing(profile, jobs);
}

void locations_clear(Locations *locations)
{
    g_free(locations->of_frame);
    g_ptr_array_unref(locations->storage);
}
