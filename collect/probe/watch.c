#include "collect/probe/watch.h"

#include "collect/event.h"

enum {
    MAX_AWAITED = 16,   /* no processor has more breakpoints */
    NOWHERE = 4096,     /* an address at which a breakpoint only keeps a slot */
    FREE_RUNNING = 500, /* with room for fewer hits than this, the thread stops at each */
    BRAKES_PER_RING = 4,
    HOT_CALLS = 256,         /* after which a uprobe is worth a brake */
    HOT_CALLS_PER_POLL = 16, /* from which a thread without a brake is worth a timer */
    FASTEST_HIT_NS = 500,
};

typedef enum {
    AT_RETURN = 1 << 0,
    AT_DEPARTURE = 1 << 1, /* from here on, only the return address shows the call's end */
    AT_LOADER = 1 << 2,
    AT_RETURN_ADDRESS = 1 << 3, /* and nothing else, so that the slot may be taken back */
} Role;

typedef struct {
    Spot spot;
    const Probe *entered; /* the function that begins here, if any */
    Reentry reentry;
    Role roles;
    uint64_t calls;
    Trap trap;
    Trap brake; /* stops the thread now and then, so that it cannot overrun its ring */
} Site;

struct Watch {
    Supplies *supplies;
    pid_t tid;
    Group *group;
    guint functions;
    guint limit; /* the exits of a function with so many are not trapped */
    bool saw_loader;
    GHashTable *sites; /* by address */
    Trap timer; /* a brake that takes no slot, but slows the thread whether it calls or not */
    Calls *calls;
    uint64_t stops;
    uint64_t values[]; /* by counter */
};

static void site_free(void *data)
{
    Site *site = data;
    trap_close(&site->brake);
    trap_close(&site->trap);
    g_free(site);
}

Watch *watch_new(Supplies *supplies, pid_t tid)
{
    size_t counters = supplies->events->len;
    Watch *watch = g_malloc(sizeof *watch + counters * sizeof *watch->values);
    *watch = (Watch){.supplies = supplies,
                     .tid = tid,
                     .limit = G_MAXUINT,
                     .sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, site_free),
                     .calls = calls_new(counters)};
    return watch;
}

static void disarm(Watch *watch)
{
    trap_close(&watch->timer);
    g_hash_table_remove_all(watch->sites);
    g_clear_pointer(&watch->group, group_free);
}

void watch_free(Watch *watch)
{
    watch_poll(watch);
    disarm(watch);
    g_hash_table_unref(watch->sites);
    calls_free(watch->calls);
    g_free(watch);
}

static Site *site_at(const Watch *watch, uint64_t address)
{
    return g_hash_table_lookup(watch->sites, &address);
}

/* Each stop is a context switch that the program would not have made. */
static void correct_values(Watch *watch, const uint64_t *values)
{
    const GPtrArray *events = watch->supplies->events;
    for (guint i = 0; i < events->len; i++) {
        const struct perf_event_attr *attr = &((const Event *)events->pdata[i])->attr;
        bool switches = attr->type == PERF_TYPE_SOFTWARE && !attr->exclude_kernel &&
                        attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
        watch->values[i] = values[i] - (switches ? watch->stops : 0);
    }
}

/* It is done without if there is no slot for it. */
static void add_brake(const Watch *watch, Site *site)
{
    uint64_t period = group_capacity(watch->group) / BRAKES_PER_RING / watch->functions;
    Spot spot = site->trap.is_uprobe ? site->spot : (Spot){.address = site->spot.address};
    if (period > 1 && trap_open(&site->brake, watch->group, &spot, period, false, NULL))
        trap_set_stopping(&site->brake, true);
}

static void take_entry(Watch *watch, Site *site, const Hit *hit)
{
    calls_enter(watch->calls, site->entered->tally, site->reentry, hit->caller, watch->values);
    if (++site->calls == HOT_CALLS && site->trap.is_uprobe && !site->trap.stops)
        add_brake(watch, site);
}

/* Returns whether the hit is one that nothing keeps from coming again and again. */
static bool take_hit(Watch *watch, const Hit *hit)
{
    if (hit->follows_gap)
        calls_forget(watch->calls);
    Site *site = site_at(watch, hit->here.pc);
    if (!site || site->trap.id != hit->id)
        return false;
    if (watch->functions)
        correct_values(watch, hit->values);
    calls_arrive(watch->calls, hit->here, watch->values);
    if (site->entered)
        take_entry(watch, site, hit);
    if (site->roles & AT_DEPARTURE)
        calls_await(watch->calls, hit->caller);
    if (site->roles & AT_RETURN)
        calls_return(watch->calls, hit->caller, watch->values);
    watch->saw_loader |= site->roles & AT_LOADER;
    return site->entered && !site->trap.stops && !site->trap.is_uprobe && !site->brake.group;
}

