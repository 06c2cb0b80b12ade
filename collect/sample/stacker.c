#include "collect/sample/stacker.h"

#include "collect/sample/deep.h"
#include "format/object/kallsyms.h"

struct Stacker {
    Books *books;
    Tasks *tasks;
    Unwinder *unwinder;
    DeepStacks *deep;
    Module *kernel;
    Kallsyms *kallsyms;
};

Stacker *stacker_new(Books *books, Tasks *tasks, Unwinder *unwinder)
{
    Stacker *stacker = g_new(Stacker, 1);
    *stacker = (Stacker){
        .books = books,
        .tasks = tasks,
        .unwinder = unwinder,
        .deep = deep_stacks_new(unwinder),
        .kernel = catalog_add_module(books->catalog, OBJECT_KERNEL, "[kernel]", NULL),
        .kallsyms = kallsyms_new(KALLSYMS_PATH),
    };
    return stacker;
}

void stacker_free(Stacker *stacker)
{
    deep_stacks_free(stacker->deep);
    kallsyms_free(stacker->kallsyms);
    g_free(stacker);
}

static SampleStacks user_stack(Stacker *stacker, Thread *thread, int64_t time,
                               const SampleBody *body)
{
    const SampleStacks none = {.complete = true};
    if (!body->registers)
        return none;
    Process *process = thread->process;
    const Space *space = tasks_space(stacker->tasks, process);
    /* The frames of a 32-bit program are made of words of another size. */
    Cursor cursor =
        cursor_from_sample(body->registers, body->stack, body->is_32_bit ? 0 : body->stack_size);
    Walk walk = unwinder_walk(stacker->unwinder, space, cursor);
    if (process->in_exec && body->kernel_count && !walk.complete)
        return none;
    process->in_exec = false;
    if (!walk.complete && walk.cut == FRAME_CUT_COPY && !body->is_32_bit)
        walk = deep_stacks_walk(stacker->deep, thread->tid, time, space, cursor);
    return (SampleStacks){.user =
                              catalog_stack_of(stacker->books->catalog, 0, walk.frames, walk.count),
                          .complete = walk.complete};
}

static Id add_kernel_frames(Stacker *stacker, Id stack, const SampleBody *body)
{
    Catalog *catalog = stacker->books->catalog;
    for (size_t i = body->kernel_count; i-- > 0;)
        stack = catalog_stack(catalog, stack,
                              catalog_frame(catalog, stacker->kernel,
                                            i ? FRAME_RETURN : FRAME_EXACT, body->kernel[i]));
    return stack ? stack : books_named_stack(stacker->books, 0, FRAME_KERNEL);
}

SampleStacks stacker_stack(Stacker *stacker, Thread *thread, int64_t time, const SampleBody *body)
{
    SampleStacks stacks = user_stack(stacker, thread, time, body);
    stacks.whole = add_kernel_frames(stacker, stacks.user, body);
    return stacks;
}

bool stacker_snapshot(Stacker *stacker)
{
    return deep_stacks_snapshot(stacker->deep);
}

static bool find_kernel_function(void *kallsyms, uint64_t address, Symbol *function)
{
    return kallsyms_function_at(kallsyms, address, function);
}

void stacker_name_kernel_frames(Stacker *stacker)
{
    catalog_name_frames(stacker->books->catalog, stacker->kernel, find_kernel_function,
                        stacker->kallsyms);
    g_array_set_size(stacker->kernel->unnamed, 0);
}
