#include "collect/exact/census.h"

#include "collect/sample/jit.h"
#include "collect/sample/loader.h"
#include "collect/segments.h"
#include "format/object/decode.h"

#include <inttypes.h>

enum {
    LOG_LIMIT = 1 << 16,
    LOG_LINES_SHOWN = 8,
};

typedef struct {
    Id id;
    ThreadRow row;
} Thread;

/* A sample, which later reports of the same instruction add to. */
typedef struct {
    Id id;
    int64_t weight;
} Total;

typedef struct {
    Id id;
    bool complete;
    GHashTable *threads; /* by tid */
    Segments *segments;
    Space space; /* of its code in files */
    Jit *jit;
    IdMap places;   /* numbers each stack of each thread */
    GArray *totals; /* for each of those, of each event */
} Program;

struct Census {
    Session *session;
    Catalog *catalog;
    Loader *loader;
    GHashTable *programs;                            /* the latest of each pid */
    Id events[WIRE_EVENTS], last_frame, last_symbol; /* whose code has been stored */
    uint64_t instructions;
    unsigned program_count, incomplete;
    GString *log;
    char *undecoded; /* the first instruction that Valgrind could not run */
};

static int64_t now(const Census *census)
{
    return system_now() - census->session->epoch;
}

static void program_forget_totals(Program *program)
{
    id_map_clear(&program->places);
    program->places = (IdMap){0};
    g_clear_pointer(&program->totals, g_array_unref);
}

static void program_free(void *data)
{
    Program *program = data;
    program_forget_totals(program);
    g_hash_table_unref(program->threads);
    segments_free(program->segments);
    space_clear(&program->space);
    g_clear_pointer(&program->jit, jit_free);
    g_free(program);
}

Census *census_new(Session *session)
{
    static const char *const names[WIRE_EVENTS] = {
        [WIRE_EXECUTED] = EVENT_INSTRUCTIONS,
        [WIRE_TAKEN] = EVENT_TAKEN,
        [WIRE_LOADS] = EVENT_LOADS,
        [WIRE_STORES] = EVENT_STORES,
    };
    Census *census = g_new0(Census, 1);
    census->session = session;
    census->catalog = catalog_new(session->writer, SIZE_MAX);
    census->loader = loader_new(census->catalog);
    census->programs = g_hash_table_new_full(NULL, NULL, NULL, program_free);
    census->log = g_string_new(NULL);
    for (WireEvent event = 0; event < WIRE_EVENTS; event++) {
        EventRow row = {.name = names[event], .role = ROLE_COUNT, .scale = 1};
        census->events[event] = writer_add(session->writer, TABLE_EVENT, &row);
    }
    return census;
}

void census_free(Census *census)
{
    g_hash_table_unref(census->programs);
    loader_free(census->loader);
    catalog_free(census->catalog);
    g_string_free(census->log, true);
    g_free(census->undecoded);
    g_free(census);
}

static Program *find_program(const Census *census, int32_t pid)
{
    return g_hash_table_lookup(census->programs, GINT_TO_POINTER(pid));
}

static void begin_program(Census *census, const WireMessage *message)
{
    const Program *earlier = find_program(census, message->pid);
    const Program *parent = earlier ? earlier : find_program(census, message->parent);
    ProcessRow row = {parent ? parent->id : 0, message->pid, message->text};
    Program *program = g_new0(Program, 1);
    program->id = writer_add(census->session->writer, TABLE_PROCESS, &row);
    space_init(&program->space, NULL);
    program->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    program->segments = segments_new(census->session->writer, program->id);
    g_hash_table_insert(census->programs, GINT_TO_POINTER(message->pid), program);
    census->program_count++;
    census->incomplete++;
}

static void update_thread(Census *census, Program *program, const WireMessage *message)
{
    Thread *thread = g_hash_table_lookup(program->threads, GINT_TO_POINTER(message->tid));
    if (!thread) {
        thread = g_new0(Thread, 1);
        thread->row = (ThreadRow){program->id, message->tid, .started = now(census)};
        thread->id = writer_add(census->session->writer, TABLE_THREAD, &thread->row);
        g_hash_table_insert(program->threads, GINT_TO_POINTER(message->tid), thread);
    }
    ThreadRow row = thread->row;
    row.name = message->text;
    row.ended = now(census);
    writer_replace(census->session->writer, TABLE_THREAD, thread->id, &row);
}

