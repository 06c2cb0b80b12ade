#include "tests/support/inspect.h"

#include <unistd.h>

static Object *build(Sandbox *box, const char *flags)
{
    sandbox_write(box, "p.c", INSPECT_SOURCE);
    sandbox_sh(box, "gcc -O2 p.c -o p %s", flags);
    return inspect_open(box, "p");
}

/* The loader maps code from the start of its page, which may hold another segment's end. */
static void check_mapping(Object *object)
{
    uint64_t main_address = inspect_symbol(object, "main").address, offset, address;
    assert_true(object_file_offset(object, main_address, &offset));
    uint64_t within = offset % getpagesize();
    assert_true(object_code_address(object, offset - within, &address));
    assert_int_equal(address + within, main_address);
}

/* Where the last call in main() goes, by objdump. */
static uint64_t last_callee(Sandbox *box)
{
    const char *text =
        sandbox_sh(box, "objdump --disassemble=main p | "
                        "sed -En 's/.*\\s(call|bl)\\s+([0-9a-f]+) .*/\\2/p' | tail -1");
    return g_ascii_strtoull(text, NULL, 16);
}

static void every_linker_has_its_stubs_named(void **state)
{
    static const struct {
        const char *name, *branch_tracking;
    } linkers[] = {
        {"bfd", "-Wl,-z,ibtplt"},
        {"gold", NULL},
        {"lld", "-Wl,-z,force-ibt"},
        {"mold", "-Wl,-z,ibt"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(linkers); i++) {
        g_autofree char *program = g_strconcat("ld.", linkers[i].name, NULL);
        sandbox_need(program);
        const char *flavours[] = {"", "-no-pie", "-Wl,-z,now", "-static", NULL, NULL};
#ifdef __x86_64__
        flavours[4] = linkers[i].branch_tracking;
#endif
        for (const char **flavour = flavours; *flavour; flavour++) {
            g_autofree char *flags = g_strdup_printf("-fuse-ld=%s %s", linkers[i].name, *flavour);
            g_autoptr(Object) object = build(*state, flags);
            check_mapping(object);
            const char *name = inspect_name(object, last_callee(*state) + 4);
            if (!g_str_equal(name, "strlen@plt"))
                fail_msg("with %s the stub is \"%s\"", flags, name);
        }
    }
}

static void stubs_of_aarch64_are_named(void **state)
{
    sandbox_need("clang");
    sandbox_need("ld.lld");
    sandbox_write(*state, "p.c", "void a(void), b(void); void f(void) { a(); b(); for (;;); }\n");
    static const char *const flavours[] = {"", "-Wl,-z,force-bti,-z,pac-plt"};
    for (size_t i = 0; i < G_N_ELEMENTS(flavours); i++) {
        sandbox_sh(*state,
                   "clang --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib -O1 "
                   "-mbranch-protection=standard p.c -o p %s",
                   flavours[i]);
        g_autoptr(Object) object = inspect_open(*state, "p");
        Symbol f = inspect_symbol(object, "f");
        size_t size;
        const uint8_t *code = object_bytes(object, f.address, &size);
        g_autoptr(GString) callees = g_string_new(NULL);
        for (size_t at = 0; at < f.size; at += 4) {
            uint32_t word;
            memcpy(&word, code + at, sizeof word);
            uint64_t target = f.address + at + (uint64_t)(word & 0x3ffffff) * 4;
            if (word >> 26 == 0x25) /* bl */
                g_string_append_printf(callees, "%s %s ", inspect_name(object, target),
                                       inspect_name(object, target + 12));
        }
        assert_string_equal(callees->str, "a@plt a@plt b@plt b@plt ");
    }
}

static void stripped_code_is_bounded_by_unwind_entries(void **state)
{
    static const char *const commands[] = {
        "gcc -O2 -rdynamic p.c -o p && strip p -o bare",
        "gcc -O2 -rdynamic -g -fno-asynchronous-unwind-tables -fno-unwind-tables p.c -o p && "
        "strip -K nothing --keep-section=.debug_frame p -o bare",
        /* No section headers: e_shoff, e_shnum and e_shstrndx are zero. */
        "gcc -O2 -rdynamic p.c -o p && cp p bare && "
        "dd if=/dev/zero of=bare bs=1 seek=40 count=8 conv=notrunc && "
        "dd if=/dev/zero of=bare bs=1 seek=60 count=4 conv=notrunc",
    };
    sandbox_write(*state, "p.c", INSPECT_SOURCE);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        sandbox_sh(*state, "%s", commands[i]);
        g_autoptr(Object) full = inspect_open(*state, "p");
        g_autoptr(Object) bare = inspect_open(*state, "bare");
        assert_false(object_is_stripped(full));
        assert_true(object_is_stripped(bare));
        Symbol outer = inspect_symbol(full, "outer"), found;
        assert_true(object_function_at(bare, outer.address + outer.size - 1, &found));
        assert_string_equal(found.name, "");
        assert_int_equal(found.address, outer.address);
        assert_int_equal(found.size, outer.size);
        assert_string_equal(inspect_name(bare, inspect_symbol(full, "main").address), "main");
    }
}

