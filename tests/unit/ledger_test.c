/* How a thread's time is shared among stacks, on constructed histories. Times are in ms. */
#include "collect/sample/ledger.h"
#include "collect/system.h"
#include "tests/support/tape.h"

#define MS(time) ((int64_t)((time)*1000 + 0.5) * 1000)

typedef struct {
    Tape *tape;
    Books books;
    Module *module;
    Ledger ledger;
    int64_t stolen;
} Scene;

static void begin(Scene *scene, Tape *tape, bool kernel_visible)
{
    Writer *writer = tape->writer;
    *scene = (Scene){tape, .books = {writer, catalog_new(writer, 1 << 20), .period = NS_PER_MS,
                                     .kernel_visible = kernel_visible}};
    for (EventRole role = ROLE_RUNNING; role <= ROLE_LOCK; role++)
        scene->books.events[role] =
            writer_add(writer, TABLE_EVENT, &(EventRow){"state", role, 0, 1});
    scene->module = catalog_add_module(scene->books.catalog, OBJECT_UNREADABLE, "p", NULL);
    Id process = writer_add(writer, TABLE_PROCESS, &(ProcessRow){0, 1, "p"});
    Id thread = writer_add(writer, TABLE_THREAD, &(ThreadRow){process, 1, "p", 0, 0});
    ledger_init(&scene->ledger, &scene->books, thread, ROLE_RUNNING, 0);
}

/* Every nanosecond of the thread's life is in exactly one row. */
static void end(Scene *scene, double time)
{
    ledger_close(&scene->ledger, MS(time));
    books_refund(&scene->books, scene->stolen);
    books_clear(&scene->books);
    catalog_free(scene->books.catalog);
    tape_rewind(scene->tape);
    int64_t wall = 0;
    for (EventRole role = ROLE_RUNNING; role <= ROLE_LOCK; role++)
        wall += tape_weight(scene->tape, role, "*");
    assert_int_equal(wall, MS(time));
}

/* The stack "p+0;p+LEAF". */
static Id stack(Scene *scene, uint64_t leaf)
{
    Catalog *catalog = scene->books.catalog;
    Id frames[] = {catalog_frame(catalog, scene->module, FRAME_EXACT, leaf),
                   catalog_frame(catalog, scene->module, FRAME_RETURN, 0)};
    return catalog_stack_of(catalog, 0, frames, 2);
}

static void tick(Scene *scene, double time, uint64_t leaf)
{
    ledger_sample(&scene->ledger, MS(time), 0, stack(scene, leaf), stack(scene, leaf));
}

/* A wait that is looked at, if `leaf` is not 0, by looks a millisecond apart. */
static void block(Scene *scene, double from, double to, uint64_t leaf, EventRole role)
{
    ledger_switch_out(&scene->ledger, MS(from), 0, false);
    if (leaf)
        ledger_look(&scene->ledger, (Look){stack(scene, leaf), role, MS(from) + 1, NS_PER_MS});
    ledger_switch_in(&scene->ledger, MS(to), 0);
}

#define assert_weight(role, glob, time) assert_int_equal(tape_weight(*state, role, glob), MS(time))

static void dropped_ticks_go_under_the_common_frame(void **state)
{
    Scene scene;
    begin(&scene, *state, false);
    tick(&scene, 1, 1);
    tick(&scene, 6, 1);
    tick(&scene, 16, 2);
    end(&scene, 16.5);
    assert_weight(ROLE_RUNNING, "p+0;p+1", 2);
    assert_weight(ROLE_RUNNING, "p+0;p+1;<Kernel>", 4);
    assert_weight(ROLE_RUNNING, "p+0;<Kernel>", 9);
    assert_weight(ROLE_RUNNING, "p+0;p+2", 1);
    assert_weight(ROLE_RUNNING, "<Unsampled>", 0.5);
}

static void a_function_that_lives_in_the_kernel_keeps_the_gaps_at_its_ends(void **state)
{
    Scene scene;
    begin(&scene, *state, false);
    for (int time = 1; time <= 20; time++)
        tick(&scene, time, 1);
    for (int time = 25; time <= 120; time += 5)
        tick(&scene, time, 2);
    for (int time = 151; time <= 170; time++)
        tick(&scene, time, 3);
    end(&scene, 170);
    assert_weight(ROLE_RUNNING, "p+0;p+1*", 20);
    assert_weight(ROLE_RUNNING, "p+0;p+2*", 100 + 4 * 4);
    assert_weight(ROLE_RUNNING, "p+0;<Kernel>", 30 - 4 * 4);
    assert_weight(ROLE_RUNNING, "p+0;p+3*", 20);
}

static void stolen_time_comes_out_of_the_stall(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    tick(&scene, 1, 1);
    tick(&scene, 22, 2);
    scene.stolen = MS(15);
    end(&scene, 22);
    assert_weight(ROLE_RUNNING, "p+0;p+1", 1);
    assert_weight(ROLE_RUNNING, "p+0;p+2", 6);
    assert_weight(ROLE_RUNNABLE, "p+0;p+2", 15);
}

