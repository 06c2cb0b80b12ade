#include "analyze/acct/sampled.h"

#include <math.h>

enum {
    KERNEL_GAP_PERIODS = 50 /* a function that loses more to its caller is worth reporting */
};

/* Lists of sets share their tails, as stacks do. A list is the index of its first link, or 0. */
typedef struct {
    unsigned set;
    Id next;
} Link;

typedef struct {
    unsigned frames, set;
} Depth;

struct Membership {
    const Profile *profile;
    GArray *links, *depths;
    Id *of_function, *of_site;
    Id *of_stack; /* made by the first reading */
};

/* A sample with the preemptions that it was given, or a wait. */
typedef struct {
    Id sets;
    double doubt; /* how much of it may belong to the step before or after */
} Step;

typedef struct {
    Step last, open;
} Track;

static const Link *link_at(const Membership *membership, Id link)
{
    return &g_array_index(membership->links, Link, link);
}

static bool list_has(const Membership *membership, Id list, unsigned set)
{
    while (list && link_at(membership, list)->set != set)
        list = link_at(membership, list)->next;
    return list != 0;
}

static Id list_add(Membership *membership, Id list, unsigned set)
{
    if (list_has(membership, list, set))
        return list;
    Link link = {set, list};
    g_array_append_val(membership->links, link);
    return membership->links->len - 1;
}

static Id list_join(Membership *membership, Id list, Id more)
{
    for (; more; more = link_at(membership, more)->next)
        list = list_add(membership, list, link_at(membership, more)->set);
    return list;
}

Membership *membership_new(const Profile *profile)
{
    Membership *membership = g_new(Membership, 1);
    *membership = (Membership){
        .profile = profile,
        .links = g_array_set_size(g_array_new(false, true, sizeof(Link)), 1),
        .depths = g_array_new(false, false, sizeof(Depth)),
        .of_function = g_new0(Id, profile->function_count + 1),
        .of_site = g_new0(Id, profile->site_count + 1),
    };
    return membership;
}

void membership_free(Membership *membership)
{
    g_array_unref(membership->links);
    g_array_unref(membership->depths);
    g_free(membership->of_function);
    g_free(membership->of_site);
    g_free(membership->of_stack);
    g_free(membership);
}

void membership_add_function(Membership *membership, Id function, unsigned set)
{
    membership->of_function[function] =
        list_add(membership, membership->of_function[function], set);
}

void membership_add_depth(Membership *membership, unsigned frames, unsigned set)
{
    Depth depth = {frames, set};
    g_array_append_val(membership->depths, depth);
}

void membership_add_site(Membership *membership, Id site, unsigned set)
{
    membership->of_site[site] = list_add(membership, membership->of_site[site], set);
}

static bool is_in_kernel(const Profile *profile, const FrameRow *frame)
{
    return frame->kind == FRAME_KERNEL || profile->objects[frame->object].kind == OBJECT_KERNEL;
}

static void sort_stacks(Membership *membership)
{
    const Profile *profile = membership->profile;
    g_autofree unsigned *frames = g_new0(unsigned, profile->stack_count + 1);
    membership->of_stack = g_new0(Id, profile->stack_count + 1);
    for (Id stack = 1; stack <= profile->stack_count; stack++) {
        Id parent = profile->stacks[stack].parent, frame = profile->stacks[stack].frame;
        Id list = membership->of_stack[parent];
        frames[stack] = frames[parent] + !is_in_kernel(profile, &profile->frames[frame]);
        for (unsigned i = 0; i < membership->depths->len; i++) {
            const Depth *depth = &g_array_index(membership->depths, Depth, i);
            if (frames[stack] >= depth->frames && (!parent || frames[parent] < depth->frames))
                list = list_add(membership, list, depth->set);
        }
        for (Id site = profile->first_site[frame]; site < profile->first_site[frame + 1]; site++) {
            list =
                list_join(membership, list, membership->of_function[profile->sites[site].function]);
            list = list_join(membership, list, membership->of_site[site]);
        }
        membership->of_stack[stack] = list;
    }
}

static void add_variance(const Membership *membership, Id list, Id except, double variance,
                         Reading *readings)
{
    for (; list; list = link_at(membership, list)->next)
        if (!list_has(membership, except, link_at(membership, list)->set))
            readings[link_at(membership, list)->set].variance += variance;
}

/* Sampling errs only where a thread enters or leaves a set. A quarter of the squared weights on
 * both sides of each such edge adds up to the binomial variance for a set that is entered all the
 * time, and to about one sample's for a set that is entered once. */
static void close_step(const Membership *membership, Track *track, Reading *readings)
{
    const Step *last = &track->last, *open = &track->open;
    if (last->sets != open->sets) {
        double variance = (last->doubt * last->doubt + open->doubt * open->doubt) / 4;
        add_variance(membership, last->sets, open->sets, variance, readings);
        add_variance(membership, open->sets, last->sets, variance, readings);
    }
    *track = (Track){.last = *open};
}

