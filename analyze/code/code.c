#include "analyze/code/code.h"

#include "format/object/demangle.h"

#include <inttypes.h>

typedef struct {
    Decoder *decoder;
    Binary *binary;
    GHashTable *bodies; /* by address */
} ObjectCode;

struct Code {
    const Profile *profile;
    GHashTable *decoders; /* by architecture */
    ObjectCode *objects;
};

static void body_free(void *data)
{
    Body *body = data;
    g_array_unref(body->steps);
    g_clear_pointer(&body->places, g_array_unref);
    g_free(body);
}

Code *code_new(const Profile *profile, GError **error)
{
    g_autoptr(Code) code = g_new(Code, 1);
    *code = (Code){
        .profile = profile,
        .decoders =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)decoder_free),
        .objects = g_new0(ObjectCode, profile->object_count + 1),
    };
    for (Id id = 1; id <= profile->object_count; id++) {
        const char *arch =
            profile->runs[experiment_run_of(profile->experiment, TABLE_OBJECT, id)].arch;
        Decoder *decoder = g_hash_table_lookup(code->decoders, arch);
        if (!decoder)
            g_hash_table_insert(code->decoders, (char *)arch, decoder = decoder_new(arch, error));
        if (!decoder)
            return NULL;
        code->objects[id].decoder = decoder;
    }
    return g_steal_pointer(&code);
}

void code_free(Code *code)
{
    for (Id id = 1; id <= code->profile->object_count; id++) {
        binary_free(code->objects[id].binary);
        g_clear_pointer(&code->objects[id].bodies, g_hash_table_unref);
    }
    g_hash_table_unref(code->decoders);
    g_free(code->objects);
    g_free(code);
}

Binary *code_binary(Code *code, Id object)
{
    if (!code->objects[object].binary)
        code->objects[object].binary = binary_new(code->profile, object);
    return code->objects[object].binary;
}

bool code_decode(Code *code, Id object, uint64_t address, Instruction *instruction)
{
    size_t size = 0;
    const uint8_t *bytes = binary_bytes(code_binary(code, object), address, &size);
    return decoder_decode(code->objects[object].decoder, bytes, size, address, instruction);
}

/* A byte that begins no instruction is a step of its own. */
static void body_add_steps(Body *body, Decoder *decoder)
{
    for (uint64_t at = 0; at < body->size;) {
        Step step = {.address = body->address + at, .length = 1};
        Instruction instruction;
        if (decoder_decode(decoder, body->bytes + at, body->size - at, step.address, &instruction))
            step.length = instruction.length;
        g_array_append_val(body->steps, step);
        at += step.length;
    }
}

static Body *body_new(Code *code, Id object, uint64_t address, uint64_t size)
{
    size_t available = 0;
    Body *body = g_new(Body, 1);
    *body = (Body){object,
                   address,
                   size,
                   binary_bytes(code_binary(code, object), address, &available),
                   g_array_new(false, false, sizeof(Step)),
                   NULL};
    if (body->bytes) {
        body->size = MIN(size, available);
        body_add_steps(body, code->objects[object].decoder);
    }
    return body;
}

Body *code_body(Code *code, Id frame)
{
    const FrameRow *row = &code->profile->frames[frame];
    if (row->kind > FRAME_BETWEEN || !row->object)
        return NULL;
    const SymbolRow *stored = &code->profile->symbols[row->symbol];
    Symbol extent = {.address = stored->address, .size = stored->size};
    uint64_t site = frame_row_site(row);
    Instruction alone;
    if (site - extent.address >= extent.size &&
        !binary_symbol_at(code_binary(code, row->object), site, &extent)) {
        bool whole = row->kind == FRAME_EXACT && code_decode(code, row->object, site, &alone);
        extent = (Symbol){.address = site, .size = whole ? alone.length : 1};
    }

    ObjectCode *object = &code->objects[row->object];
    if (!object->bodies)
        object->bodies = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, body_free);
    Body *body = g_hash_table_lookup(object->bodies, &extent.address);
    if (!body) {
        body = body_new(code, row->object, extent.address, extent.size);
        g_hash_table_insert(object->bodies, &body->address, body);
    }
    return body;
}

static int compare_step(const void *step, const void *address)
{
    uint64_t wanted = *(const uint64_t *)address;
    const Step *here = step;
    return wanted < here->address ? 1 : wanted - here->address < here->length ? 0 : -1;
}

int body_step_at(const Body *body, uint64_t address)
{
    guint index;
    return g_array_binary_search(body->steps, &address, compare_step, &index) ? (int)index : -1;
}

bool code_frame_address(Code *code, Id frame, uint64_t *address)
{
    const FrameRow *row = &code->profile->frames[frame];
    if (row->kind >= FRAME_BETWEEN || !row->object)
        return false;
    *address = row->address;
    if (row->kind == FRAME_RETURN) {
        const Body *body = code_body(code, frame);
        int call = body_step_at(body, frame_row_site(row));
        if (call >= 0)
            *address = body_step(body, (guint)call)->address;
    }
    return true;
}

static int compare_bodies(const void *first, const void *second)
{
    const Body *a = *(Body *const *)first, *b = *(Body *const *)second;
    if (a->object != b->object)
        return a->object > b->object ? 1 : -1;
    return (a->address > b->address) - (a->address < b->address);
}

typedef struct {
    Body *body;
    Step *step;
} Query;

static void keep_places(size_t index, const SourcePlace *places, size_t depth, void *queries)
{
    const Query *query = &g_array_index((GArray *)queries, Query, index);
    query->step->first_place = query->body->places->len;
    query->step->depth = (uint32_t)depth;
    g_array_append_vals(query->body->places, places, (guint)depth);
}

/* Asks at once about as many bodies as are of one object and do not overlap. Returns how many. */
static guint locate_batch(Code *code, Body **bodies, guint count)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) queries = g_array_new(false, false, sizeof(Query));
    guint done = 0;
    for (uint64_t end = 0; done < count; done++) {
        Body *body = bodies[done];
        if (body->object != bodies[0]->object || body->address < end)
            break;
        end = body->address + body->size;
        g_clear_pointer(&body->places, g_array_unref);
        body->places = g_array_new(false, false, sizeof(SourcePlace));
        for (guint i = 0; i < body->steps->len; i++) {
            Query query = {body, &g_array_index(body->steps, Step, i)};
            g_array_append_val(addresses, query.step->address);
            g_array_append_val(queries, query);
        }
    }
    g_info("reading %s", profile_object_name(code->profile, bodies[0]->object));
    binary_locate(code_binary(code, bodies[0]->object), (const uint64_t *)addresses->data,
                  addresses->len, true, keep_places, queries);
    return done;
}

void code_locate(Code *code, GPtrArray *bodies)
{
    g_ptr_array_sort(bodies, compare_bodies);
    for (guint done = 0; done < bodies->len;)
        done += locate_batch(code, (Body **)bodies->pdata + done, bodies->len - done);
}

char *code_text(Code *code, Id object)
{
    return decoder_text(code->objects[object].decoder);
}

char *code_target(Code *code, Id object, const Instruction *instruction)
{
    uint64_t address = instruction_referent(instruction);
    Symbol symbol;
    if (!address || !binary_symbol_at(code_binary(code, object), address, &symbol))
        return NULL;
    g_autofree char *name =
        *symbol.name ? demangle(symbol.name)
                     : g_strdup_printf("%s+0x%" PRIx64, profile_object_name(code->profile, object),
                                       symbol.address);
    if (address == symbol.address)
        return g_steal_pointer(&name);
    return g_strdup_printf("%s+0x%" PRIx64, name, address - symbol.address);
}
