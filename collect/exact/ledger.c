#include "collect/exact/ledger.h"

#include "collect/exact/files.h"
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

typedef struct {
    Id id;
    bool complete;
    GHashTable *threads; /* by tid */
    Segments *segments;
    Module *generated; /* its code that is in no file */
} Program;

struct Ledger {
    Session *session;
    Catalog *catalog;
    CodeFiles *files;
    GHashTable *programs; /* the latest of each pid */
    Id events[WIRE_EVENTS], last_frame;
    uint64_t instructions;
    unsigned program_count, incomplete;
    GString *log;
    char *undecoded; /* the first instruction that Valgrind could not run */
};

static int64_t now(const Ledger *ledger)
{
    return system_now() - ledger->session->epoch;
}

static void program_free(void *data)
{
    Program *program = data;
    g_hash_table_unref(program->threads);
    segments_free(program->segments);
    g_free(program);
}

Ledger *ledger_new(Session *session)
{
    static const char *const names[WIRE_EVENTS] = {
        [WIRE_EXECUTED] = EVENT_INSTRUCTIONS,
        [WIRE_TAKEN] = EVENT_TAKEN,
        [WIRE_LOADS] = EVENT_LOADS,
        [WIRE_STORES] = EVENT_STORES,
    };
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->session = session;
    ledger->catalog = catalog_new(session->writer, SIZE_MAX);
    ledger->files = code_files_new(ledger->catalog);
    ledger->programs = g_hash_table_new_full(NULL, NULL, NULL, program_free);
    ledger->log = g_string_new(NULL);
    for (WireEvent event = 0; event < WIRE_EVENTS; event++) {
        EventRow row = {.name = names[event], .role = ROLE_COUNT, .scale = 1};
        ledger->events[event] = writer_add(session->writer, TABLE_EVENT, &row);
    }
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_hash_table_unref(ledger->programs);
    code_files_free(ledger->files);
    catalog_free(ledger->catalog);
    g_string_free(ledger->log, true);
    g_free(ledger->undecoded);
    g_free(ledger);
}

static Program *find_program(const Ledger *ledger, int32_t pid)
{
    return g_hash_table_lookup(ledger->programs, GINT_TO_POINTER(pid));
}

static void begin_program(Ledger *ledger, const WireMessage *message)
{
    const Program *earlier = find_program(ledger, message->pid);
    const Program *parent = earlier ? earlier : find_program(ledger, message->parent);
    ProcessRow row = {parent ? parent->id : 0, message->pid, message->text};
    Program *program = g_new0(Program, 1);
    program->id = writer_add(ledger->session->writer, TABLE_PROCESS, &row);
    program->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    program->segments = segments_new(ledger->session->writer, program->id);
    g_hash_table_insert(ledger->programs, GINT_TO_POINTER(message->pid), program);
    ledger->program_count++;
    ledger->incomplete++;
}

static void update_thread(Ledger *ledger, Program *program, const WireMessage *message)
{
    Thread *thread = g_hash_table_lookup(program->threads, GINT_TO_POINTER(message->tid));
    if (!thread) {
        thread = g_new0(Thread, 1);
        thread->row = (ThreadRow){program->id, message->tid, .started = now(ledger)};
        thread->id = writer_add(ledger->session->writer, TABLE_THREAD, &thread->row);
        g_hash_table_insert(program->threads, GINT_TO_POINTER(message->tid), thread);
    }
    ThreadRow row = thread->row;
    row.name = message->text;
    row.ended = now(ledger);
    writer_replace(ledger->session->writer, TABLE_THREAD, thread->id, &row);
}

/* The module of a message's mapping, and what to add to an address there to get the module's. */
static Module *find_module(Ledger *ledger, Program *program, const WireMessage *message,
                           uint64_t *shift)
{
    *shift = 0;
    if (message->text[0])
        return code_files_find(ledger->files, message, shift);
    if (!program->generated)
        program->generated = catalog_add_module(ledger->catalog, OBJECT_JIT, "[jit]", NULL);
    return program->generated;
}

static void add_counts(Ledger *ledger, Program *program, const WireMessage *message)
{
    Writer *writer = ledger->session->writer;
    uint64_t shift;
    Module *module = find_module(ledger, program, message, &shift);
    const Thread *thread = g_hash_table_lookup(program->threads, GINT_TO_POINTER(message->tid));
    SampleRow sample = {.time = now(ledger), .thread = thread ? thread->id : 0};

    for (uint32_t i = 0; thread && i < message->count; i++) {
        const WireCount *count = &message->counts[i];
        Id frame = catalog_frame(ledger->catalog, module, FRAME_EXACT, count->address + shift);
        if (frame > ledger->last_frame && count->length) {
            Blob bytes = {count->code, MIN(count->length, sizeof count->code)};
            writer_add(writer, TABLE_CODE,
                       &(CodeRow){module->id, count->address, bytes.size, "", bytes});
        }
        ledger->last_frame = MAX(ledger->last_frame, frame);
        ledger->instructions += count->counts[WIRE_EXECUTED];
        sample.stack = catalog_stack(ledger->catalog, 0, frame);
        for (WireEvent event = 0; event < WIRE_EVENTS; event++) {
            sample.event = ledger->events[event];
            sample.weight = (int64_t)count->counts[event];
            if (sample.weight)
                writer_add(writer, TABLE_SAMPLE, &sample);
        }
    }
}