void watch_poll(Watch *watch)
{
    if (!watch->group)
        return;
    group_drain(watch->group);
    unsigned unbraked = 0;
    for (Hit hit; group_next(watch->group, &hit);)
        unbraked += take_hit(watch, &hit);
    if (unbraked >= HOT_CALLS_PER_POLL && !watch->timer.group &&
        trap_open_timer(&watch->timer, watch->group, group_capacity(watch->group) * FASTEST_HIT_NS))
        trap_set_stopping(&watch->timer, true);
}

bool watch_saw_loader(Watch *watch)
{
    bool saw = watch->saw_loader;
    watch->saw_loader = false;
    return saw;
}

static Site *add_site(Watch *watch, Spot spot, Role roles, GError **error)
{
    Site *site = site_at(watch, spot.address);
    if (!site) {
        g_autofree Site *fresh = g_new(Site, 1);
        *fresh = (Site){.spot = spot};
        if (!trap_open(&fresh->trap, watch->group, &spot, 1, roles & AT_LOADER, error))
            return NULL;
        site = g_steal_pointer(&fresh);
        g_hash_table_insert(watch->sites, &site->spot.address, site);
    }
    site->roles |= roles;
    return site;
}

static bool is_out_of_slots(const GError *error)
{
    return error->domain == TRAP_ERROR_NO_SLOT;
}

static bool is_among(uint64_t address, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == address)
            return true;
    return false;
}

/* Frees the slot of a return address that is not among `kept`. */
static bool evict(Watch *watch, const uint64_t *kept, size_t count)
{
    GHashTableIter sites;
    g_hash_table_iter_init(&sites, watch->sites);
    for (Site *site; g_hash_table_iter_next(&sites, NULL, (void **)&site);) {
        if (site->roles == AT_RETURN_ADDRESS && !is_among(site->spot.address, kept, count)) {
            g_hash_table_iter_remove(&sites);
            return true;
        }
    }
    return false;
}

static void set_stopping(Watch *watch, bool everywhere)
{
    everywhere |= group_capacity(watch->group) < FREE_RUNNING;
    GHashTableIter sites;
    g_hash_table_iter_init(&sites, watch->sites);
    for (Site *site; g_hash_table_iter_next(&sites, NULL, (void **)&site);)
        trap_set_stopping(&site->trap, everywhere || site->roles & (AT_DEPARTURE | AT_LOADER));
}

/* Traps the return addresses of the latest awaited calls. If they do not all fit, the thread stops
 * at each return, when the next one gets its turn. */
static bool trap_return_addresses(Watch *watch, GError **error)
{
    uint64_t wanted[MAX_AWAITED];
    size_t count = calls_awaited(watch->calls, wanted, MAX_AWAITED), done = 0;
    while (done < count) {
        g_autoptr(GError) refusal = NULL;
        if (site_at(watch, wanted[done]) ||
            add_site(watch, (Spot){.address = wanted[done]}, AT_RETURN_ADDRESS, &refusal))
            done++;
        else if (!is_out_of_slots(refusal))
            return error_fail(error, "%s", refusal->message);
        else if (!evict(watch, wanted, count) && !evict(watch, wanted, done))
            break;
    }
    bool starved = done < count || count == MAX_AWAITED;
    watch->supplies->starved |= starved;
    set_stopping(watch, starved);
    return true;
}

bool watch_stopped(Watch *watch, GError **error)
{
    watch_poll(watch);
    watch->stops++;
    return !watch->group || trap_return_addresses(watch, error);
}

static const Placement *placement_at(const Layout *layout, guint index)
{
    return &g_array_index(layout->placements, Placement, index);
}

static bool traps_exits(const Placement *placement, guint limit)
{
    return placement->exits->complete && placement->exits->list->len < limit;
}

static bool needs_return_addresses(const Layout *layout, guint limit)
{
    for (guint i = 0; i < layout->placements->len; i++) {
        const GArray *exits = placement_at(layout, i)->exits->list;
        if (!traps_exits(placement_at(layout, i), limit))
            return true;
        for (guint j = 0; j < exits->len; j++)
            if (g_array_index(exits, Exit, j).is_tail_call)
                return true;
    }
    return false;
}

