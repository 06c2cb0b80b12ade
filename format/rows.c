#include "format/columns.h"

#include <glib.h>

/* Each list of columns defines ROW as its structure. A field has the name of its column. */
#define PLACE(field) .name = #field, .offset = offsetof(ROW, field), .size = sizeof((ROW){0}.field)

// clang-format off
#define TYPE_OF(field) _Generic((ROW){0}.field, \
    int32_t: COLUMN_SIGNED, int64_t: COLUMN_SIGNED, \
    uint8_t: COLUMN_UNSIGNED, uint16_t: COLUMN_UNSIGNED, \
    uint32_t: COLUMN_UNSIGNED, uint64_t: COLUMN_UNSIGNED, \
    double: COLUMN_REAL, const char *: COLUMN_TEXT, Blob: COLUMN_BLOB)
#define VALUE(field) {PLACE(field), .type = TYPE_OF(field)}
#define CHOICE(field, highest) {PLACE(field), .type = COLUMN_UNSIGNED, .last = (highest)}
#define PATH(field) {PLACE(field), .type = COLUMN_PATH}
#define FLAG(field) CHOICE(field, 1)
#define ID(field, table) {PLACE(field), .type = COLUMN_ID, .target = (table)}
#define OPTIONAL_ID(field, table) {PLACE(field), .type = COLUMN_OPTIONAL_ID, .target = (table)}
#define LAYOUT(name, row) {#name, sizeof(row), name##_columns, G_N_ELEMENTS(name##_columns)}

#define ROW RunRow
static const Column run_columns[] = {
    VALUE(mode), VALUE(command), VALUE(host), VALUE(rank), VALUE(arch), VALUE(kernel),
    VALUE(version), VALUE(cpus), VALUE(mhz), VALUE(started), VALUE(duration), VALUE(charged),
    VALUE(status), FLAG(finished),
};
#undef ROW

#define ROW EventRow
static const Column event_columns[] = {
    VALUE(name), CHOICE(role, ROLE_LOCK), VALUE(period), VALUE(scale),
};
#undef ROW

#define ROW ProcessRow
static const Column process_columns[] = {
    OPTIONAL_ID(parent, TABLE_PROCESS), VALUE(pid), VALUE(name),
};
#undef ROW

#define ROW ThreadRow
static const Column thread_columns[] = {
    ID(process, TABLE_PROCESS), VALUE(tid), VALUE(name), VALUE(started), VALUE(ended),
};
#undef ROW

#define ROW ObjectRow
static const Column object_columns[] = {
    CHOICE(kind, OBJECT_UNREADABLE), PATH(path), VALUE(identity), FLAG(stripped),
};
#undef ROW

#define ROW SymbolRow
static const Column symbol_columns[] = {
    ID(object, TABLE_OBJECT), VALUE(address), VALUE(size), VALUE(name),
};
#undef ROW

#define ROW FrameRow
static const Column frame_columns[] = {
    CHOICE(kind, FRAME_KIND_COUNT - 1), OPTIONAL_ID(object, TABLE_OBJECT),
    OPTIONAL_ID(symbol, TABLE_SYMBOL), VALUE(address), VALUE(other),
};
#undef ROW

#define ROW StackRow
static const Column stack_columns[] = {
    OPTIONAL_ID(parent, TABLE_STACK), ID(frame, TABLE_FRAME),
};
#undef ROW

#define ROW SampleRow
static const Column sample_columns[] = {
    VALUE(time), VALUE(weight), ID(thread, TABLE_THREAD), ID(event, TABLE_EVENT),
    ID(stack, TABLE_STACK), VALUE(cpu), VALUE(hits),
};
#undef ROW

#define ROW LossRow
static const Column loss_columns[] = {
    VALUE(time), CHOICE(kind, LOSS_THROTTLED), VALUE(cpu), VALUE(count),
};
#undef ROW

#define ROW MarkRow
static const Column mark_columns[] = {
    VALUE(time), ID(thread, TABLE_THREAD), VALUE(label),
};
#undef ROW

#define ROW CounterRow
static const Column counter_columns[] = {
    ID(event, TABLE_EVENT), OPTIONAL_ID(thread, TABLE_THREAD), VALUE(repeat), VALUE(time),
    VALUE(value), VALUE(enabled), VALUE(running), VALUE(source), FLAG(user_only),
};
#undef ROW

#define ROW ProbeRow
static const Column probe_columns[] = {
    VALUE(function), VALUE(object), ID(event, TABLE_EVENT), VALUE(calls), VALUE(unreturned),
    VALUE(total), VALUE(min), VALUE(max),
};
#undef ROW

#define ROW SegmentRow
static const Column segment_columns[] = {
    ID(process, TABLE_PROCESS), CHOICE(kind, SEGMENT_ANONYMOUS), VALUE(path), VALUE(base),
    VALUE(end), VALUE(resident), VALUE(refs),
};
#undef ROW

#define ROW CodeRow
static const Column code_columns[] = {
    ID(object, TABLE_OBJECT), VALUE(address), VALUE(size), VALUE(name), VALUE(bytes),
};
#undef ROW

#define ROW SourceRow
static const Column source_columns[] = {
    VALUE(path), FLAG(newer), VALUE(text),
};
#undef ROW

#define ROW PlaceRow
static const Column place_columns[] = {
    OPTIONAL_ID(caller, TABLE_PLACE), VALUE(function), OPTIONAL_ID(source, TABLE_SOURCE),
    VALUE(line),
};
#undef ROW

#define ROW SpanRow
static const Column span_columns[] = {
    ID(object, TABLE_OBJECT), VALUE(address), VALUE(size), ID(place, TABLE_PLACE),
};
#undef ROW

static const TableLayout layouts[TABLE_COUNT] = {
    [TABLE_RUN] = LAYOUT(run, RunRow),
    [TABLE_EVENT] = LAYOUT(event, EventRow),
    [TABLE_PROCESS] = LAYOUT(process, ProcessRow),
    [TABLE_THREAD] = LAYOUT(thread, ThreadRow),
    [TABLE_OBJECT] = LAYOUT(object, ObjectRow),
    [TABLE_SYMBOL] = LAYOUT(symbol, SymbolRow),
    [TABLE_FRAME] = LAYOUT(frame, FrameRow),
    [TABLE_STACK] = LAYOUT(stack, StackRow),
    [TABLE_SAMPLE] = LAYOUT(sample, SampleRow),
    [TABLE_LOSS] = LAYOUT(loss, LossRow),
    [TABLE_MARK] = LAYOUT(mark, MarkRow),
    [TABLE_COUNTER] = LAYOUT(counter, CounterRow),
    [TABLE_PROBE] = LAYOUT(probe, ProbeRow),
    [TABLE_SEGMENT] = LAYOUT(segment, SegmentRow),
    [TABLE_CODE] = LAYOUT(code, CodeRow),
    [TABLE_SOURCE] = LAYOUT(source, SourceRow),
    [TABLE_PLACE] = LAYOUT(place, PlaceRow),
    [TABLE_SPAN] = LAYOUT(span, SpanRow),
};
// clang-format on

const TableLayout *table_layout(TableId table)
{
    return &layouts[table];
}

char *table_layout_names(const TableLayout *layout)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < layout->column_count; i++)
        g_string_append_printf(names, "%s[%s]", i ? "," : "", layout->columns[i].name);
    return g_string_free(names, FALSE);
}
