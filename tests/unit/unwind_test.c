/* The unwinder: on constructed stacks, on garbage, and beside libdwfl on real samples. */
#include "collect/event.h"
#include "collect/sample/deep.h"
#include "collect/sample/loader.h"
#include "collect/stream.h"
#include "collect/system.h"
#include "collect/unwind/unwind.h"
#include "tests/support/tape.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/ioctl.h>

enum {
    BASE = 0x7000
};

void _start(void);

/* This process's own code. */
typedef struct {
    Catalog *catalog;
    Loader *loader;
    Unwinder *unwinder;
    Space space;
} Self;

static void add_code(const MappedCode *code, void *data)
{
    Self *self = data;
    if (!mapped_code_is_anonymous(code))
        space_map(&self->space, loader_load(self->loader, code));
}

static void self_init(Self *self, Tape *tape)
{
    self->catalog = catalog_new(tape->writer, 64 << 20);
    self->loader = loader_new(self->catalog);
    self->unwinder = unwinder_new(self->catalog);
    space_init(&self->space, NULL);
    mapped_code_foreach(getpid(), add_code, self);
}

static void self_clear(Self *self)
{
    space_clear(&self->space);
    unwinder_free(self->unwinder);
    loader_free(self->loader);
    catalog_free(self->catalog);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Self, self_clear)

static void frame_pointers_cross_generated_code(void **state)
{
    g_auto(Self) self;
    self_init(&self, *state);
    space_map(&self.space, (Mapping){0x100, 0x200, 0,
                                     catalog_add_module(self.catalog, OBJECT_JIT, "[jit]", NULL)});
    uint64_t stack[] = {BASE + 16, 0x120, BASE + 32, 0x130, BASE + 48, 0x140};
    Cursor cursor = cursor_from_pointers(0x110, BASE, (uint8_t *)stack, sizeof stack);
    cursor_set(&cursor, ARCH.fp, BASE);

    Walk walk = unwinder_walk(self.unwinder, &self.space, cursor);
    assert_int_equal(walk.count, 5);
    assert_int_equal(walk.cut, FRAME_CUT_COPY);
    assert_int_equal(catalog_frame_row(self.catalog, walk.frames[0])->kind, FRAME_EXACT);
    assert_int_equal(catalog_frame_row(self.catalog, walk.frames[3])->kind, FRAME_RETURN);
    assert_int_equal(catalog_frame_row(self.catalog, walk.frames[3])->address, 0x140);

    stack[2] = BASE; /* a loop */
    walk = unwinder_walk(self.unwinder, &self.space, cursor);
    assert_int_equal(walk.cut, FRAME_CUT_GARBAGE);
    assert_true(walk.count <= 4);
}

static void a_rule_may_be_an_expression_or_lack_its_register(void **state G_GNUC_UNUSED)
{
    const uint64_t stack[] = {BASE + 24, 0, 0x1234, 0};
    const Dwarf_Op ops[] = {{DW_OP_bregx, ARCH.sp, 0, 0}, {.atom = DW_OP_deref}};
    g_autofree CfiRule *rule = g_malloc(sizeof *rule + sizeof(CfiValue));
    *rule = (CfiRule){
        {.how = CFI_IS_EXPRESSION, .op_count = 2, .ops = ops}, .return_column = 1, .count = 1};
    rule->saved[0] = (CfiValue){.reg = 1, .how = CFI_AT_CFA, .offset = -8};

    FrameKind cut;
    Cursor cursor = cursor_from_pointers(1, BASE, (const uint8_t *)stack, sizeof stack);
    assert_true(cursor_step(&cursor, rule, &cut));
    assert_int_equal(cursor.registers[ARCH.pc], 0x1234);
    assert_int_equal(cursor.registers[ARCH.sp], BASE + 24);
    assert_false(cursor_step(&cursor, ARCH.frame_pointer_rule, &cut));
    assert_int_equal(cut, FRAME_CUT_REGISTER);
}

/* Past the first instructions of _start, whose unwind entry then says that it has no caller. */
#define IN_START ((uintptr_t)_start + 12)

