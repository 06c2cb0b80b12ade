/* --strict against a simulated sampler, for which the truth is known: it must pass every honest
 * profile, and fail the wrong ones that the samples can tell apart. */
#include "tests/support/builder.h"
#include "tests/support/sandbox.h"

#define PERIOD 1e-3

typedef struct {
    double seconds;     /* of CPU time in the function */
    double visit;       /* the mean length of a call */
    double share;       /* of its phase; the caller has the rest */
    double preemptions; /* per second */
} Shape;

typedef struct {
    Builder *builder;
    GRand *random;
    GString *acct;
    double until_sample, preempted;
    unsigned functions;
} Machine;

static double exponential(Machine *machine, double mean)
{
    return -mean * log(1 - g_rand_double(machine->random));
}

/* Returns the wall time. A preemption goes to the stack of the sample after it. */
static double execute(Machine *machine, const char *stack, double seconds, double preemptions)
{
    double wall = seconds;
    while (seconds > 0) {
        double step = fmin(seconds, machine->until_sample);
        if (g_rand_double(machine->random) < step * preemptions) {
            double pause = exponential(machine, 0.004);
            machine->preempted += pause;
            wall += pause;
        }
        seconds -= step;
        machine->until_sample -= step;
        if (machine->until_sample > 0)
            break;
        builder_run(machine->builder, stack, 1);
        if (machine->preempted > 0)
            builder_add(machine->builder, BUILDER_RUNNABLE, stack,
                        llround(machine->preempted * 1e9));
        machine->preempted = 0;
        machine->until_sample = PERIOD;
    }
    return wall;
}

/* Runs a new function, and accounts for `factor` times what it used. */
static void run_function(Machine *machine, Shape shape, double factor)
{
    g_autofree char *stack = g_strdup_printf("main;f%u", machine->functions++);
    double cpu = 0, wall = 0;
    execute(machine, "main", exponential(machine, PERIOD), shape.preemptions);
    while (cpu < shape.seconds) {
        double visit =
            shape.visit < shape.seconds ? exponential(machine, shape.visit) : shape.seconds;
        cpu += visit;
        wall += execute(machine, stack, visit, shape.preemptions);
        execute(machine, "main", exponential(machine, shape.visit * (1 / shape.share - 1)),
                shape.preemptions);
    }
    g_string_append_printf(machine->acct, "X %.6f %.6f %s\n", wall * factor, cpu * factor,
                           stack + strlen("main;"));
}

static Machine machine_start(Sandbox *box)
{
    return (Machine){
        .builder = builder_new(sandbox_path(box, "exp.db")),
        .random = g_rand_new_with_seed(1),
        .acct = g_string_new("X Total CPU Name\n"),
        .until_sample = PERIOD,
    };
}

/* Returns how many rows fail. */
static unsigned machine_judge(Machine *machine, Sandbox *box)
{
    builder_finish(machine->builder);
    sandbox_write(box, "p.acct", machine->acct->str);
    g_string_free(machine->acct, true);
    g_rand_free(machine->random);
    sandbox_run(box, "ana exp.db --acct p.acct --strict");
    return g_ascii_strtoull(sandbox_sh(box, "cut -d/ -f1 discrepancy.out | uniq | wc -l"), NULL,
                            10);
}

static void honest_profiles_pass(void **state)
{
    static const double seconds[] = {0.002, 0.01, 0.05, 0.3}, shares[] = {0.1, 0.5, 0.98};
    static const double visits[] = {5e-5, 5e-4, 5e-3, 1}, preemptions[] = {0, 5, 100};
    Sandbox *box = *state;
    Machine machine = machine_start(box);
    for (unsigned i = 0; i < 10 * 4 * 4 * 3 * 3; i++) {
        Shape shape = {seconds[i % 4], visits[i / 4 % 4], shares[i / 16 % 3],
                       preemptions[i / 48 % 3]};
        if (shape.visit >= shape.seconds)
            shape.share = 1;
        run_function(&machine, shape, 1);
    }
    if (machine_judge(&machine, box))
        fail_msg("%s", sandbox_read(box, "drilldown.out"));
}

