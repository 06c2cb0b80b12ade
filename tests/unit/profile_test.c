/* The model's sums against plain walks of each sample, on seeded random profiles. */
#include "analyze/model/tally.h"
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

enum {
    RUNS = 3,
    MARKS = 5,
};

static void write_random_run(const char *path, GRand *random)
{
    static const char *const names[] = {"a", "a+1", "a.cold", "b", "b@lib", "c", "c+2", "d", "e"};
    Builder *builder = builder_new(path);
    for (int i = 0; i < 200; i++) {
        g_autoptr(GString) stack = g_string_new(NULL);
        for (int depth = g_rand_int_range(random, 1, 9); depth; depth--)
            g_string_append_printf(stack, "%s%s", stack->len ? ";" : "",
                                   names[g_rand_int_range(random, 0, G_N_ELEMENTS(names))]);
        Id event = g_rand_int_range(random, BUILDER_RUNNING, BUILDER_LOCK + 1);
        builder_add(builder, event, stack->str, g_rand_int_range(random, 1, 1000));
    }
    int64_t end = builder->now;
    for (int i = 0; i < MARKS; i++) {
        builder->now = g_rand_int_range(random, 0, (gint32)end);
        builder_mark(builder, "mark");
    }
    builder_finish(builder);
}

static Profile *random_profile(Sandbox *box, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    const char *paths[RUNS + 1] = {0};
    for (int run = 0; run < RUNS; run++) {
        g_autofree char *name = g_strdup_printf("%u.%d.db", seed, run);
        paths[run] = sandbox_path(box, name);
        write_random_run(paths[run], random);
    }
    Profile *profile = profile_load(paths, (Naming){0}, NULL);
    assert_non_null(profile);
    return profile;
}

/* Run 0 means all. */
static void assert_tally(const Profile *profile, Tally *tally, const Metric *metric, Id run)
{
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(Id));
    for (Id function = 1; function <= profile->function_count; function++) {
        double exclusive = 0, inclusive = 0;
        for (const SampleRow *s = profile->samples; s < profile->samples + profile->sample_count;
             s++) {
            if (run && profile_thread_run(profile, s->thread) != run)
                continue;
            profile_stack_sites(profile, s->stack, sites);
            bool anywhere = false, last = false;
            for (guint i = 0; i < sites->len; i++) {
                last = profile->sites[g_array_index(sites, Id, i)].function == function;
                anywhere |= last;
            }
            exclusive += last * metric_value(metric, s);
            inclusive += anywhere * metric_value(metric, s);
        }
        assert_near(tally_sums(tally, metric)->exclusive[function], exclusive, 0);
        assert_near(tally_sums(tally, metric)->inclusive[function], inclusive, 0);
    }
}

static void a_sample_counts_once_for_each_function(void **state)
{
    for (guint32 seed = 0; seed < 10; seed++) {
        g_autoptr(Profile) profile = random_profile(*state, seed);
        assert_int_equal(profile->function_count, 6);
        g_autofree Id *keys = function_keys_new(profile);
        for (Id run = 0; run <= RUNS; run++) {
            g_autoptr(Tally) tally =
                run ? tally_new_of_run(profile, keys, profile->function_count, run)
                    : tally_new_by_function(profile);
            for (guint i = 0; i < profile->metrics->len; i++)
                assert_tally(profile, tally, profile->metrics->pdata[i], run);
        }
    }
}

static double filtered_total(Profile *profile, Filter filter, const Metric *metric)
{
    assert_true(profile_select(profile, &filter, NULL));
    return profile_total(profile, metric);
}

static void filters_that_partition_add_up(void **state)
{
    const char *const names[] = {"c", NULL};
    for (guint32 seed = 0; seed < 10; seed++) {
        g_autoptr(Profile) profile = random_profile(*state, seed);
        for (guint i = 0; i < profile->metrics->len; i++) {
            const Metric *metric = profile->metrics->pdata[i];
            double total = filtered_total(profile, (Filter){0}, metric);
            const Filter halves[][2] = {
                {{.interval = "1,3-4"}, {.interval = "2,5,6"}},
                {{.interval = "mark"}, {.interval = "6"}},
                {{.time = ",0.00005"}, {.time = "0.00005,"}},
                {{.with = names}, {.without = names}},
                {{.rank = "0,2"}, {.rank = "1"}},
                {{.object = "lib"}, {.object = "/no/such/prog"}},
            };
            for (size_t h = 0; h < G_N_ELEMENTS(halves); h++)
                assert_near(filtered_total(profile, halves[h][0], metric) +
                                filtered_total(profile, halves[h][1], metric),
                            total, 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(a_sample_counts_once_for_each_function),
        sandbox_test(filters_that_partition_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
