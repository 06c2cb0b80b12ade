#include "tests/support/tape.h"

#include <inttypes.h>
#include <unistd.h>

int tape_setup(void **state)
{
    Tape *tape = *state = g_new0(Tape, 1);
    close(g_file_open_tmp("recana-tape-XXXXXX", &tape->path, NULL));
    tape->writer = writer_new(tape->path, NULL);
    if (!tape->writer)
        return -1;
    RunRow run = {"sample", "test", "host", -1, "x86_64", "", "", .cpus = 1, .finished = true};
    writer_add(tape->writer, TABLE_RUN, &run);
    return 0;
}

int tape_teardown(void **state)
{
    Tape *tape = *state;
    writer_free(tape->writer);
    g_clear_pointer(&tape->experiment, experiment_free);
    unlink(tape->path);
    g_free(tape->path);
    g_free(tape);
    return 0;
}

void tape_rewind(Tape *tape)
{
    g_autoptr(GError) error = NULL;
    if (writer_close(tape->writer, &error))
        tape->experiment = experiment_read(tape->path, &error);
    assert_no_error(error);
}

#define ROW(Type, table, id) (&((const Type *)experiment_rows(experiment, table))[id])

static void spell_stack(const Experiment *experiment, Id id, GString *text)
{
    static const char *const NAMED[] = {
        [FRAME_UNKNOWN] = "<Unknown>", "<Kernel>", "<Unsampled>", "<Memory-cap>"};
    const StackRow *stack = ROW(StackRow, TABLE_STACK, id);
    const FrameRow *frame = ROW(FrameRow, TABLE_FRAME, stack->frame);
    if (stack->parent) {
        spell_stack(experiment, stack->parent, text);
        g_string_append_c(text, ';');
    }
    if (frame->symbol)
        g_string_append(text, ROW(SymbolRow, TABLE_SYMBOL, frame->symbol)->name);
    else if (frame->object)
        g_string_append_printf(text, "%s+%" PRIx64,
                               ROW(ObjectRow, TABLE_OBJECT, frame->object)->path, frame->address);
    else
        g_string_append(text, frame_kind_is_cut(frame->kind) ? "<Cut>" : NAMED[frame->kind]);
}

int64_t tape_weight(const Tape *tape, EventRole role, const char *glob)
{
    const Experiment *experiment = tape->experiment;
    int64_t weight = 0;
    for (Id id = 1; id <= experiment_count(experiment, TABLE_SAMPLE); id++) {
        const SampleRow *sample = ROW(SampleRow, TABLE_SAMPLE, id);
        g_autoptr(GString) text = g_string_new(NULL);
        spell_stack(experiment, sample->stack, text);
        if (ROW(EventRow, TABLE_EVENT, sample->event)->role == role &&
            g_pattern_match_simple(glob, text->str))
            weight += sample->weight;
    }
    return weight;
}