/* The module of a message's mapping, and what to take from an address there to get the module's. */
static Module *find_module(Census *census, Program *program, const WireMessage *message,
                           uint64_t *bias)
{
    const WireMapping *range = &message->mapping;
    MappedCode code = {.pid = message->pid,
                       .parent = message->pid,
                       .start = range->start,
                       .end = range->end,
                       .offset = range->offset,
                       .path = message->text,
                       .build_id = "",
                       .inode = range->inode};
    if (!mapped_code_is_anonymous(&code)) {
        const Mapping *known = message->count ? space_find(&program->space, code.start) : NULL;
        Mapping mapping = known ? *known : loader_load(census->loader, &code);
        if (mapping.module && !known)
            space_map(&program->space, mapping);
        *bias = mapping.bias;
        if (mapping.module)
            return mapping.module;
    }
    *bias = 0;
    if (!program->jit)
        program->jit = jit_new(census->catalog, message->pid, census->session->run.started);
    return jit_module(program->jit);
}

/* Keeps the code of a new frame, without which its counts would have no mnemonic once the binary is
 * rebuilt: its whole function, or else the one instruction. */
static void store_code(Census *census, Module *module, Id frame, const WireCount *count)
{
    if (frame <= census->last_frame)
        return;
    census->last_frame = frame;
    const FrameRow *row = catalog_frame_row(census->catalog, frame);
    if (row->symbol && row->symbol <= census->last_symbol)
        return;
    census->last_symbol = MAX(census->last_symbol, row->symbol);

    Symbol extent = {
        .address = row->address, .size = MIN(count->length, sizeof count->code), .name = ""};
    Blob bytes = {count->code, extent.size};
    if (row->symbol && object_function_at(module->object, row->address, &extent)) {
        bytes.data = object_bytes(module->object, extent.address, &bytes.size);
        bytes.size = bytes.data ? MIN(bytes.size, extent.size) : 0;
    }
    if (bytes.size)
        writer_add(census->session->writer, TABLE_CODE,
                   &(CodeRow){module->id, extent.address, bytes.size, extent.name, bytes});
}

static void add_count(Census *census, Program *program, SampleRow sample, const WireCount *count)
{
    if (!program->totals)
        program->totals = g_array_new(false, true, sizeof(Total));
    Id place = id_map_intern(&program->places, id_pair(sample.thread, sample.stack));
    g_array_set_size(program->totals, MAX(program->totals->len, place * WIRE_EVENTS));
    Total *totals = &g_array_index(program->totals, Total, (size_t)(place - 1) * WIRE_EVENTS);
    for (WireEvent event = 0; event < WIRE_EVENTS; event++) {
        if (!count->counts[event])
            continue;
        sample.event = census->events[event];
        sample.weight = totals[event].weight += (int64_t)count->counts[event];
        writer_put(census->session->writer, TABLE_SAMPLE, &totals[event].id, &sample);
    }
    census->instructions += count->counts[WIRE_EXECUTED];
}

static void add_counts(Census *census, Program *program, const WireMessage *message)
{
    uint64_t bias;
    Module *module = find_module(census, program, message, &bias);
    const Thread *thread = g_hash_table_lookup(program->threads, GINT_TO_POINTER(message->tid));
    SampleRow sample = {.time = now(census), .thread = thread ? thread->id : 0};

    for (uint32_t i = 0; thread && i < message->count; i++) {
        const WireCount *count = &message->counts[i];
        Id frame = catalog_frame(census->catalog, module, FRAME_EXACT, count->address - bias);
        store_code(census, module, frame, count);
        sample.stack = catalog_stack(census->catalog, 0, frame);
        add_count(census, program, sample, count);
    }
}

/* Bytes that our decoder refuses too would have stopped the program without Valgrind as well. */
static void note_undecoded(Census *census, Program *program, const WireMessage *message)
{
    g_autoptr(Decoder) decoder = decoder_new(NATIVE_ARCH, NULL);
    const WireCount *count = &message->counts[0];
    uint64_t bias;
    const Module *module = find_module(census, program, message, &bias);
    Instruction instruction;
    if (census->undecoded || !decoder ||
        !decoder_decode(decoder, count->code, MIN(count->length, sizeof count->code),
                        count->address - bias, &instruction))
        return;
    g_autofree char *text = decoder_text(decoder);
    census->undecoded = g_strdup_printf("Valgrind cannot run \"%s\" at %s+0x%" PRIx64, text,
                                        module->path, instruction.address);
}

