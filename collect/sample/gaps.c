#include "collect/sample/gaps.h"

enum {
    WINDOW = 2 * GAPS_RUN + 1,
    CLAIM_FACTOR = 4, /* a run may claim this many times its mean gap */
};

struct Gaps {
    Gap window[WINDOW]; /* the middle one is the next to be written */
    size_t depths[WINDOW];
    unsigned quiet; /* how many of the latest are empty */
};

typedef struct {
    Id stack;     /* that all of the run shares, if it is deeper than the gap's own; else 0 */
    int64_t mean; /* of its gaps */
} Run;

static Run run_from(const Gaps *gaps, size_t first)
{
    size_t shallowest = first;
    int64_t sum = 0;
    for (size_t i = first; i < first + GAPS_RUN; i++) {
        shallowest = gaps->depths[i] < gaps->depths[shallowest] ? i : shallowest;
        sum += gaps->window[i].weight;
    }
    bool deeper = gaps->depths[shallowest] > gaps->depths[GAPS_RUN];
    return (Run){deeper ? gaps->window[shallowest].common : 0, sum / GAPS_RUN};
}

static void post_part(Books *books, Gap *gap, Id parent, int64_t weight, bool stalled)
{
    if (weight <= 0)
        return;
    Id stack = books_named_stack(books, parent, FRAME_KERNEL);
    books_post_run(books, gap->stamp, stack, weight, false, stalled ? weight : 0);
    books_post_wait(books, gap->stamp, ROLE_RUNNABLE, stack,
                    waited_take(&gap->preempted, weight, gap->weight));
    gap->weight -= weight;
}

static void post_middle(const Gaps *gaps, Books *books)
{
    Gap gap = gaps->window[GAPS_RUN];
    const Run runs[] = {run_from(gaps, 0), run_from(gaps, GAPS_RUN + 1)};
    int64_t whole = gap.weight, means = runs[0].mean + runs[1].mean;
    for (size_t i = 0; i < G_N_ELEMENTS(runs) && means > 0; i++) {
        int64_t share = (int64_t)((double)whole * (double)runs[i].mean / (double)means);
        if (runs[i].stack)
            post_part(books, &gap, runs[i].stack, MIN(share, CLAIM_FACTOR * runs[i].mean), false);
    }
    /* A gap that stands alone may as well be a stall of the whole CPU. */
    post_part(books, &gap, gap.common, gap.weight, gap.weight > 4 * CLAIM_FACTOR * means);
}

static void shift(Gaps *gaps, Books *books, Gap gap)
{
    memmove(gaps->window, gaps->window + 1, (WINDOW - 1) * sizeof *gaps->window);
    memmove(gaps->depths, gaps->depths + 1, (WINDOW - 1) * sizeof *gaps->depths);
    gaps->window[WINDOW - 1] = gap;
    gaps->depths[WINDOW - 1] = catalog_stack_depth(books->catalog, gap.common);
    gaps->quiet = gap.weight ? 0 : gaps->quiet + 1;
    post_middle(gaps, books);
}

void gaps_add(Gaps **gaps, Books *books, Gap gap)
{
    if (!*gaps)
        *gaps = g_new0(Gaps, 1);
    shift(*gaps, books, gap);
    if ((*gaps)->quiet >= GAPS_RUN)
        g_clear_pointer(gaps, g_free);
}

void gaps_flush(Gaps **gaps, Books *books)
{
    while (*gaps)
        gaps_add(gaps, books, (Gap){0});
}