#ifdef __x86_64__
extern const char in_growing[], after_growing[], in_leaping[];
__asm__(".pushsection .text\n"
        ".type growing, @function\n"
        "growing: .cfi_startproc\n"
        "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "sub %rdi, %rsp\n"
        "in_growing: leave; ret; .cfi_endproc\n"
        ".size growing, . - growing\n"
        ".type starter, @function\n"
        "starter: .cfi_startproc; .cfi_undefined %rip\n"
        "call growing\n"
        "after_growing: ret; .cfi_endproc\n"
        ".size starter, . - starter\n"
        ".type leaping, @function\n"
        "leaping: .cfi_startproc; .cfi_def_cfa %rdi, 0\n"
        ".cfi_register %rsp, %r8; .cfi_register %rip, %rdx; nop\n"
        "in_leaping: jmp *%rdx; .cfi_endproc\n"
        ".size leaping, . - leaping\n"
        ".popsection");

static void a_call_that_alloca_has_kept_is_not_taken_for_the_caller(void **state)
{
    g_auto(Self) self;
    self_init(&self, *state);
    uint64_t stack[] = {0, 0, 0, 0, 0, (uintptr_t)after_growing, 0};
    Cursor cursor =
        cursor_from_pointers((uintptr_t)in_growing, BASE, (uint8_t *)stack, sizeof stack);
    assert_true(unwinder_walk(self.unwinder, &self.space, cursor).complete);
    stack[1] = stack[5];
    Walk walk = unwinder_walk(self.unwinder, &self.space, cursor);
    assert_false(walk.complete);
    assert_int_equal(walk.count, 2);
}

static void longjmp_is_under_the_frame_that_it_goes_to(void **state)
{
    enum {
        RDX = 1,
        RDI = 5,
        R8 = 8
    };
    g_auto(Self) self;
    self_init(&self, *state);
    Cursor cursor = cursor_from_pointers((uintptr_t)in_leaping, BASE, NULL, 0);
    cursor_set(&cursor, RDI, BASE / 2);
    cursor_set(&cursor, R8, BASE + 64);
    cursor_set(&cursor, RDX, IN_START);
    assert_true(unwinder_walk(self.unwinder, &self.space, cursor).complete);
}
#endif

/* A recursion in generated code, of which a sample holds a quarter. */
typedef struct {
    Self self;
    DeepStacks *deep;
    uint64_t frames[1024][2];
} Recursion;

static void recursion_init(Recursion *recursion, Tape *tape)
{
    Self *self = &recursion->self;
    self_init(self, tape);
    space_map(
        &self->space,
        (Mapping){0x100, 0x200, 0, catalog_add_module(self->catalog, OBJECT_JIT, "[jit]", NULL)});
    recursion->deep = deep_stacks_new(self->unwinder);
    for (size_t i = 0; i < G_N_ELEMENTS(recursion->frames); i++) {
        recursion->frames[i][0] = (uintptr_t)(recursion->frames + i + 1);
        recursion->frames[i][1] = i < 1000 ? 0x120 : IN_START;
    }
}

static void recursion_clear(Recursion *recursion)
{
    deep_stacks_free(recursion->deep);
    self_clear(&recursion->self);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recursion, recursion_clear)

/* Takes a sample and then a snapshot under each of `callers`, a letter each, and returns how many
 * samples were completed. */
static int recurse_under(Recursion *recursion, const char *callers)
{
    int complete = 0;
    for (; *callers; callers++) {
        uint64_t sp = (uintptr_t)recursion->frames, caller = 0x130 + (uint64_t)*callers;
        recursion->frames[999][1] = caller;
        Cursor cursor = cursor_from_pointers(0x110, sp, (const uint8_t *)recursion->frames,
                                             sizeof recursion->frames / 4);
        cursor_set(&cursor, ARCH.fp, sp);
        int64_t time = system_now(), before = system_clock(CLOCK_THREAD_CPUTIME_ID);
        deep_stacks_snapshot(recursion->deep);
        g_usleep((gulong)(system_clock(CLOCK_THREAD_CPUTIME_ID) - before) / 100); /* its duty */

        Walk walk =
            deep_stacks_walk(recursion->deep, getpid(), time, &recursion->self.space, cursor);
        if (walk.complete)
            assert_int_equal(catalog_frame_row(recursion->self.catalog, walk.frames[1000])->address,
                             caller);
        complete += walk.complete;
    }
    return complete;
}

