/* --archive: stores in an experiment the code, lines and sources of the functions that its frames
 * lie in. The experiment is written anew, and replaces the old one only once it is whole. */
#include "analyze/code/code.h"
#include "analyze/code/sources.h"
#include "format/columns.h"
#include "format/idmap.h"
#include "format/writer.h"

#include <glib/gstdio.h>

enum {
    COMMIT_ROWS = 1 << 18,
};

typedef struct {
    const Profile *profile;
    Writer *writer;
    Code *code;
    Sources *sources;
    GHashTable *function_numbers, *source_ids;
    IdMap lines, sites, places; /* number a place's fields, step by step, to find its row */
    IdMap addresses, stored;    /* likewise, for the rows of code */
    unsigned function_count, source_count;
} Archive;

static bool is_archived(TableId table)
{
    return table == TABLE_CODE || table == TABLE_SOURCE || table == TABLE_PLACE ||
           table == TABLE_SPAN;
}

static bool copy_recording(Archive *archive, GError **error)
{
    const Experiment *experiment = archive->profile->experiment;
    for (TableId table = 0; table < TABLE_COUNT; table++) {
        const char *rows = experiment_rows(experiment, table);
        for (Id id = 1; !is_archived(table) && id <= experiment_count(experiment, table); id++) {
            writer_add(archive->writer, table, rows + id * table_layout(table)->row_size);
            if (id % COMMIT_ROWS == 0 && !writer_commit(archive->writer, error))
                return false;
        }
    }
    return true;
}

static Id source_id(Archive *archive, const char *path, Id object)
{
    Id id = path ? GPOINTER_TO_UINT(g_hash_table_lookup(archive->source_ids, path)) : 0;
    if (id || !path)
        return id;
    const SourceFile *source = sources_find(archive->sources, path, object);
    SourceRow row = {.path = path, .newer = source->newer};
    if (source->contents)
        row.text.data = g_bytes_get_data(source->contents, &row.text.size);
    archive->source_count += source->contents != NULL;
    id = writer_add(archive->writer, TABLE_SOURCE, &row);
    g_hash_table_insert(archive->source_ids, (char *)path, GUINT_TO_POINTER(id));
    return id;
}

static Id function_number(Archive *archive, const char *name)
{
    Id number = GPOINTER_TO_UINT(g_hash_table_lookup(archive->function_numbers, name));
    if (!number) {
        number = g_hash_table_size(archive->function_numbers) + 1;
        g_hash_table_insert(archive->function_numbers, (char *)name, GUINT_TO_POINTER(number));
    }
    return number;
}

/* The row of the innermost of a chain of places, or 0 if it has none. */
static Id place_id(Archive *archive, Id object, const SourcePlace *places, size_t depth)
{
    Id caller = 0;
    for (const SourcePlace *place = places; place < places + depth; place++) {
        PlaceRow row = {caller, place->function ? place->function : "",
                        source_id(archive, place->file, object), place->line};
        Id line = id_map_intern(&archive->lines, id_pair(row.source, row.line));
        Id site =
            id_map_intern(&archive->sites, id_pair(line, function_number(archive, row.function)));
        Id *id = id_map_slot(&archive->places, id_pair(caller, site));
        if (!*id)
            *id = writer_add(archive->writer, TABLE_PLACE, &row);
        caller = *id;
    }
    return caller;
}

static void store_spans(Archive *archive, const Body *body)
{
    SpanRow span = {.object = body->object};
    for (guint i = 0; i <= body->steps->len; i++) {
        const Step *step = i < body->steps->len ? body_step(body, i) : &(Step){0};
        Id place = step->depth
                       ? place_id(archive, body->object, body_place(body, step, 0), step->depth)
                       : 0;
        if (place != span.place) {
            if (span.place)
                writer_add(archive->writer, TABLE_SPAN, &span);
            span = (SpanRow){body->object, step->address, 0, place};
        }
        span.size += step->length;
    }
}

/* The first row for an address is the one that is kept. */
static void store_code(Archive *archive, const CodeRow *row)
{
    Id address = id_map_intern(&archive->addresses, row->address);
    Id *id = id_map_slot(&archive->stored, id_pair(row->object, address));
    if (!*id)
        *id = writer_add(archive->writer, TABLE_CODE, row);
}

static void store_body(Archive *archive, const Body *body)
{
    Symbol symbol;
    bool named =
        binary_symbol_at(code_binary(archive->code, body->object), body->address, &symbol) &&
        symbol.address == body->address;
    Blob bytes = {body->bytes, body->size};
    store_code(archive, &(CodeRow){body->object, body->address, body->size,
                                   named ? symbol.name : "", bytes});
    store_spans(archive, body);
    archive->function_count++;
}

static void store_targets(Archive *archive, const Body *body)
{
    for (guint i = 0; i < body->steps->len; i++) {
        Instruction instruction;
        Symbol symbol;
        if (!code_decode(archive->code, body->object, body_step(body, i)->address, &instruction))
            continue;
        uint64_t target = instruction_referent(&instruction);
        if (target && target - body->address >= body->size &&
            binary_symbol_at(code_binary(archive->code, body->object), target, &symbol))
            store_code(archive,
                       &(CodeRow){body->object, symbol.address, symbol.size, symbol.name, {0}});
    }
}

