/* --mix: the instructions by class and by mnemonic. */
#include "analyze/code/code.h"
#include "analyze/code/weighting.h"

#include <math.h>

typedef struct {
    const Profile *profile;
    Weighting weighting;
    Table *table;
    double total, undecoded, loads, stores, taken;
    double classes[CLASS_COUNT], flows[FLOW_RETURN + 1];
    GHashTable *mnemonics, *vectors; /* from a name to its count */
} Mix;

static const char *const class_names[CLASS_COUNT] = {
    [CLASS_MOVE] = "moves",
    [CLASS_ARITHMETIC] = "arithmetic and logic",
    [CLASS_FLOAT] = "floating point",
    [CLASS_VECTOR] = "vector",
    [CLASS_SPECIAL] = "special-register moves",
    [CLASS_CONTROL] = "control",
    [CLASS_SYSCALL] = "system calls",
    [CLASS_NOP] = "no-ops",
    [CLASS_BRANCH] = "branches",
};

static void add_named(GHashTable *counts, const char *name, double weight)
{
    double *count = g_hash_table_lookup(counts, name);
    if (!count)
        g_hash_table_insert(counts, g_strdup(name), count = g_new0(double, 1));
    *count += weight;
}

static void add_instruction(Mix *mix, const Instruction *instruction, double weight)
{
    add_named(mix->mnemonics, instruction->mnemonic, weight);
    mix->classes[instruction->class] += weight;
    mix->flows[instruction->flow] += weight;
    mix->loads += instruction->loads ? weight : 0;
    mix->stores += instruction->stores ? weight : 0;
    if (instruction->class == CLASS_VECTOR) {
        g_autofree char *name = instruction->vector_bits
                                    ? g_strdup_printf("vector %u-bit %s", instruction->vector_bits,
                                                      instruction->vector_set)
                                    : g_strdup_printf("vector %s", instruction->vector_set);
        add_named(mix->vectors, name, weight);
    }
}

static void add_frame(Mix *mix, Code *code, Id frame, double weight)
{
    const FrameRow *row = &mix->profile->frames[frame];
    ObjectKind kind = mix->profile->objects[row->object].kind;
    Instruction instruction;
    uint64_t address;
    mix->total += weight;
    if (code_frame_address(code, frame, &address) &&
        code_decode(code, row->object, address, &instruction)) {
        add_instruction(mix, &instruction, weight);
        return;
    }
    bool in_kernel = kind == OBJECT_KERNEL || row->kind == FRAME_KERNEL;
    add_named(mix->mnemonics, in_kernel ? "<Kernel>" : NAME_UNKNOWN, weight);
    mix->undecoded += in_kernel ? 0 : weight;
}

static double total_of(const Profile *profile, const char *event)
{
    const Metric *metric = profile_metric(profile, event, NULL);
    return metric ? profile_total(profile, metric) : NAN;
}

static void measure(Mix *mix, Code *code)
{
    const Profile *profile = mix->profile;
    g_autofree double *of_stack = profile_stack_weights(profile, mix->weighting.metric);
    g_autofree double *of_frame = g_new0(double, profile->frame_count + 1);
    for (Id stack = 1; stack <= profile->stack_count; stack++)
        of_frame[profile->stacks[stack].frame] += of_stack[stack];
    for (Id frame = 1; frame <= profile->frame_count; frame++)
        if (of_frame[frame] != 0)
            add_frame(mix, code, frame, of_frame[frame]);

    /* Counted accesses are right even for a string instruction's last round, which makes none. */
    mix->taken = mix->weighting.exact ? total_of(profile, EVENT_TAKEN) : NAN;
    mix->loads = mix->weighting.exact ? total_of(profile, EVENT_LOADS) : mix->loads;
    mix->stores = mix->weighting.exact ? total_of(profile, EVENT_STORES) : mix->stores;
}

static void put_row(Mix *mix, const char *kind, const char *name, double count, double whole)
{
    table_put_text(mix->table, kind);
    table_put_text(mix->table, name);
    table_put_number(mix->table, count);
    table_put_number(mix->table, 100 * count / whole);
    weighting_put(&mix->weighting, mix->table);
}

static void put_class(Mix *mix, const char *name, double count)
{
    put_row(mix, "class", name, count, mix->total);
}

static int compare_named(const void *a, const void *b, void *counts)
{
    double first = *(double *)g_hash_table_lookup(counts, a);
    double second = *(double *)g_hash_table_lookup(counts, b);
    return first != second ? (first < second ? 1 : -1) : strcmp(a, b);
}

static void put_named(Mix *mix, const char *kind, GHashTable *counts)
{
    g_autoptr(GList) names =
        g_list_sort_with_data(g_hash_table_get_keys(counts), compare_named, counts);
    for (const GList *name = names; name; name = name->next)
        put_row(mix, kind, name->data, *(double *)g_hash_table_lookup(counts, name->data),
                mix->total);
}

static void put_rows(Mix *mix)
{
    put_row(mix, "total", "instructions", mix->total, mix->total);
    put_class(mix, "loads", mix->loads);
    put_class(mix, "stores", mix->stores);
    for (InstructionClass class = 0; class < CLASS_COUNT; class ++) {
        put_class(mix, class_names[class], mix->classes[class]);
        if (class == CLASS_VECTOR)
            put_named(mix, "class", mix->vectors);
    }
    put_class(mix, "branches taken", mix->taken);
    put_class(mix, "conditional jumps", mix->flows[FLOW_JUMP_CONDITIONAL]);
    put_class(mix, "calls", mix->flows[FLOW_CALL] + mix->flows[FLOW_CALL_INDIRECT]);

    double data = mix->loads + mix->stores, cycles = mix->total + data;
    put_row(mix, "class", "memory cycles", cycles, cycles);
    put_row(mix, "class", "instruction cycles", mix->total, cycles);
    put_row(mix, "class", "data cycles", data, cycles);
    put_named(mix, "mnemonic", mix->mnemonics);
}

static bool report_mix(Request *request, GError **error)
{
    g_autoptr(GHashTable) mnemonics =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) vectors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Table) table = table_new();
    Mix mix = {request->profile, .table = table, .mnemonics = mnemonics, .vectors = vectors};
    g_autoptr(Code) code = code_new(request->profile, error);
    if (!code || !weighting_choose(&mix.weighting, request, error))
        return false;
    measure(&mix, code);

    table->whole = true;
    table->head = 1;
    table_add_column(table, "kind", CELL_TEXT);
    table_add_column(table, "name", CELL_TEXT);
    table_add_column(table, "count", CELL_COUNT);
    table_add_column(table, "percent", CELL_REAL);
    weighting_add_column(&mix.weighting, table);
    put_rows(&mix);
    if (mix.undecoded != 0)
        table_add_note(table,
                       NAME_UNKNOWN " is in no class: its code was generated, or its binary is "
                                    "gone or rebuilt (--archive keeps it before that)");
    return request_print(request, table, error);
}

const Report mix_report = {
    .option = {"mix", NULL, "Instructions by class and by mnemonic"},
    .flags = REPORT_NO_INLINES,
    .run = report_mix,
};
