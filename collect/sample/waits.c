#include "collect/sample/waits.h"

enum {
    EVIDENCE_FACTOR = 4,  /* how many times more than expected a seen wait may stand for */
    PLACES_SEARCHED = 16, /* a place that is entered twice only costs a row */
};

typedef struct {
    Id stack;
    EventRole role;
    Waited own;       /* waits that were seen here */
    int64_t evidence; /* how much unseen waiting those suggest */
    Waited unseen;    /* waits of which only this much of the stack is known */
} Place;

static Place *place_at(ShortWaits *waits, Id stack, EventRole role)
{
    if (!waits->places)
        waits->places = g_array_new(false, false, sizeof(Place));
    GArray *places = waits->places;
    for (guint i = places->len; i-- > 0 && places->len - i <= PLACES_SEARCHED;) {
        Place *place = &g_array_index(places, Place, i);
        if (place->stack == stack && place->role == role)
            return place;
    }
    Place place = {.stack = stack, .role = role};
    g_array_append_val(places, place);
    return &g_array_index(places, Place, places->len - 1);
}

void short_waits_add_seen(ShortWaits *waits, Id stack, EventRole role, Waited waited,
                          int64_t interval)
{
    Place *place = place_at(waits, stack, role);
    waited_add(&place->own, waited);
    place->evidence += interval - waited.time;
    waits->last_was_lock = role == ROLE_LOCK;
}

void short_waits_add_unseen(ShortWaits *waits, Id stack, Waited waited)
{
    waited_add(&place_at(waits, stack, ROLE_BLOCKED)->unseen, waited);
}

void short_waits_settle(ShortWaits *waits, Books *books, Stamp stamp)
{
    g_autoptr(GArray) array = g_steal_pointer(&waits->places);
    if (!array)
        return;
    Place *places = (Place *)array->data, *end = places + array->len;
    int64_t evidence = 0, unseen = 0;
    for (const Place *place = places; place < end; place++) {
        evidence += place->evidence;
        unseen += place->unseen.time;
    }
    Waited shared = {0};
    for (Place *place = places; place < end && evidence > 0; place++)
        waited_add(&shared, waited_take(&place->unseen, EVIDENCE_FACTOR * evidence, unseen));

    for (Place *place = places; place < end; place++) {
        if (place->evidence > 0)
            waited_add(&place->own, waited_take(&shared, place->evidence, evidence));
        evidence -= place->evidence;
        books_post_wait(books, stamp, place->role, place->stack, place->own);
        books_post_wait(books, stamp, waits->last_was_lock ? ROLE_LOCK : ROLE_BLOCKED, place->stack,
                        place->unseen);
    }
}