static void start_up_code_is_named_by_its_section(void **state)
{
    g_autoptr(Object) full = build(*state, "");
    sandbox_sh(*state, "strip p -o bare");
    g_autoptr(Object) bare = inspect_open(*state, "bare");
    assert_string_equal(inspect_name(bare, inspect_symbol(full, "_init").address + 4), "_init");
}

static void assembly_needs_no_sizes(void **state)
{
    sandbox_write(*state, "p.s",
                  ".text\n"
                  ".type sized,@function\nsized: .zero 8\ninside: .zero 8\n.size sized,16\n"
                  ".zero 16\n"
                  ".type typed,@function\ntyped: .zero 8\nloop: .zero 8\n"
                  ".globl bare\nbare: .zero 16\n"
                  "framed: .cfi_startproc\n.zero 8\nagain: .zero 8\n.cfi_endproc\n"
                  ".cfi_startproc\n.zero 16\n.cfi_endproc\n"
                  ".zero 16\n");
    sandbox_sh(*state, "gcc -shared -nostdlib p.s -o p");
    g_autoptr(Object) object = inspect_open(*state, "p");
    uint64_t start = inspect_symbol(object, "sized").address;
    static const char *const expected[] = {"sized", "none", "typed", "bare", "framed", "", "none"};
    for (size_t i = 0; i < 16 * G_N_ELEMENTS(expected); i++)
        assert_string_equal(inspect_name(object, start + i), expected[i / 16]);
    assert_int_equal(inspect_symbol(object, "inside").address, start + 8);
}

static void the_public_alias_is_chosen(void **state)
{
    sandbox_write(*state, "p.c",
                  "int __lib_open(int x) { return x + 1; }\n"
                  "int open_it(int) __attribute__((weak, alias(\"__lib_open\")));\n"
                  "int old(int) __attribute__((alias(\"__lib_open\"), symver(\"op@V1\")));\n"
                  "static int part(int) __asm__(\"__lib_open.cold\") __attribute__((used));\n"
                  "static int part(int x) { return x * 7; }\n"
                  "__attribute__((symver(\"shut@@V2\"))) int shut_2(int x) { return x - 1; }\n");
    sandbox_write(*state, "map", "V1 { global: op; }; V2 { global: *open*; shut; local: *; };");
    sandbox_sh(*state,
               "gcc -O1 -fPIC -shared -Wl,--version-script=map p.c -o p && strip p -o bare");
    g_autoptr(Object) full = inspect_open(*state, "p");
    g_autoptr(Object) bare = inspect_open(*state, "bare");
    uint64_t opener = inspect_symbol(full, "__lib_open").address;
    uint64_t closer = inspect_symbol(full, "shut_2").address;
    assert_string_equal(inspect_name(full, opener), "open_it");
    assert_string_equal(inspect_name(bare, opener), "open_it");
    assert_string_equal(inspect_name(full, closer), "shut");
    assert_string_equal(inspect_name(bare, closer), "shut");
    assert_string_equal(inspect_name(full, inspect_symbol(full, "__lib_open.cold").address),
                        "open_it.cold");
}

static void the_vdso_is_found_again(void **state G_GNUC_UNUSED)
{
    g_autoptr(Object) vdso = object_new_vdso(NULL);
    if (!vdso)
        skip_because("there is no vDSO");
    g_autoptr(Object) again = object_find("[vdso]", object_identity(vdso));
    Symbol symbol;
    assert_true(object_symbol_named(again, "clock_gettime", &symbol) ||
                object_symbol_named(again, "__kernel_clock_gettime", &symbol));
    assert_contains(inspect_name(vdso, symbol.address), "clock_gettime");
}

static void a_file_written_over_lends_no_names(void **state)
{
    g_autoptr(Object) early = build(*state, "-static");
    g_autoptr(Object) late = inspect_open(*state, "p");
    uint64_t address = inspect_symbol(early, "outer").address;
    sandbox_sh(*state, "gcc -O1 -static -Douter=other p.c -o q && cat q >p");
    assert_string_equal(inspect_name(early, address), "outer");
    assert_string_equal(inspect_name(late, address), "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(every_linker_has_its_stubs_named),
        sandbox_test(stubs_of_aarch64_are_named),
        sandbox_test(stripped_code_is_bounded_by_unwind_entries),
        sandbox_test(start_up_code_is_named_by_its_section),
        sandbox_test(assembly_needs_no_sizes),
        sandbox_test(the_public_alias_is_chosen),
        cmocka_unit_test(the_vdso_is_found_again),
        sandbox_test(a_file_written_over_lends_no_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