/* Bytes that our decoder refuses too would have stopped the program without Valgrind as well. */
static void note_undecoded(Ledger *ledger, Program *program, const WireMessage *message)
{
    g_autoptr(Decoder) decoder = decoder_new(NATIVE_ARCH, NULL);
    const WireCount *count = &message->counts[0];
    uint64_t shift;
    const Module *module = find_module(ledger, program, message, &shift);
    Instruction instruction;
    if (ledger->undecoded || !decoder ||
        !decoder_decode(decoder, count->code, MIN(count->length, sizeof count->code),
                        count->address + shift, &instruction))
        return;
    g_autofree char *text = decoder_text(decoder);
    ledger->undecoded = g_strdup_printf("Valgrind cannot run \"%s\" at %s+0x%" PRIx64, text,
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

static void set_complete(Ledger *ledger, Program *program, bool complete)
{
    ledger->incomplete += program->complete - complete;
    program->complete = complete;
}

void ledger_receive(Ledger *ledger, WireMessage *message, size_t size)
{
    if (size <= offsetof(WireMessage, text) || message->magic != WIRE_MAGIC) {
        if (ledger->log->len < LOG_LIMIT)
            g_string_append_len(ledger->log, (const char *)message, (gssize)size);
        return;
    }
    message->text[WIRE_TEXT_MAX - 1] = '\0';
    message->count = MIN(message->count, WIRE_COUNTS_MAX);
    if (message->kind == WIRE_PROGRAM)
        begin_program(ledger, message);
    Program *program = find_program(ledger, message->pid);
    if (!program)
        return;
    if (message->kind == WIRE_THREAD)
        update_thread(ledger, program, message);
    else if (message->kind == WIRE_CODE)
        add_counts(ledger, program, message);
    else if (message->kind == WIRE_UNDECODED)
        note_undecoded(ledger, program, message);
    else if (message->kind == WIRE_SEGMENT)
        add_segment(program, message);
    else if (message->kind == WIRE_COMPLETE || message->kind == WIRE_RESUMED)
        set_complete(ledger, program, message->kind == WIRE_COMPLETE);
}

/* Passes on the lines of Valgrind's log that hold `word`, each once. */
static void relay_log(const Ledger *ledger, const char *word)
{
    GString *notes = ledger->session->notes;
    g_auto(GStrv) lines = g_strsplit(ledger->log->str, "\n", -1);
    for (int i = 0, shown = 0; lines[i] && shown < LOG_LINES_SHOWN; i++) {
        const char *line = lines[i] + strspn(lines[i], "=-0123456789 ");
        if (line[0] && strstr(line, word) && !strstr(notes->str, line)) {
            g_string_append_printf(notes, "rec: Valgrind said: %s\n", line);
            shown++;
        }
    }
}

bool ledger_finish(Ledger *ledger, GError **error)
{
    Session *session = ledger->session;
    if (!ledger->program_count)
        return error_fail(error, "Valgrind could not start %s; record it without --exact%s%s",
                          session->options->command[0], ledger->log->len ? ". It said:\n" : "",
                          g_strchomp(ledger->log->str));
    if (ledger->undecoded && target_status(session->target))
        return error_fail(error,
                          "%s; build the program for an older processor (on x86-64, with "
                          "-march=haswell), or record it without --exact",
                          ledger->undecoded);
    if (ledger->undecoded)
        g_string_append_printf(session->notes, "rec: %s, and raised SIGILL\n", ledger->undecoded);
    relay_log(ledger, ledger->incomplete ? "" : "unhandled");
    if (ledger->incomplete) {
        LossRow loss = {now(ledger), LOSS_RECORDS, .count = ledger->incomplete};
        writer_add(session->writer, TABLE_LOSS, &loss);
        g_string_append_printf(session->notes,
                               "rec: the counts lack %u of %u processes, which got SIGKILL or "
                               "outlived the command\n",
                               ledger->incomplete, ledger->program_count);
    }
    g_string_append_printf(session->notes, "rec: counted %" PRIu64 " instructions\n",
                           ledger->instructions);
    return true;
}
