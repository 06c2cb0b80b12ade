#include "analyze/model/tally.h"

/* The part of a tree that the samples touch, numbered from 1 with parents first. */
typedef struct {
    Id parent;
    Id item; /* a frame, or a node of a call tree */
} Node;

/* A node that has the key, under no other that has it. */
typedef struct {
    Id node, key;
} Entry;

struct Tally {
    const Profile *profile;
    const SampleRow *samples;
    size_t sample_count;
    Id key_count;

    Node *nodes;
    Id node_count;
    Id *of_sample; /* its node */
    Id *last_keys; /* by node */
    GArray *entries;
    bool *present; /* by key */
    double *scratch;
    GHashTable *sums; /* by metric */
};

/* A tree as its owner keeps it: a profile's stacks, or a call tree. */
typedef struct {
    const StackRow *stacks;
    const CallTree *calls;
    Id count;
    const Id *first_key; /* item I has keys[first_key[I]] and so on; if NULL, just keys[I] */
    const Id *keys;
} Source;

static Node source_node(const Source *source, Id id)
{
    if (source->calls)
        return (Node){source->calls->nodes[id].parent, id};
    return (Node){source->stacks[id].parent, source->stacks[id].frame};
}

static void tally_gather_nodes(Tally *tally, const Source *source)
{
    g_autofree Id *local = g_new0(Id, source->count + 1);
    tally->nodes = g_new(Node, source->count + 1);
    tally->of_sample = g_new(Id, tally->sample_count);
    for (size_t i = 0; i < tally->sample_count; i++) {
        Id leaf = tally->samples[i].stack;
        leaf = source->calls ? source->calls->of_stack[leaf] : leaf;

        Id fresh = 0, known = leaf;
        for (; known && !local[known]; known = source_node(source, known).parent)
            fresh++;
        Id first = tally->node_count + 1;
        tally->node_count += fresh;
        for (Id id = leaf, next = tally->node_count; id != known; next--) {
            Node node = source_node(source, id);
            tally->nodes[next] = (Node){next > first ? next - 1 : local[known], node.item};
            local[id] = next;
            id = node.parent;
        }
        tally->of_sample[i] = local[leaf];
    }
}

/* The nodes in the order of a depth-first walk, in which a subtree is `sizes[root]` in a row. */
static Id *tally_walk_order(const Tally *tally, Id *sizes)
{
    for (Id id = tally->node_count; id > 0; id--)
        sizes[tally->nodes[id].parent] += ++sizes[id];
    g_autofree Id *next_place = g_new0(Id, tally->node_count + 1);
    Id *order = g_new0(Id, tally->node_count + 1);
    for (Id id = 1; id <= tally->node_count; id++) {
        Id place = next_place[tally->nodes[id].parent];
        next_place[tally->nodes[id].parent] += sizes[id];
        next_place[id] = place + 1;
        order[place] = id;
    }
    return order;
}

static void tally_find_entries(Tally *tally, const Source *source)
{
    g_autofree Id *sizes = g_new0(Id, tally->node_count + 1);
    g_autofree Id *order = tally_walk_order(tally, sizes);
    g_autofree Id *covered_until = g_new0(Id, tally->key_count + 1);
    tally->last_keys = g_new0(Id, tally->node_count + 1);
    for (Id place = 0; place < tally->node_count; place++) {
        Id id = order[place], item = tally->nodes[id].item;
        Id first = source->first_key ? source->first_key[item] : item;
        Id end = source->first_key ? source->first_key[item + 1] : item + 1;
        tally->last_keys[id] = source->keys[end - 1];
        for (Id i = first; i < end; i++) {
            Entry entry = {id, source->keys[i]};
            if (!entry.key || place < covered_until[entry.key])
                continue;
            covered_until[entry.key] = place + sizes[id];
            tally->present[entry.key] = true;
            g_array_append_val(tally->entries, entry);
        }
    }
}

static void sums_free(void *data)
{
    Sums *sums = data;
    g_free(sums->exclusive);
    g_free(sums->inclusive);
    g_free(sums);
}