static void store_all(Archive *archive)
{
    g_autoptr(GPtrArray) bodies = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (Id frame = 1; frame <= archive->profile->frame_count; frame++) {
        Body *body = code_body(archive->code, frame);
        if (body && body->bytes && g_hash_table_add(seen, body))
            g_ptr_array_add(bodies, body);
    }
    code_locate(archive->code, bodies);
    for (guint i = 0; i < bodies->len; i++)
        store_body(archive, bodies->pdata[i]);
    for (guint i = 0; i < bodies->len; i++)
        store_targets(archive, bodies->pdata[i]);
}

/* An empty span marks an object as archived, even one that has no lines. */
static void mark_objects(Archive *archive, Table *table)
{
    const Profile *profile = archive->profile;
    g_autofree bool *seen = g_new0(bool, profile->object_count + 1);
    for (Id frame = 1; frame <= profile->frame_count; frame++) {
        const Body *body = code_body(archive->code, frame);
        if (!body || seen[body->object])
            continue;
        seen[body->object] = true;
        if (body->bytes && binary_exists(code_binary(archive->code, body->object))) {
            Id nowhere = place_id(archive, body->object, &(SourcePlace){0}, 1);
            writer_add(archive->writer, TABLE_SPAN, &(SpanRow){body->object, .place = nowhere});
        } else if (profile->objects[body->object].kind == OBJECT_ELF) {
            table_add_note(table, "%s is gone or rebuilt, so it is not archived",
                           profile->objects[body->object].path);
        }
    }
}

static void archive_clear(Archive *archive)
{
    writer_free(archive->writer);
    g_clear_pointer(&archive->sources, sources_free);
    g_clear_pointer(&archive->code, code_free);
    g_hash_table_unref(archive->function_numbers);
    g_hash_table_unref(archive->source_ids);
    IdMap *maps[] = {&archive->lines, &archive->sites, &archive->places, &archive->addresses,
                     &archive->stored};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        id_map_clear(maps[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Archive, archive_clear)

/* Writes the archived experiment at `draft`, and adds its row to the report. */
static bool write_draft(const Request *request, const Profile *profile, const char *draft,
                        Table *table, GError **error)
{
    g_auto(Archive) archive = {
        .profile = profile,
        .function_numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .source_ids = g_hash_table_new(g_str_hash, g_str_equal),
    };
    if (!(archive.code = code_new(profile, error)) ||
        !(archive.sources = sources_new(request, profile, error)) ||
        !(archive.writer = writer_new(draft, error)) || !copy_recording(&archive, error))
        return false;
    store_all(&archive);
    table_put_text(table, profile->experiment->paths->pdata[1]);
    table_put_integer(table, archive.function_count);
    table_put_integer(table, archive.source_count);
    mark_objects(&archive, table);
    sources_add_notes(archive.sources, table);
    return writer_close(archive.writer, error);
}

static bool archive_profile(const Request *request, const Profile *profile, Table *table,
                            GError **error)
{
    const char *path = profile->experiment->paths->pdata[1];
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    if (g_file_test(log, G_FILE_TEST_EXISTS))
        return error_fail(error,
                          "%s is in use or was cut short, as %s shows; once rec has ended, fold "
                          "that in with: sqlite3 %s 'PRAGMA journal_mode=DELETE'",
                          path, log, path);
    g_autofree char *folder = g_dir_make_tmp("recana-XXXXXX", error);
    if (!folder)
        return false;
    g_autofree char *draft = g_build_filename(folder, "draft.db", NULL);
    g_autoptr(GMappedFile) file = write_draft(request, profile, draft, table, error)
                                      ? g_mapped_file_new(draft, false, error)
                                      : NULL;
    g_unlink(draft);
    g_rmdir(folder);
    if (!file)
        return false;
    table_put_integer(table, g_mapped_file_get_length(file));
    return output_write(path, g_mapped_file_get_contents(file), g_mapped_file_get_length(file),
                        error);
}

static bool report_archive(Request *request, GError **error)
{
    g_autoptr(Table) table = table_new();
    table->whole = true;
    table_add_column(table, "experiment", CELL_NAME);
    table_add_column(table, "functions", CELL_COUNT);
    table_add_column(table, "sources", CELL_COUNT);
    table_add_column(table, "bytes", CELL_COUNT);
    for (const char *const *path = request->paths; *path; path++) {
        g_autoptr(Profile) alone = NULL;
        if (request->paths[1] &&
            !(alone = profile_load((const char *[]){*path, NULL}, request->naming, error)))
            return false;
        if (!archive_profile(request, alone ? alone : request->profile, table, error))
            return false;
    }
    return request_print(request, table, error);
}

const Report archive_report = {
    .option = {"archive", NULL, "Store the code, lines and sources in the experiment"},
    .extras = (const Option[]){PATH_MAP_OPTION, {0}},
    .flags = REPORT_LINES,
    .run = report_archive,
};