/* Snapshots that come late are not used, so each step is repeated until it has its effect. */
static void a_deep_stack_is_completed_until_its_callers_flicker(void **state)
{
    enum {
        TRIES = 1000
    };
    g_auto(Recursion) recursion;
    recursion_init(&recursion, *state);
    assert_int_equal(recurse_under(&recursion, "aaaaaa"), 0);
    for (const char *const *phase = (const char *[]){"aaaa", "bbbb", NULL}; *phase; phase++) {
        for (int tries = 0; recurse_under(&recursion, *phase) == 0; tries++)
            assert_true(tries < TRIES);
    }
    for (int tries = 0; recurse_under(&recursion, "bbbbbbbbbbbb") > 0; tries++) {
        assert_true(tries < TRIES);
        recurse_under(&recursion, "a");
    }
}

static uint64_t plausible_word(const Space *space, GRand *random, size_t stack_size)
{
    const Mapping *code =
        &g_array_index(space->mappings, Mapping, g_rand_int(random) % space->mappings->len);
    if (g_rand_boolean(random))
        return code->start + g_rand_int(random) % (code->end - code->start);
    return g_rand_boolean(random) ? BASE + g_rand_int(random) % stack_size
                                  : -(uint64_t)g_rand_int(random);
}

static void garbage_ends_in_a_stack_that_says_so(void **state)
{
    g_auto(Self) self;
    self_init(&self, *state);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t stack[128];
    for (int round = 0; round < 5000; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
            stack[i] = plausible_word(&self.space, random, sizeof stack);
        Cursor cursor = cursor_from_pointers(stack[0], BASE, (uint8_t *)stack, sizeof stack);
        if (round % 2)
            cursor_set(&cursor, ARCH.fp, stack[1]);
        Walk walk = unwinder_walk(self.unwinder, &self.space, cursor);
        FrameKind root = catalog_frame_row(self.catalog, walk.frames[walk.count - 1])->kind;
        assert_true(frame_kind_is_cut(root) != walk.complete);
    }
}

typedef struct {
    Self self;
    Dwfl *dwfl;
    Cursor cursor;
    GArray *pcs;
    int compared;
} Oracle;

static pid_t only_thread(Dwfl *dwfl G_GNUC_UNUSED, void *oracle, void **thread)
{
    bool first = *thread == NULL;
    *thread = oracle;
    return first ? getpid() : 0;
}

static bool read_word(Dwfl *dwfl G_GNUC_UNUSED, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
    /* A register that has been popped lies just below the copy, and libdwfl would lose it. */
    const Cursor *cursor = &((Oracle *)data)->cursor;
    *word = cursor->registers[ARCH.fp];
    return cursor_read(cursor, address, word) || cursor->stack.address - address <= 128;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
    const Cursor *cursor = &((Oracle *)data)->cursor;
    dwfl_thread_state_register_pc(thread, cursor->registers[ARCH.pc]);
    return dwfl_thread_state_registers(thread, 0, ARCH.pc, cursor->registers);
}

static int collect_pc(Dwfl_Frame *frame, void *pcs)
{
    Dwarf_Addr pc;
    if (dwfl_frame_pc(frame, &pc, NULL))
        g_array_append_val(pcs, pc);
    return DWARF_CB_OK;
}

