#include "analyze/model/summary.h"

#include "format/idmap.h"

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

/* Each exec begins new rows, but no new process or thread. */
static void count_tasks(const Profile *profile, Summary *summary)
{
    g_autofree Id *first_row = g_new0(Id, profile->process_count + 1);
    for (Id id = 1; id <= profile->process_count; id++) {
        Id parent = profile->processes[id].parent;
        bool continues = parent && profile->processes[parent].pid == profile->processes[id].pid;
        first_row[id] = continues ? first_row[parent] : id;
    }
    g_autofree bool *selected = g_new0(bool, profile->thread_count + 1);
    for (size_t i = 0; i < profile->sample_count; i++)
        selected[profile->samples[i].thread] = true;
    g_auto(IdMap) processes = {0}, main_threads = {0};
    for (Id id = 1; id <= profile->thread_count; id++) {
        const ThreadRow *thread = &profile->threads[id];
        if (profile->filtered && !selected[id])
            continue;
        id_map_intern(&processes, first_row[thread->process]);
        if (thread->tid == profile->processes[thread->process].pid)
            id_map_intern(&main_threads, first_row[thread->process]);
        else
            summary->threads++;
    }
    summary->processes = (Id)processes.used;
    summary->threads += (Id)main_threads.used;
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