static void add_segment(Program *program, const WireMessage *message)
{
    const WireMapping *mapping = &message->mapping;
    SegmentRow row = {
        .kind = mapping->area == WIRE_AREA_BSS    ? SEGMENT_BSS
                : mapping->area == WIRE_AREA_HEAP ? SEGMENT_HEAP
                : mapping->area == WIRE_AREA_STACK
                    ? SEGMENT_STACK
                    : segment_kind_of(message->text[0], mapping->writable, mapping->executable),
        .path = message->text,
        .base = mapping->start,
        .end = mapping->end,
        .resident = (int64_t)mapping->resident,
        .refs = (int64_t)mapping->references,
    };
    segments_add(program->segments, &row);
}

static void set_complete(Census *census, Program *program, bool complete)
{
    census->incomplete += program->complete - complete;
    program->complete = complete;
    program_forget_totals(program);
}

void census_receive(Census *census, WireMessage *message, size_t size)
{
    if (size <= offsetof(WireMessage, text) || message->magic != WIRE_MAGIC) {
        if (census->log->len < LOG_LIMIT)
            g_string_append_len(census->log, (const char *)message, (gssize)size);
        return;
    }
    message->text[WIRE_TEXT_MAX - 1] = '\0';
    message->count = MIN(message->count, WIRE_COUNTS_MAX);
    if (message->kind == WIRE_PROGRAM)
        begin_program(census, message);
    Program *program = find_program(census, message->pid);
    if (!program)
        return;
    if (message->kind == WIRE_THREAD)
        update_thread(census, program, message);
    else if (message->kind == WIRE_CODE)
        add_counts(census, program, message);
    else if (message->kind == WIRE_UNDECODED)
        note_undecoded(census, program, message);
    else if (message->kind == WIRE_SEGMENT)
        add_segment(program, message);
    else if (message->kind == WIRE_COMPLETE || message->kind == WIRE_RESUMED)
        set_complete(census, program, message->kind == WIRE_COMPLETE);
}

/* Passes on the lines of Valgrind's log that hold `word`, each once. */
static void relay_log(const Census *census, const char *word)
{
    GString *notes = census->session->notes;
    g_auto(GStrv) lines = g_strsplit(census->log->str, "\n", -1);
    for (int i = 0, shown = 0; lines[i] && shown < LOG_LINES_SHOWN; i++) {
        const char *line = lines[i] + strspn(lines[i], "=-0123456789 ");
        if (line[0] && strstr(line, word) && !strstr(notes->str, line)) {
            g_string_append_printf(notes, "rec: Valgrind said: %s\n", line);
            shown++;
        }
    }
}

bool census_finish(Census *census, GError **error)
{
    Session *session = census->session;
    if (!census->program_count)
        return error_fail(error, "Valgrind could not start %s; record it without --exact%s%s",
                          session->options->command[0], census->log->len ? ". It said:\n" : "",
                          g_strchomp(census->log->str));
    if (census->undecoded && target_status(session->target))
        return error_fail(error,
                          "%s; build the program for an older processor (on x86-64, with "
                          "-march=haswell), or record it without --exact",
                          census->undecoded);
    if (census->undecoded)
        g_string_append_printf(session->notes, "rec: %s, and raised SIGILL\n", census->undecoded);
    relay_log(census, census->incomplete ? "" : "unhandled");
    if (census->incomplete) {
        LossRow loss = {now(census), LOSS_RECORDS, .count = census->incomplete};
        writer_add(session->writer, TABLE_LOSS, &loss);
        g_string_append_printf(session->notes,
                               "rec: the counts lack the end of %u of %u processes, which got "
                               "SIGKILL or outlived the command\n",
                               census->incomplete, census->program_count);
    }
    g_string_append_printf(session->notes, "rec: counted %" PRIu64 " instructions\n",
                           census->instructions);
    return true;
}
