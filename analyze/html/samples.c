#include "analyze/html/samples.h"

#include "analyze/model/calltree.h"
#include "format/idmap.h"

enum {
    TICKS = 65536,
    TICKS_PER_ROW = 32, /* equal samples that are closer than a pixel become one row */
    RECENT_ROWS = 1 << 16,
};

typedef struct {
    Id stack;
    uint32_t tick;
    uint64_t weight;
} Row;

typedef struct {
    Id thread, event;
    GArray *rows;
} Series;

static void put_number(GString *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(bytes, (char)(number | 0x80));
    g_string_append_c(bytes, (char)number);
}

/* Returns each node's place in preorder, for the caller to free. */
static Id *put_tree(GString *bytes, const CallTree *tree)
{
    size_t count = (size_t)tree->count + 1;
    g_autofree Id *below = g_new0(Id, count);
    for (Id node = tree->count; node > 0; node--)
        below[tree->nodes[node].parent] += below[node] + 1;

    Id *places = g_new0(Id, count);
    g_autofree Id *given = g_new0(Id, count);
    g_autofree struct {
        Id depth, function;
    } *preorder = g_malloc0_n(count, sizeof *preorder);
    for (Id node = 1; node < count; node++) {
        Id parent = tree->nodes[node].parent;
        Id place = places[node] = places[parent] + 1 + given[parent];
        given[parent] += below[node] + 1;
        preorder[place].depth = preorder[places[parent]].depth + 1;
        preorder[place].function = tree->nodes[node].function;
    }

    put_number(bytes, count);
    for (size_t place = 0; place < count; place++) {
        put_number(bytes, preorder[place].depth);
        put_number(bytes, preorder[place].function);
    }
    return places;
}

/* `recent` is only a guess at the row with the same stack, so it may hold anything. */
static void series_add(Series *series, Row row, guint *recent)
{
    Row *guess = *recent < series->rows->len ? &g_array_index(series->rows, Row, *recent) : NULL;
    if (guess && guess->stack == row.stack &&
        guess->tick / TICKS_PER_ROW == row.tick / TICKS_PER_ROW) {
        guess->tick = MAX(guess->tick, row.tick);
        guess->weight += row.weight;
    } else {
        *recent = series->rows->len;
        g_array_append_val(series->rows, row);
    }
}

static void series_clear(void *series)
{
    g_array_unref(((Series *)series)->rows);
}

static GArray *series_gather(const Profile *profile, int64_t duration)
{
    GArray *all = g_array_new(false, false, sizeof(Series));
    g_array_set_clear_func(all, series_clear);
    g_auto(IdMap) ids = {0};
    g_autofree guint *recent = g_new0(guint, RECENT_ROWS);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        if (sample->weight <= 0)
            continue;
        Id *id = id_map_slot(&ids, id_pair(sample->thread, sample->event));
        if (!*id) {
            Series added = {sample->thread, sample->event, g_array_new(false, false, sizeof(Row))};
            *id = g_array_append_val(all, added)->len;
        }
        double tick = (double)sample->time / (double)duration * TICKS;
        Row row = {sample->stack, (uint32_t)CLAMP(tick, 0, TICKS - 1), sample->weight};
        series_add(&g_array_index(all, Series, *id - 1), row,
                   &recent[(sample->stack + *id * 7919) % RECENT_ROWS]);
    }
    return all;
}

void page_write_samples(FILE *out, const Profile *profile, const Id *lines, int64_t duration)
{
    g_autoptr(GString) bytes = g_string_new("");
    g_autoptr(CallTree) tree = call_tree_new(profile);
    g_autofree Id *places = put_tree(bytes, tree);
    g_autoptr(GArray) all = series_gather(profile, duration);

    put_number(bytes, all->len);
    for (guint s = 0; s < all->len; s++) {
        const Series *series = &g_array_index(all, Series, s);
        put_number(bytes, series->thread - 1);
        put_number(bytes, series->event - 1);
        put_number(bytes, series->rows->len);
        for (guint r = 0; r < series->rows->len; r++) {
            const Row *row = &g_array_index(series->rows, Row, r);
            put_number(bytes, places[tree->of_stack[row->stack]]);
            put_number(bytes, lines[profile_leaf_site(profile, row->stack)]);
            put_number(bytes, row->tick);
            put_number(bytes, row->weight);
        }
    }
    g_autofree char *text = g_base64_encode((const guchar *)bytes->str, bytes->len);
    fputs(text, out);
}
