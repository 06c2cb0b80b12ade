/* --disasm: a function's instructions. Text has the source lines between them. */
#include "analyze/code/subject.h"
#include "analyze/code/weighting.h"
#include "format/object/demangle.h"

#include <inttypes.h>

/* Each step of each body has a key, and `firsts` gets that of each body's first. */
static Id *step_keys_new(Subject *subject, GHashTable *firsts, Id *count)
{
    const Profile *profile = subject->profile;
    *count = 0;
    for (guint i = 0; i < subject->bodies->len; i++) {
        const Body *body = subject->bodies->pdata[i];
        g_hash_table_insert(firsts, (Body *)body, GUINT_TO_POINTER(*count + 1));
        *count += body->steps->len;
    }
    Id *keys = g_new0(Id, profile->site_count + 1);
    for (Id frame = 1; frame <= profile->frame_count; frame++) {
        if (profile->frames[frame].kind >= FRAME_BETWEEN || !subject_site(subject, frame))
            continue;
        const Body *body = code_body(subject->code, frame);
        int step = body ? body_step_at(body, frame_row_site(&profile->frames[frame])) : -1;
        if (step >= 0)
            keys[profile->first_site[frame + 1] - 1] =
                GPOINTER_TO_UINT(g_hash_table_lookup(firsts, body)) + (Id)step;
    }
    return keys;
}

static bool step_is_shown(Subject *subject, const Body *body, const Step *step)
{
    for (guint level = 0; level == 0 || level < step->depth; level++)
        if (subject_function_at(subject, body, step, level))
            return true;
    return false;
}

static const char *text_of(Subject *subject, const Body *body, const SourcePlace *place)
{
    if (!place->file || !place->line)
        return NULL;
    return source_line(sources_find(subject->sources, place->file, body->object), place->line);
}

static bool same_place(const SourcePlace *a, const SourcePlace *b)
{
    return a->line == b->line && !g_strcmp0(a->file, b->file) &&
           !g_strcmp0(a->function, b->function);
}

/* Shows the levels at which a step's place differs from the one before. */
static void put_source(Subject *subject, const Body *body, const Step *step, const Step *before)
{
    guint level = 0;
    while (before && level < MIN(step->depth, before->depth) &&
           same_place(body_place(body, step, level), body_place(body, before, level)))
        level++;
    if (level && level == step->depth && before->depth > level)
        level--;
    for (; level < step->depth; level++) {
        const SourcePlace *place = body_place(body, step, level);
        const char *text = text_of(subject, body, place);
        g_autofree char *file = place->file ? g_path_get_basename(place->file) : NULL;
        g_autofree char *name = level && place->function ? demangle(place->function) : NULL;
        g_autofree char *inlined = name ? g_strdup_printf(" (inlined %s)", name) : g_strdup("");
        if (file && place->line)
            subject_put_caption(subject, "%*s%s:%u%s  %s", (int)level, "", file, place->line,
                                inlined, text ? text + strspn(text, " ") : "");
    }
}

static void put_instruction(Subject *subject, const Body *body, const Step *step)
{
    Instruction instruction;
    bool valid = code_decode(subject->code, body->object, step->address, &instruction);
    g_autofree char *text = valid ? code_text(subject->code, body->object) : g_strdup("(bad)");
    g_autofree char *target = valid ? code_target(subject->code, body->object, &instruction) : NULL;
    g_autoptr(GString) shown = g_string_new(text);
    if (subject->request->style.format == FORMAT_TEXT) {
        g_string_prepend(shown, "        ");
        if (valid && instruction.operand)
            g_string_append_printf(shown, "  # 0x%" PRIx64, instruction.operand);
        if (target)
            g_string_append_printf(shown, " <%s>", target);
    }
    table_put_text(subject->table, valid ? instruction.mnemonic : NULL);
    table_put_text(subject->table, target);
    table_put_text(subject->table, shown->str);
}

static void put_step(Subject *subject, const Body *body, const Step *step, const char *name, Id key)
{
    const SourcePlace *place =
        step->depth ? body_place(body, step, step->depth - 1) : &(SourcePlace){0};
    g_autofree char *inlined =
        step->depth > 1 && place->function ? demangle(place->function) : NULL;
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (uint32_t i = 0; i < step->length; i++)
        g_string_append_printf(bytes, "%02x", body->bytes[step->address - body->address + i]);

    table_put_text(subject->table, profile_object_name(subject->profile, body->object));
    table_put_text(subject->table, name);
    table_put_text(subject->table, inlined);
    table_put_text(subject->table, place->file ? place->file : "");
    table_put_integer(subject->table, place->line);
    table_put_text(subject->table, text_of(subject, body, place));
    table_put_text(subject->table, bytes->str);
    subject_put_margin(subject, key);
    table_put_integer(subject->table, step->address);
    put_instruction(subject, body, step);
}

static void put_body(Subject *subject, const Body *body, Id first_key)
{
    g_autofree char *own_name =
        code_target(subject->code, body->object, &(Instruction){.target = body->address});
    const char *name = own_name && body->steps->len > 1 ? own_name : subject->request->argument;
    const Step *before = NULL;
    subject_put_caption(subject, "%s  %s", name, subject->profile->objects[body->object].path);
    for (guint i = 0; i < body->steps->len; i++) {
        const Step *step = body_step(body, i);
        if (!step_is_shown(subject, body, step))
            continue;
        if (before && before + 1 != step)
            subject_put_caption(subject, "...");
        put_source(subject, body, step, before);
        put_step(subject, body, step, name, first_key + i);
        before = step;
    }
}

static bool add_columns(Subject *subject, const Id *keys, Id key_count, GError **error)
{
    static const char *const fields[] = {"object", "function", "inlined", "file",
                                         "line",   "source",   "bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        table_add_column(subject->table, fields[i],
                         g_str_equal(fields[i], "line") ? CELL_ID : CELL_TEXT)
            ->hidden = true;
    if (!subject_add_margin(subject, keys, key_count, error))
        return false;
    weighting_hide_inclusive(subject->profile, subject->table);
    table_add_column(subject->table, "address", CELL_ADDRESS);
    table_add_column(subject->table, "mnemonic", CELL_TEXT)->hidden = true;
    table_add_column(subject->table, "target", CELL_TEXT)->hidden = true;
    table_add_column(subject->table, "instruction", CELL_TEXT);
    return true;
}

static bool report_disasm(Request *request, GError **error)
{
    g_auto(Subject) subject;
    if (!subject_init(&subject, request, error))
        return false;
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    Id key_count;
    g_autofree Id *keys = step_keys_new(&subject, firsts, &key_count);
    if (!key_count)
        return error_fail(
            error,
            "the code of %s is not to be had: it is the kernel's or a JIT compiler's, "
            "or its binary is gone or rebuilt (--archive keeps it before that)",
            request->argument);
    if (!add_columns(&subject, keys, key_count, error))
        return false;
    for (guint i = 0; i < subject.bodies->len; i++) {
        const Body *body = subject.bodies->pdata[i];
        if (body->bytes)
            put_body(&subject, body, GPOINTER_TO_UINT(g_hash_table_lookup(firsts, body)));
        else
            table_add_note(subject.table, "%s is gone or rebuilt, so its copy is not shown",
                           subject.profile->objects[body->object].path);
    }
    return subject_print(&subject, error);
}

const Report disasm_report = {
    .option = {"disasm", "FUNC", "A function's instructions and source, with their metrics"},
    .extras = (const Option[]){PATH_MAP_OPTION, {0}},
    .flags = REPORT_LINES,
    .run = report_disasm,
};
