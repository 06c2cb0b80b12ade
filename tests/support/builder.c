#include "tests/support/builder.h"

#include "tests/support/test.h"

#include <stdlib.h>

enum {
    FUNCTION_SIZE = 0x1000,
};

/* Adds the row unless one was added under this key, which it takes over. */
static Id intern(Builder *builder, TableId table, const void *row, char *key)
{
    Id id = GPOINTER_TO_UINT(g_hash_table_lookup(builder->ids, key));
    if (!id)
        id = writer_add(builder->writer, table, row);
    g_hash_table_replace(builder->ids, key, GUINT_TO_POINTER(id));
    return id;
}

static Id builder_frame(Builder *builder, const char *text)
{
    static const char *const named[FRAME_KIND_COUNT] = {
        [FRAME_UNKNOWN] = "<Unknown>",
        [FRAME_KERNEL] = "<Kernel>",
        [FRAME_UNSAMPLED] = "<Unsampled>",
        [FRAME_CUT_COPY] = "<Truncated-stack>",
    };
    char *key = g_strconcat("frame ", text, NULL);
    for (FrameKind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (g_strcmp0(text, named[kind]) == 0)
            return intern(builder, TABLE_FRAME, &(FrameRow){.kind = kind}, key);

    g_auto(GStrv) place = g_strsplit(text, "+", 2);
    g_auto(GStrv) name = g_strsplit(place[0], "@", 2);
    g_autofree char *path = g_strconcat("/no/such/", name[1] ? name[1] : "prog", NULL);
    Id object = intern(builder, TABLE_OBJECT, &(ObjectRow){OBJECT_ELF, path, "", false},
                       g_strconcat("object ", path, NULL));
    uint64_t start = (uint64_t)g_str_hash(name[0]) * FUNCTION_SIZE;
    Id symbol = intern(builder, TABLE_SYMBOL, &(SymbolRow){object, start, FUNCTION_SIZE, name[0]},
                       g_strconcat("symbol ", place[0], NULL));
    uint64_t address = start + (place[1] ? strtoull(place[1], NULL, 0) : 0);
    return intern(builder, TABLE_FRAME, &(FrameRow){FRAME_EXACT, object, symbol, address, 0}, key);
}

Id builder_stack(Builder *builder, const char *stack)
{
    g_auto(GStrv) frames = g_strsplit(stack, ";", -1);
    Id id = 0;
    for (char **frame = frames; *frame; frame++) {
        StackRow row = {id, builder_frame(builder, *frame)};
        id = intern(builder, TABLE_STACK, &row, g_strdup_printf("%u %u", row.parent, row.frame));
    }
    return id;
}

Builder *builder_new(const char *path)
{
    static const EventRow states[] = {
        {"cpu", ROLE_RUNNING, BUILDER_PERIOD, 1},
        {"runnable", ROLE_RUNNABLE, 0, 1},
        {"blocked", ROLE_BLOCKED, 0, 1},
        {"lock", ROLE_LOCK, 0, 1},
    };
    g_autoptr(GError) error = NULL;
    Writer *writer = writer_new(path, &error);
    assert_no_error(error);

    Builder *builder = g_new0(Builder, 1);
    builder->writer = writer;
    builder->ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    builder->run = (RunRow){.mode = "sample",
                            .command = "prog",
                            .host = "host",
                            .rank = -1,
                            .arch = "x86_64",
                            .cpus = 2};
    writer_add(writer, TABLE_RUN, &builder->run);
    builder->run.finished = true;
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        writer_add(writer, TABLE_EVENT, &states[i]);
    builder_process(builder, 100, "prog");
    return builder;
}

void builder_finish(Builder *builder)
{
    builder->run.duration = MAX(builder->run.duration, builder->now);
    writer_replace(builder->writer, TABLE_RUN, 1, &builder->run);
    g_autoptr(GError) error = NULL;
    writer_close(builder->writer, &error);
    writer_free(builder->writer);
    g_hash_table_unref(builder->ids);
    g_free(builder);
    assert_no_error(error);
}

Id builder_process(Builder *builder, int32_t pid, const char *name)
{
    Id process = writer_add(builder->writer, TABLE_PROCESS, &(ProcessRow){0, pid, name});
    ThreadRow thread = {process, pid, name, builder->now, 0};
    return builder->thread = writer_add(builder->writer, TABLE_THREAD, &thread);
}

Id builder_event(Builder *builder, const char *name, uint64_t period, double scale)
{
    return writer_add(builder->writer, TABLE_EVENT, &(EventRow){name, ROLE_COUNT, period, scale});
}

static void add_sample(Builder *builder, Id event, Id stack, int64_t weight)
{
    if (event <= BUILDER_LOCK)
        builder->now += weight;
    SampleRow row = {builder->now, weight, builder->thread, event, stack, builder->cpu, 1};
    writer_add(builder->writer, TABLE_SAMPLE, &row);
}

void builder_run(Builder *builder, const char *stack, int milliseconds)
{
    Id id = builder_stack(builder, stack);
    for (int i = 0; i < milliseconds; i++)
        add_sample(builder, BUILDER_RUNNING, id, BUILDER_PERIOD);
}

void builder_add(Builder *builder, Id event, const char *stack, int64_t weight)
{
    add_sample(builder, event, builder_stack(builder, stack), weight);
}

void builder_mark(Builder *builder, const char *label)
{
    writer_add(builder->writer, TABLE_MARK, &(MarkRow){builder->now, builder->thread, label});
}