static void time_spent_yielding_does_not_go_to_the_next_function(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    tick(&scene, 1, 1);
    for (int i = 0; i < 10; i++) {
        ledger_switch_out(&scene.ledger, MS(1.01 + 4.01 * i), 0, true);
        ledger_switch_in(&scene.ledger, MS(5.01 + 4.01 * i), 0);
    }
    tick(&scene, 42, 2);
    end(&scene, 42);
    assert_weight(ROLE_RUNNABLE, "p+0;p+2", 4);
    assert_weight(ROLE_RUNNABLE, "p+0", 36);
}

static void a_late_tick_keeps_its_time_but_a_lost_one_does_not(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    tick(&scene, 3, 1);
    scene.books.last_loss = MS(9);
    tick(&scene, 10, 2);
    end(&scene, 10);
    assert_weight(ROLE_RUNNING, "p+0;p+1", 3);
    assert_weight(ROLE_RUNNING, "<Unsampled>", 6);
    assert_weight(ROLE_RUNNING, "p+0;p+2", 1);
}

/* Runs of 0.1 ms, 0.1 ms apart, with a tick in every `gaps[i]`-th. */
static double run_in_slices(Scene *scene, const int gaps[2])
{
    double time = 0;
    for (int i = 0; i < 200; i++) {
        for (int slice = 1; slice <= gaps[i % 2]; slice++) {
            if (slice == gaps[i % 2])
                tick(scene, time + 0.1, 1);
            ledger_switch_out(&scene->ledger, MS(time + 0.1), 0, true);
            ledger_switch_in(&scene->ledger, MS(time + 0.2), 0);
            time += 0.2;
        }
    }
    return time;
}

static void uneven_ticks_are_not_taken_for_kernel_time(void **state)
{
    Scene scene;
    begin(&scene, *state, false);
    end(&scene, run_in_slices(&scene, (int[]){2, 18}));
    assert_weight(ROLE_RUNNING, "p+0;p+1", 200);
    assert_weight(ROLE_RUNNABLE, "p+0;p+1", 199.9);
}

static void too_few_ticks_in_short_runs_are_kernel_time(void **state)
{
    Scene scene;
    begin(&scene, *state, false);
    end(&scene, run_in_slices(&scene, (int[]){30, 30}));
    assert_weight(ROLE_RUNNING, "p+0;p+1", 200);
    assert_weight(ROLE_RUNNING, "*<Kernel>", 400);
}

static void short_runs_that_had_no_ticks_do_not_go_to_the_next_sample(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    tick(&scene, 1, 1);
    for (int i = 0; i < 200; i++)
        block(&scene, 1.1 + i, 2 + i, 0, ROLE_BLOCKED);
    tick(&scene, 202, 2);
    end(&scene, 202);
    assert_weight(ROLE_RUNNING, "p+0;<Unsampled>", 19.9);
    assert_weight(ROLE_RUNNING, "p+0;p+2", 1.1);
}

static void kernel_time_between_waits_stays_between_them(void **state)
{
    Scene scene;
    begin(&scene, *state, false);
    for (int i = 0; i < 100; i++)
        block(&scene, 2 * i + 0.5, 2 * i + 2, 1, ROLE_BLOCKED);
    block(&scene, 200, 210, 2, ROLE_BLOCKED);
    tick(&scene, 210, 2);
    end(&scene, 210);
    assert_weight(ROLE_RUNNING, "p+0;p+1;<Kernel>", 49);
    assert_weight(ROLE_RUNNING, "p+0;p+2*", 1);
}

static void a_wait_has_its_own_stack_or_the_deepest_known(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    tick(&scene, 1, 1);
    block(&scene, 1.5, 41.5, 2, ROLE_LOCK);
    tick(&scene, 42, 1);
    block(&scene, 42.5, 52.5, 4, ROLE_BLOCKED);
    block(&scene, 52.5, 59.5, 0, ROLE_BLOCKED);
    tick(&scene, 60, 3);
    end(&scene, 60);
    assert_weight(ROLE_LOCK, "p+0;p+2", 40);
    assert_weight(ROLE_BLOCKED, "p+0;p+4", 10);
    assert_weight(ROLE_BLOCKED, "p+0", 7);
    assert_weight(ROLE_RUNNING, "*", 3);
}

static void one_long_lock_wait_does_not_make_locks_of_unseen_waits(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    block(&scene, 0, 40, 2, ROLE_LOCK);
    block(&scene, 40, 40.5, 0, ROLE_BLOCKED);
    end(&scene, 41);
    assert_weight(ROLE_LOCK, "*", 40);
}

