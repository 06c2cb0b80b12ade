#include "format/object/cfi.h"

#include "format/object/go_table.h"

#include <stdlib.h>

typedef struct {
    Dwarf_CFI *eh_frame;
    GHashTable *rules; /* a set of GBytes, each a CfiRule */
    int registers, stack_pointer;
    bool arm;
} Cfi;

static void cfi_free(void *data)
{
    Cfi *cfi = data;
    if (cfi->eh_frame)
        dwarf_cfi_end(cfi->eh_frame);
    g_hash_table_unref(cfi->rules);
    g_free(cfi);
}

static Cfi *cfi_of(Object *object)
{
    if (!object->cfi.state) {
        GElf_Ehdr header;
        bool arm = gelf_getehdr(object_elf(object), &header) && header.e_machine == EM_AARCH64;
        Cfi *cfi = g_new(Cfi, 1);
        *cfi = (Cfi){
            .eh_frame = dwarf_getcfi_elf(object_elf(object)),
            .rules = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                           (GDestroyNotify)g_bytes_unref, NULL),
            .registers = arm ? 32 : 17,
            .stack_pointer = arm ? 31 : 7,
            .arm = arm,
        };
        object->cfi = (ObjectSlot){cfi, cfi_free};
    }
    return object->cfi.state;
}

/* The caller frees the result. */
static Dwarf_Frame *find_frame(Object *object, const Cfi *cfi, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    if (cfi->eh_frame && dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0)
        return frame;
    Dwarf *dwarf = object_frame_dwarf(object);
    Dwarf_CFI *debug_frame = dwarf ? dwarf_getcfi(dwarf) : NULL;
    return debug_frame && dwarf_cfi_addrframe(debug_frame, address, &frame) == 0 ? frame : NULL;
}

static CfiValue in_register(Dwarf_Word base, Dwarf_Word offset)
{
    if (base >= CFI_REGISTERS)
        return (CfiValue){.how = CFI_UNDEFINED};
    return (CfiValue){.how = CFI_IN_REGISTER, .base = (uint8_t)base, .offset = (int32_t)offset};
}

static CfiValue expression(CfiHow how, const Dwarf_Op *ops, size_t count)
{
    if (count > UINT8_MAX)
        return (CfiValue){.how = CFI_UNDEFINED};
    return (CfiValue){.how = how, .ops = ops, .op_count = (uint8_t)count};
}

/* libdw spells the simple rules as short expressions in the caller's `scratch`; real expressions
 * live as long as its handle. */
static CfiValue translate(const Dwarf_Op *ops, size_t count, const Dwarf_Op *scratch)
{
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    if (ops != scratch)
        return expression(is_value ? CFI_IS_EXPRESSION : CFI_AT_EXPRESSION, ops, count - is_value);
    if (ops[0].atom == DW_OP_regx)
        return in_register(ops[0].number, 0);
    int32_t offset = count - is_value > 1 ? (int32_t)ops[1].number : 0;
    return (CfiValue){.how = is_value ? CFI_IS_CFA : CFI_AT_CFA, .offset = offset};
}

static bool read_rule(const Cfi *cfi, Dwarf_Frame *frame, CfiRule *rule)
{
    int return_column = dwarf_frame_info(frame, NULL, NULL, &rule->signal_frame);
    Dwarf_Op *ops, scratch[3];
    size_t count;
    if (return_column < 0 || return_column >= CFI_REGISTERS ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return false;
    rule->return_column = (uint8_t)return_column;
    rule->cfa = count == 1 && ops->atom == DW_OP_bregx ? in_register(ops->number, ops->number2)
                                                       : expression(CFI_IS_EXPRESSION, ops, count);

    for (int reg = 0; reg < MAX(cfi->registers, return_column + 1); reg++) {
        if (dwarf_frame_register(frame, reg, scratch, &ops, &count) != 0)
            return false;
        /* libdw's defaults call rbx undefined on x86-64, so that word is only believed of the
         * return address. No rule reads a register that a call does not preserve. */
        if (count == 0) {
            rule->outermost |= reg == return_column && ops != NULL;
            continue;
        }
        CfiValue value = translate(ops, count, scratch);
        value.reg = (uint8_t)reg;
        if (reg != cfi->stack_pointer || value.how != CFI_IS_CFA || value.offset != 0)
            rule->saved[rule->count++] = value;
    }
    return true;
}

/* On x86-64 the call leaves the return address above the frame. On aarch64 a function that has a
 * frame saves it at the bottom. */
static bool read_go_rule(Object *object, const Cfi *cfi, uint64_t address, CfiRule *rule)
{
    int32_t size;
    if (!object_go_frame_size(object, address, &size))
        return false;
    rule->return_column = cfi->arm ? 30 : 16;
    rule->cfa = in_register(cfi->stack_pointer, cfi->arm ? size : size + 8);
    if (!cfi->arm || size > 0)
        rule->saved[rule->count++] = (CfiValue){
            .reg = rule->return_column, .how = CFI_AT_CFA, .offset = cfi->arm ? -size : -8};
    return true;
}

const CfiRule *object_cfi_rule(Object *object, uint64_t address)
{
    Cfi *cfi = cfi_of(object);
    Dwarf_Frame *frame = find_frame(object, cfi, address);
    union {
        uint8_t bytes[sizeof(CfiRule) + CFI_REGISTERS * sizeof(CfiValue)];
        CfiRule rule;
    } room = {0};
    bool found =
        frame ? read_rule(cfi, frame, &room.rule) : read_go_rule(object, cfi, address, &room.rule);
    free(frame);
    if (!found)
        return NULL;

    g_autoptr(GBytes) bytes =
        g_bytes_new(&room, sizeof(CfiRule) + room.rule.count * sizeof(CfiValue));
    GBytes *shared = g_hash_table_lookup(cfi->rules, bytes);
    if (!shared)
        g_hash_table_add(cfi->rules, shared = g_bytes_ref(bytes));
    return g_bytes_get_data(shared, NULL);
}
