#include "analyze/model/summary.h"

static double total_of(const Profile *profile, const char *name)
{
    const Metric *metric = profile_metric(profile, name, NULL);
    return metric ? profile_total(profile, metric) : 0;
}

static void count_samples(const Profile *profile, Summary *summary)
{
    const Metric *metric = profile_main_metric(profile);
    if (!metric)
        return;
    g_autofree uint8_t *root_kinds = g_new0(uint8_t, profile->stack_count + 1);
    for (Id id = 1; id <= profile->stack_count; id++) {
        const StackRow *stack = &profile->stacks[id];
        root_kinds[id] =
            stack->parent ? root_kinds[stack->parent] : profile->frames[stack->frame].kind;
    }
    uint64_t incomplete = 0;
    for (size_t i = 0; i < profile->sample_count; i++) {
        const SampleRow *sample = &profile->samples[i];
        if (metric->samples->factors[sample->event] == 0)
            continue;
        summary->samples += sample->hits;
        FrameKind root = root_kinds[sample->stack];
        if (frame_kind_is_cut(root) || root == FRAME_OVERFLOW) {
            summary->cut[root] += sample->hits;
            incomplete += sample->hits;
        }
    }
    if (summary->samples)
        summary->complete_stacks = 1 - (double)incomplete / (double)summary->samples;
}

static void count_tasks(const Profile *profile, Summary *summary)
{
    g_autofree bool *selected = g_new0(bool, profile->thread_count + 1);
    g_autofree bool *counted = g_new0(bool, profile->process_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++)
        selected[profile->samples[i].thread] = true;
    for (Id id = 1; id <= profile->thread_count; id++) {
        if (profile->filtered && !selected[id])
            continue;
        summary->threads++;
        summary->processes += !counted[profile->threads[id].process];
        counted[profile->threads[id].process] = true;
    }
}

static void count_runs(const Profile *profile, Summary *summary)
{
    for (Id id = 1; id <= profile->run_count; id++) {
        const RunRow *run = &profile->runs[id];
        summary->wall = MAX(summary->wall, profile_duration(profile, id));
        if (__builtin_add_overflow(summary->charged, run->charged, &summary->charged))
            summary->charged = INT64_MAX;
        summary->finished &= run->finished;
    }
    uint64_t *const tallies[] = {
        [LOSS_SAMPLES] = &summary->lost,
        [LOSS_RECORDS] = &summary->lost_records,
        [LOSS_THROTTLED] = &summary->throttled,
    };
    const LossRow *losses = experiment_rows(profile->experiment, TABLE_LOSS);
    for (Id id = 1; id <= experiment_count(profile->experiment, TABLE_LOSS); id++)
        *tallies[losses[id].kind] += losses[id].count;
}

Summary summary_of(const Profile *profile)
{
    Summary summary = {
        .complete_stacks = 1,
        .cpu = total_of(profile, "cpu"),
        .thread_wall = total_of(profile, "wall"),
        .finished = true,
    };
    count_samples(profile, &summary);
    count_tasks(profile, &summary);
    count_runs(profile, &summary);
    return summary;
}