static void compare_with_libdwfl(const Record *record, void *data)
{
    Oracle *oracle = data;
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    SampleBody body = record_sample(record, (SampleLayout){false, ARCH.sample_count});
    oracle->cursor = cursor_from_sample(body.registers, body.stack, body.stack_size);
    /* Without an unwind entry, as in some stubs, libdwfl guesses. */
    const Mapping *top = space_find(&oracle->self.space, oracle->cursor.registers[ARCH.pc]);
    if (!top || top->module->kind != OBJECT_ELF ||
        !object_cfi_rule(top->module->object, oracle->cursor.registers[ARCH.pc] - top->bias))
        return;
    g_array_set_size(oracle->pcs, 0);
    if (dwfl_getthread_frames(oracle->dwfl, getpid(), collect_pc, oracle->pcs) != 0 ||
        g_array_index(oracle->pcs, Dwarf_Addr, oracle->pcs->len - 1) - (uintptr_t)_start > 64)
        return;

    Walk walk = unwinder_walk(oracle->self.unwinder, &oracle->self.space, oracle->cursor);
    assert_true(walk.complete);
    assert_int_equal(walk.count, oracle->pcs->len);
    for (size_t i = 0; i < walk.count; i++) {
        Dwarf_Addr pc = g_array_index(oracle->pcs, Dwarf_Addr, i);
        assert_int_equal(catalog_frame_row(oracle->self.catalog, walk.frames[i])->address,
                         pc - space_find(&oracle->self.space, pc)->bias);
    }
    oracle->compared++;
}

static void run_query(int signal G_GNUC_UNUSED)
{
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    sqlite3_exec(db,
                 "CREATE TABLE t AS WITH c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c LIMIT 500)"
                 " SELECT printf('%f', x * 7919 % 500) AS y FROM c; CREATE INDEX i ON t(y)",
                 NULL, NULL, NULL);
    sqlite3_close(db);
}

static int sample_self(Stream *stream)
{
    enum {
        RING_BYTES = 2 << 20
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) events = event_list_new();
    assert_true(event_list_parse(events, "task-clock:u", NULL));
    const Event *clock = events->pdata[0];
    struct perf_event_attr attr = clock->attr;
    stream_configure(&attr, RING_BYTES);
    attr.disabled = true;
    attr.sample_period = 200000;
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = ARCH.sample_mask;
    attr.sample_stack_user = 60000;
    int fd = event_open(clock, &attr, 0, -1, -1, &error);
    if (fd >= 0)
        stream_map(stream, fd, 0, RING_BYTES, (SampleLayout){false, ARCH.sample_count}, &error);
    assert_no_error(error);
    return fd;
}

static void agrees_with_libdwfl_on_real_samples(void **state)
{
    static const Dwfl_Callbacks FILES = {.find_elf = dwfl_linux_proc_find_elf,
                                         .find_debuginfo = dwfl_build_id_find_debuginfo};
    static const Dwfl_Thread_Callbacks THREADS = {.next_thread = only_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    g_autoptr(GArray) pcs = g_array_new(false, false, sizeof(Dwarf_Addr));
    Oracle oracle = {.dwfl = dwfl_begin(&FILES), .pcs = pcs};
    self_init(&oracle.self, *state);
    assert_int_equal(dwfl_linux_proc_report(oracle.dwfl, getpid()), 0);
    dwfl_report_end(oracle.dwfl, NULL, NULL);
    assert_true(dwfl_attach_state(oracle.dwfl, NULL, getpid(), &THREADS, &oracle));

    g_autoptr(Stream) stream = stream_new();
    g_auto(Fd) fd = sample_self(stream);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = run_query}, NULL); /* only ever raised */
    for (int round = 0; oracle.compared < 2000 && round < 5000; round++) {
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        run_query(0);
        raise(SIGUSR1);
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        stream_read(stream, system_now(), compare_with_libdwfl, &oracle);
    }
    assert_true(oracle.compared >= 2000);
    dwfl_end(oracle.dwfl);
    self_clear(&oracle.self);
}

int main(void)
{
    g_unsetenv("DEBUGINFOD_URLS");
    const struct CMUnitTest tests[] = {
        tape_test(frame_pointers_cross_generated_code),
        cmocka_unit_test(a_rule_may_be_an_expression_or_lack_its_register),
#ifdef __x86_64__
        tape_test(a_call_that_alloca_has_kept_is_not_taken_for_the_caller),
        tape_test(longjmp_is_under_the_frame_that_it_goes_to),
#endif
        tape_test(a_deep_stack_is_completed_until_its_callers_flicker),
        tape_test(garbage_ends_in_a_stack_that_says_so),
        tape_test(agrees_with_libdwfl_on_real_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