/* The weight of a sample, which for the states of a thread is that of the clock that samples them.
 */
static double grain_of(const Profile *profile, const Metric *metric)
{
    const Metric *cpu = metric->unit == UNIT_TIME ? profile_metric(profile, "cpu", NULL) : NULL;
    uint64_t period = cpu ? cpu->period : metric->period;
    return period > 1 ? (double)period : 0;
}

/* A preemption has no stack of its own and takes that of the next sample, whatever its length. */
static double longest_preemption(const Profile *profile)
{
    double longest = 0;
    for (size_t i = 0; i < profile->sample_count; i++)
        if (profile->events[profile->samples[i].event].role == ROLE_RUNNABLE)
            longest = fmax(longest, (double)profile->samples[i].weight);
    return longest;
}

/* A long wait is seen where it is, and is exact. Short ones share a row and are placed by sampling.
 * An ordinary user's kernel time is placed by the samples around it, so at an edge all of it may be
 * on the wrong side: four deviations come to twice the doubt. */
static double doubt_of(const Profile *profile, const SampleRow *sample, double weight, double grain)
{
    EventRole role = profile->events[sample->event].role;
    if (role == ROLE_RUNNABLE)
        return weight;
    double doubt = fmin(weight, 2 * grain);
    if (profile->frames[profile->stacks[sample->stack].frame].kind == FRAME_KERNEL)
        doubt = fmax(doubt, fmin(weight, KERNEL_GAP_PERIODS * grain) / 2);
    bool pooled = role >= ROLE_BLOCKED && sample->hits > 1;
    return fmax(doubt, pooled ? sqrt(weight * grain) : 0);
}

/* When a hypervisor takes the CPU away, the sampler's clock runs on. rec takes that time out of the
 * rows in which it saw a stall, and these need no allowance. What is left it removes by scaling
 * every sample: it hides among an ordinary user's heavy rows of kernel time, say. Those may be too
 * heavy by that much, and all others too light by the scale. */
static void allow_for_stolen_time(const Profile *profile, const Metric *metric, Reading *readings,
                                  unsigned set_count)
{
    double stolen = 0, total = 0;
    for (size_t i = 0; metric->unit == UNIT_TIME && i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        double weight = metric_value(metric, sample);
        total += weight;
        stolen += weight > 0 ? fmax(0, (double)sample->weight - weight) : 0;
    }
    for (Reading *reading = readings; reading < readings + set_count; reading++) {
        reading->surplus = fmin(reading->surplus, stolen);
        reading->deficit = stolen > 0 ? reading->value * stolen / total : 0;
    }
}

static void sum_samples(const Membership *membership, const Metric *metric, double grain,
                        bool waits, Reading *readings)
{
    const Profile *profile = membership->profile;
    g_autofree Track *tracks = g_new0(Track, profile->thread_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        double weight = metric_value(metric, sample);
        if (weight == 0)
            continue;
        Id sets = membership->of_stack[sample->stack];
        bool preempted = profile->events[sample->event].role == ROLE_RUNNABLE;
        for (Id link = sets; link; link = link_at(membership, link)->next) {
            Reading *reading = &readings[link_at(membership, link)->set];
            reading->value += weight;
            /* Any preemption may be from a gap between two calls that no sample fell into. */
            if (preempted)
                reading->surplus = fmax(reading->surplus, weight);
            else if (!waits && weight > 2 * grain)
                reading->surplus += weight - grain;
        }

        Track *track = &tracks[sample->thread];
        if (!preempted || track->open.sets != sets)
            close_step(membership, track, readings);
        track->open.sets = sets;
        track->open.doubt += doubt_of(profile, sample, weight, grain);
    }
    for (Id thread = 1; thread <= profile->thread_count; thread++) {
        close_step(membership, &tracks[thread], readings);
        close_step(membership, &tracks[thread], readings); /* the edge at the thread's end */
    }
}

void membership_read(Membership *membership, const Metric *metric, Reading *readings,
                     unsigned set_count)
{
    const Profile *profile = membership->profile;
    if (!membership->of_stack)
        sort_stacks(membership);
    double grain = grain_of(profile, metric);
    bool waits = false;
    for (Id event = 1; event <= profile->event_count; event++)
        waits |= metric->factors[event] != 0 && profile->events[event].role > ROLE_RUNNING;

    sum_samples(membership, metric, grain, waits, readings);
    if (!waits)
        allow_for_stolen_time(profile, metric, readings, set_count);
    double lump = waits && !metric->of_hits ? longest_preemption(profile) : 0;
    for (unsigned set = 0; set < set_count; set++) {
        readings[set].grain = grain;
        readings[set].lump = lump;
    }
}