static void a_look_that_outlasts_its_wait_is_not_believed(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    tick(&scene, 1, 1);
    ledger_switch_out(&scene.ledger, MS(1), 0, false);
    ledger_look(&scene.ledger, (Look){stack(&scene, 2), ROLE_BLOCKED, MS(5.001), NS_PER_MS});
    ledger_switch_in(&scene.ledger, MS(5), 0);
    tick(&scene, 6, 3);
    end(&scene, 6);
    assert_weight(ROLE_BLOCKED, "p+0", 4);
}

/* Looks catch four in five waits of 0.8 ms, and one in five of 0.2 ms. */
static void unseen_short_waits_are_shared_without_bias(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    for (int i = 0; i < 100; i++) {
        tick(&scene, 2 * i + 1, 1);
        block(&scene, 2 * i + 1, 2 * i + 1.8, i % 5 ? 2 : 0, ROLE_BLOCKED);
        block(&scene, 2 * i + 1.8, 2 * i + 2, i % 5 == 2 ? 3 : 0, ROLE_LOCK);
    }
    end(&scene, 200);
    assert_weight(ROLE_BLOCKED, "p+0;p+2", 80);
    assert_weight(ROLE_LOCK, "p+0;p+3", 20);
}

static void a_woken_thread_is_runnable_where_it_blocked(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    ledger_switch_out(&scene.ledger, 0, 0, false);
    ledger_look(&scene.ledger, (Look){stack(&scene, 2), ROLE_BLOCKED, 1, NS_PER_MS});
    ledger_wake(&scene.ledger, MS(7));
    ledger_switch_in(&scene.ledger, MS(10), 0);
    block(&scene, 10, 30, 3, ROLE_BLOCKED);
    end(&scene, 30);
    assert_weight(ROLE_BLOCKED, "p+0;p+2", 7);
    assert_weight(ROLE_RUNNABLE, "p+0;p+2", 3);
    assert_weight(ROLE_BLOCKED, "p+0;p+3", 20);
}

static void an_adopted_thread_that_never_arrived_was_running(void **state)
{
    Scene scene;
    begin(&scene, *state, false);
    ledger_init(&scene.ledger, &scene.books, scene.ledger.thread, ROLE_BLOCKED, 0);
    ledger_adopt(&scene.ledger);
    ledger_switch_out(&scene.ledger, MS(300), 0, false);
    end(&scene, 400);
    assert_weight(ROLE_RUNNING, "*", 300);
}

static void a_long_wait_is_written_while_it_lasts(void **state)
{
    Scene scene;
    begin(&scene, *state, true);
    ledger_switch_out(&scene.ledger, 0, 0, false);
    ledger_look(&scene.ledger, (Look){stack(&scene, 2), ROLE_BLOCKED, 1, NS_PER_MS});
    ledger_settle(&scene.ledger, MS(700));
    end(&scene, 1000);
    const SampleRow *rows = experiment_rows(scene.tape->experiment, TABLE_SAMPLE);
    assert_int_equal(rows[1].weight, MS(700));
    assert_int_equal(rows[1].hits + rows[2].hits, 1);
}

static void stacks_beyond_the_cap_keep_their_leaf_and_weight(void **state)
{
    enum {
        LEAVES = 20000
    };
    Scene scene;
    begin(&scene, *state, true);
    for (int i = 1; i <= LEAVES; i++)
        tick(&scene, i, (uint64_t)i);
    tick(&scene, LEAVES + 1, 1);
    end(&scene, LEAVES + 1);
    assert_weight(ROLE_RUNNING, "p+0;p+1", 2);
    assert_weight(ROLE_RUNNING, "<Memory-cap>;p+4e20", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tape_test(dropped_ticks_go_under_the_common_frame),
        tape_test(a_function_that_lives_in_the_kernel_keeps_the_gaps_at_its_ends),
        tape_test(stolen_time_comes_out_of_the_stall),
        tape_test(time_spent_yielding_does_not_go_to_the_next_function),
        tape_test(a_late_tick_keeps_its_time_but_a_lost_one_does_not),
        tape_test(uneven_ticks_are_not_taken_for_kernel_time),
        tape_test(too_few_ticks_in_short_runs_are_kernel_time),
        tape_test(short_runs_that_had_no_ticks_do_not_go_to_the_next_sample),
        tape_test(kernel_time_between_waits_stays_between_them),
        tape_test(a_wait_has_its_own_stack_or_the_deepest_known),
        tape_test(one_long_lock_wait_does_not_make_locks_of_unseen_waits),
        tape_test(a_look_that_outlasts_its_wait_is_not_believed),
        tape_test(unseen_short_waits_are_shared_without_bias),
        tape_test(a_woken_thread_is_runnable_where_it_blocked),
        tape_test(an_adopted_thread_that_never_arrived_was_running),
        tape_test(a_long_wait_is_written_while_it_lasts),
        tape_test(stacks_beyond_the_cap_keep_their_leaf_and_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