static Tally *tally_build(const Profile *profile, const Source *source, Id key_count, size_t from,
                          size_t to)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .profile = profile,
        .samples = profile->samples + from,
        .sample_count = to - from,
        .key_count = key_count,
        .entries = g_array_new(FALSE, FALSE, sizeof(Entry)),
        .present = g_new0(bool, key_count + 1),
        .sums = g_hash_table_new_full(NULL, NULL, NULL, sums_free),
    };
    tally_gather_nodes(tally, source);
    tally_find_entries(tally, source);
    tally->scratch = g_new(double, tally->node_count + 1);
    return tally;
}

static Source source_of_stacks(const Profile *profile, const Id *keys)
{
    return (Source){profile->stacks, NULL, profile->stack_count, profile->first_site, keys};
}

Tally *tally_new(const Profile *profile, const Id *keys, Id key_count)
{
    Source source = source_of_stacks(profile, keys);
    return tally_build(profile, &source, key_count, 0, profile->sample_count);
}

static size_t first_sample_of(const Profile *profile, Id run)
{
    size_t low = 0, high = profile->sample_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (profile_thread_run(profile, profile->samples[middle].thread) < run)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Tally *tally_new_of_run(const Profile *profile, const Id *keys, Id key_count, Id run)
{
    Source source = source_of_stacks(profile, keys);
    return tally_build(profile, &source, key_count, first_sample_of(profile, run),
                       first_sample_of(profile, run + 1));
}

Tally *tally_new_of_calls(const CallTree *tree, const Id *keys, Id key_count)
{
    Source source = {.calls = tree, .count = tree->count, .keys = keys};
    return tally_build(tree->profile, &source, key_count, 0, tree->profile->sample_count);
}

Id *function_keys_new(const Profile *profile)
{
    Id *keys = g_new(Id, profile->site_count + 1);
    for (Id site = 0; site <= profile->site_count; site++)
        keys[site] = profile->sites[site].function;
    return keys;
}

Tally *tally_new_by_function(const Profile *profile)
{
    g_autofree Id *keys = function_keys_new(profile);
    return tally_new(profile, keys, profile->function_count);
}

void tally_free(Tally *tally)
{
    if (!tally)
        return;
    g_free(tally->nodes);
    g_free(tally->of_sample);
    g_free(tally->last_keys);
    g_array_unref(tally->entries);
    g_free(tally->present);
    g_free(tally->scratch);
    g_hash_table_unref(tally->sums);
    g_free(tally);
}

static void tally_add_up(const Tally *tally, const Metric *metric, Sums *sums)
{
    double *of_node = NULL;
    for (size_t i = 0; i < tally->sample_count; i++) {
        double value = metric_value(metric, &tally->samples[i]);
        if (value == 0)
            continue;
        if (!of_node)
            of_node = memset(tally->scratch, 0, (tally->node_count + 1) * sizeof(double));
        of_node[tally->of_sample[i]] += value;
        sums->exclusive[tally->last_keys[tally->of_sample[i]]] += value;
    }
    if (!of_node)
        return;
    for (Id id = tally->node_count; id > 0; id--)
        of_node[tally->nodes[id].parent] += of_node[id];
    for (guint i = 0; i < tally->entries->len; i++) {
        const Entry *entry = &g_array_index(tally->entries, Entry, i);
        sums->inclusive[entry->key] += of_node[entry->node];
    }
    sums->total = sums->exclusive[0] = sums->inclusive[0] = of_node[0];
}

const Sums *tally_sums(Tally *tally, const Metric *metric)
{
    Sums *sums = g_hash_table_lookup(tally->sums, metric);
    if (sums)
        return sums;
    sums = g_new0(Sums, 1);
    sums->exclusive = g_new0(double, tally->key_count + 1);
    sums->inclusive = g_new0(double, tally->key_count + 1);
    tally_add_up(tally, metric, sums);
    g_hash_table_insert(tally->sums, (Metric *)metric, sums);
    return sums;
}

bool tally_has(const Tally *tally, Id key)
{
    return tally->present[key];
}