static bool trap_function(Watch *watch, const Placement *placement, guint limit, GError **error)
{
    Spot spot = placement->entry;
    bool with_exits = traps_exits(placement, limit);
    Site *entry = add_site(watch, spot, with_exits ? 0 : AT_DEPARTURE, error);
    if (!entry)
        return false;
    if (entry->entered && entry->entered != placement->probe)
        return error_fail(error, "%s and %s are the same function; probe it once",
                          entry->entered->function, placement->probe->function);
    entry->entered = placement->probe;
    entry->reentry = placement->exits->reentry;
    if (!with_exits)
        calls_await_all(watch->calls);

    for (guint i = 0; with_exits && i < placement->exits->list->len; i++) {
        const Exit *way_out = &g_array_index(placement->exits->list, Exit, i);
        spot.address = spot.bias + way_out->address;
        if (!add_site(watch, spot, way_out->is_tail_call ? AT_DEPARTURE : AT_RETURN, error))
            return false;
    }
    return true;
}

static bool is_of_function(uint64_t address, const Placement *placement, guint limit)
{
    const GArray *exits = placement->exits->list;
    for (guint i = 0; traps_exits(placement, limit) && i < exits->len; i++)
        if (placement->entry.bias + g_array_index(exits, Exit, i).address == address)
            return true;
    return placement->entry.address == address;
}

static gboolean is_closed(void *address G_GNUC_UNUSED, void *site, void *data G_GNUC_UNUSED)
{
    return !((Site *)site)->trap.group;
}

/* Frees every slot but those that stay in use. The thread may be running, so a trap that was closed
 * and opened again would miss calls. */
static void prune(Watch *watch, const Layout *layout, guint limit, uint64_t return_address)
{
    GHashTableIter sites;
    g_hash_table_iter_init(&sites, watch->sites);
    for (Site *site; g_hash_table_iter_next(&sites, NULL, (void **)&site);) {
        bool stays = site->spot.address == return_address;
        for (guint i = 0; !stays && i < layout->placements->len; i++)
            stays = is_of_function(site->spot.address, placement_at(layout, i), limit);
        if (!stays)
            trap_close(&site->trap);
        if (!site->brake.is_uprobe)
            trap_close(&site->brake);
    }
    watch_poll(watch);
    g_hash_table_foreach_remove(watch->sites, is_closed, NULL);
}

static bool trap_layout(Watch *watch, const Layout *layout, guint limit, GError **error)
{
    bool awaits = needs_return_addresses(layout, limit);
    uint64_t latest = NOWHERE;
    calls_awaited(watch->calls, &latest, 1);
    prune(watch, layout, limit, awaits ? latest : 0);
    if (awaits && !add_site(watch, (Spot){.address = latest}, AT_RETURN_ADDRESS, error))
        return false;
    for (guint i = 0; i < layout->placements->len; i++)
        if (!trap_function(watch, placement_at(layout, i), limit, error))
            return false;
    if (layout->loader.address && !add_site(watch, layout->loader, AT_LOADER, error))
        return false;
    for (guint i = 0; !awaits && i < layout->placements->len; i++) {
        Site *entry = site_at(watch, placement_at(layout, i)->entry.address);
        if (!entry->trap.is_uprobe)
            add_brake(watch, entry);
    }
    return true;
}

/* The limit that gives up the exits of the functions with the most; 0 if none is left. */
static guint lower_limit(const Layout *layout, guint limit)
{
    guint most = 0;
    for (guint i = 0; i < layout->placements->len; i++)
        if (traps_exits(placement_at(layout, i), limit))
            most = MAX(most, placement_at(layout, i)->exits->list->len);
    return most;
}

static bool fit_layout(Watch *watch, const Layout *layout, GError **error)
{
    /* A running thread then waits at its next hit until the new traps are in place. */
    set_stopping(watch, true);
    for (guint limit = watch->limit; limit; limit = lower_limit(layout, limit)) {
        watch->limit = limit;
        g_autoptr(GError) refusal = NULL;
        if (trap_layout(watch, layout, limit, &refusal))
            return true;
        if (!is_out_of_slots(refusal))
            return error_fail(error, "%s", refusal->message);
    }
    guint slots = g_hash_table_size(watch->sites), reserved = layout->loader.address ? 2 : 1;
    return error_fail(error,
                      "too many probes: without privilege each takes a hardware breakpoint, and "
                      "the %u that are free serve %u functions; probe fewer, or run as root",
                      slots, slots - MIN(slots, reserved));
}

bool watch_arm(Watch *watch, const Layout *layout, GError **error)
{
    watch_poll(watch);
    bool has_functions = layout->placements->len > 0;
    if (has_functions != (watch->functions > 0)) {
        disarm(watch);
        calls_forget(watch->calls);
    }
    watch->functions = layout->placements->len;
    if (!has_functions && !layout->loader.address)
        return true;
    if (!watch->group)
        watch->group = group_new(watch->supplies, watch->tid, has_functions, error);
    if (watch->group && fit_layout(watch, layout, error) && trap_return_addresses(watch, error))
        return true;
    disarm(watch);
    return false;
}
