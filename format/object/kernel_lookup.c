#include "format/object/kernel_lookup.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TEXT_SIZE = 640,
};

struct KernelLookup {
    int format, output, program; /* descriptors: two arrays of one string each, and the program */
    char text[TEXT_SIZE];
};

static int bpf(int command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
}

/* The kernel wants zeros in all of the union, which an initializer does not promise. */
static union bpf_attr *cleared(union bpf_attr *attributes)
{
    return memset(attributes, 0, sizeof *attributes);
}

static int string_new(uint32_t flags)
{
    union bpf_attr map;
    cleared(&map)->map_type = BPF_MAP_TYPE_ARRAY;
    map.key_size = sizeof(uint32_t);
    map.value_size = TEXT_SIZE;
    map.max_entries = 1;
    map.map_flags = flags;
    return bpf(BPF_MAP_CREATE, &map);
}

static bool string_copy(int command, int string, char *text)
{
    uint32_t key = 0;
    union bpf_attr element;
    cleared(&element)->map_fd = string;
    element.key = (uintptr_t)&key;
    element.value = (uintptr_t)text;
    return bpf(command, &element) == 0;
}

static bool string_freeze(int string)
{
    union bpf_attr map;
    cleared(&map)->map_fd = string;
    return bpf(BPF_MAP_FREEZE, &map) == 0;
}

/* bpf_snprintf(output, TEXT_SIZE, format, &address, sizeof address) */
static int program_new(int format, int output)
{
    enum {
        LOAD_WIDE = BPF_LD | BPF_DW,
        SET = BPF_ALU64 | BPF_MOV
    };
    const struct bpf_insn code[] = {
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_1, 0, 0},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, -8, 0},
        {LOAD_WIDE, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, output},
        {0},
        {SET, BPF_REG_2, 0, 0, TEXT_SIZE},
        {LOAD_WIDE, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, format},
        {0},
        {SET | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0},
        {BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, 0, -8},
        {SET, BPF_REG_5, 0, 0, 8},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_snprintf},
        {SET, BPF_REG_0, 0, 0, 0},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    /* It is never attached to a tracepoint; this type can simply be run, with arguments. */
    union bpf_attr program;
    cleared(&program)->prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    program.insns = (uintptr_t)code;
    program.insn_cnt = G_N_ELEMENTS(code);
    program.license = (uintptr_t) "Dual MIT/GPL";
    return bpf(BPF_PROG_LOAD, &program);
}

KernelLookup *kernel_lookup_new(void)
{
    KernelLookup *lookup = g_new(KernelLookup, 1);
    *lookup = (KernelLookup){string_new(BPF_F_RDONLY_PROG), string_new(0), -1, "%pS"};
    if (string_copy(BPF_MAP_UPDATE_ELEM, lookup->format, lookup->text) &&
        string_freeze(lookup->format))
        lookup->program = program_new(lookup->format, lookup->output);
    if (lookup->program < 0)
        g_clear_pointer(&lookup, kernel_lookup_free);
    return lookup;
}

void kernel_lookup_free(KernelLookup *lookup)
{
    int descriptors[] = {lookup->format, lookup->output, lookup->program};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_free(lookup);
}

bool kernel_lookup_function_at(KernelLookup *lookup, uint64_t address, Symbol *function)
{
    union bpf_attr run;
    cleared(&run)->test.prog_fd = lookup->program;
    run.test.ctx_in = (uintptr_t)&address;
    run.test.ctx_size_in = sizeof address;
    if (bpf(BPF_PROG_TEST_RUN, &run) != 0 ||
        !string_copy(BPF_MAP_LOOKUP_ELEM, lookup->output, lookup->text))
        return false;
    /* "NAME+0xOFFSET/0xSIZE [MODULE]", or the bare address if it is in no function. */
    char *plus = strchr(lookup->text, '+'), *slash;
    if (!plus)
        return false;
    *plus = '\0';
    uint64_t offset = g_ascii_strtoull(plus + 1, &slash, 16);
    uint64_t size = g_ascii_strtoull(slash + 1, NULL, 16);
    *function = (Symbol){.address = address - offset, .size = size, .name = lookup->text};
    return true;
}