static void an_error_of_a_tenth_fails(void **state)
{
    static const Shape shapes[] = {
        {0.15, 1, 1, 0}, {0.3, 1, 1, 100}, {1, 0.05, 0.5, 100}, {6, 1e-4, 0.5, 5}};
    Machine machine = machine_start(*state);
    for (unsigned i = 0; i < 40; i++)
        run_function(&machine, shapes[i % 4], i / 4 % 2 ? 1 / 0.9 : 1 / 1.1);
    assert_int_equal(machine_judge(&machine, *state), 40);
}

static void a_vanished_function_fails(void **state)
{
    Machine machine = machine_start(*state);
    run_function(&machine, (Shape){1, 1e-4, 0.5, 100}, 1);
    g_string_append(machine.acct, "X 0.025 0.025 gone\n");
    assert_int_equal(machine_judge(&machine, *state), 1);
    assert_contains(sandbox_read(*state, "discrepancy.out"), "gone/ Cpu");
}

/* A stall of 60 ms in f, of which rec knows only the length. */
static void stolen_time_is_excused_and_no_other(void **state)
{
    Sandbox *box = *state;
    sandbox_write(box, "p.acct", "X CPU Name\nX 0.200 f\nX 0.600 g\n");
    for (int stolen = 0; stolen <= 1; stolen++) {
        sandbox_sh(box, "rm -f exp.db");
        Builder *builder = builder_new(sandbox_path(box, "exp.db"));
        EventRow cpu = {"cpu", ROLE_RUNNING, BUILDER_PERIOD, stolen ? 800.0 / 860 : 1};
        writer_replace(builder->writer, TABLE_EVENT, BUILDER_RUNNING, &cpu);
        builder_run(builder, "main;f", 100);
        builder_add(builder, BUILDER_RUNNING, "main;f", 61L * BUILDER_PERIOD);
        builder_run(builder, "main;f", 99);
        builder_run(builder, "main;g", 600);
        builder_finish(builder);
        assert_int_equal(sandbox_run(box, "ana exp.db --acct p.acct --strict"), stolen ? 0 : 84);
    }
}

/* 200 ms of yields between a sample in f and one after it. */
static void yields_at_an_edge_are_excused(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_run(builder, "main;f", 1000);
    SampleRow yields = {.time = builder->now,
                        .weight = 200L * BUILDER_PERIOD,
                        .thread = builder->thread,
                        .event = BUILDER_RUNNABLE,
                        .stack = builder_stack(builder, "main"),
                        .hits = 40};
    writer_add(builder->writer, TABLE_SAMPLE, &yields);
    builder_run(builder, "main;g", 1000);
    builder_finish(builder);
    sandbox_write(box, "p.acct", "X Total Name\nX 1.200 f\nX 2.000 g\n");
    assert_int_equal(sandbox_run(box, "ana exp.db --acct p.acct --strict"), 84);
    assert_string_equal(sandbox_read(box, "discrepancy.out"), "g/ Total\n");
}

/* Kernel time that an ordinary user's samples cannot place, after f and after h. */
static void a_short_kernel_gap_at_an_edge_is_excused(void **state)
{
    Sandbox *box = *state;
    Builder *builder = builder_new(sandbox_path(box, "exp.db"));
    builder_run(builder, "main;f", 200);
    builder_add(builder, BUILDER_RUNNING, "main;<Kernel>", 35L * BUILDER_PERIOD);
    builder_run(builder, "main", 1);
    builder_run(builder, "main;g", 200);
    builder_run(builder, "main;h", 200);
    builder_add(builder, BUILDER_RUNNING, "main;<Kernel>", 100L * BUILDER_PERIOD);
    builder_finish(builder);
    sandbox_write(box, "p.acct", "X CPU Name\nX 0.235 f\nX 0.235 g\nX 0.300 h\n");
    assert_int_equal(sandbox_run(box, "ana exp.db --acct p.acct --strict"), 84);
    assert_string_equal(sandbox_read(box, "discrepancy.out"), "g/ Cpu\nh/ Cpu\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(honest_profiles_pass),
        sandbox_test(an_error_of_a_tenth_fails),
        sandbox_test(a_vanished_function_fails),
        sandbox_test(stolen_time_is_excused_and_no_other),
        sandbox_test(yields_at_an_edge_are_excused),
        sandbox_test(a_short_kernel_gap_at_an_edge_is_excused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
