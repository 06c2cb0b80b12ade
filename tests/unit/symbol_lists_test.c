/* The two lists of symbols that are text: perf maps and kallsyms. */
#include "format/object/kallsyms.h"
#include "format/object/perf_map.h"
#include "tests/support/sandbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void read_map(Sandbox *box, PerfMap *map, const char *text)
{
    sandbox_write(box, "map", text);
    int fd = open(sandbox_path(box, "map"), O_RDONLY);
    perf_map_read(map, fd);
    close(fd);
}

static const char *jit_name(PerfMap *map, uint64_t address)
{
    Symbol function;
    return perf_map_function_at(map, address, &function) ? function.name : "none";
}

static void later_lines_of_a_perf_map_win(void **state)
{
    g_autoptr(PerfMap) map = perf_map_new();
    read_map(*state, map,
             "1000 100 JS:~old a.js:1\n"
             "0x0000000000001040 0x0000000000000010 int Main.run(int)\r\n"
             "\nnot a line\n3000 0 empty\n4000 10\nffffffffffffffff 2 wraps\n"
             "10f0 20 tail\n");
    assert_string_equal(jit_name(map, 0xfff), "none");
    assert_string_equal(jit_name(map, 0x103f), "JS:~old a.js:1");
    assert_string_equal(jit_name(map, 0x1040), "int Main.run(int)");
    assert_string_equal(jit_name(map, 0x1050), "JS:~old a.js:1");
    assert_string_equal(jit_name(map, 0x110f), "tail");
    assert_string_equal(jit_name(map, 0x1110), "none");
    assert_string_equal(jit_name(map, 0x3000), "none");
    assert_string_equal(jit_name(map, 0x4000), "none");
}

static void a_perf_map_may_grow_or_be_rewritten(void **state)
{
    g_autoptr(PerfMap) map = perf_map_new();
    read_map(*state, map, "10 10 first\n20 10 sec");
    assert_string_equal(jit_name(map, 0x20), "none");
    read_map(*state, map, "10 10 first\n20 10 second\n");
    assert_string_equal(jit_name(map, 0x20), "second");
    read_map(*state, map, "10 10 other\n20 10 longer than before\n");
    assert_string_equal(jit_name(map, 0x10), "other");
}

static const char *kernel_name(Kallsyms *kallsyms, uint64_t address)
{
    Symbol function;
    return kallsyms_function_at(kallsyms, address, &function) ? function.name : "none";
}

static void kallsyms_names_code_only(void **state)
{
    sandbox_write(*state, "list",
                  "0000000000000000 A fixed_percpu_data\n"
                  "ffffffff81000000 T first\n"
                  "ffffffff810000f0 t __pfx_second\n"
                  "ffffffff81000100 t second\n"
                  "ffffffff81000200 T _etext\n"
                  "ffffffff81000300 D data\n"
                  "ffffffffc0002000 t late\t[module]\n"
                  "ffffffffc0001000 t early\t[module]\n");
    g_autoptr(Kallsyms) kallsyms = kallsyms_new(sandbox_path(*state, "list"));
    assert_string_equal(kernel_name(kallsyms, 0xffffffff810000f8), "first");
    assert_string_equal(kernel_name(kallsyms, 0xffffffff81000100), "second");
    assert_string_equal(kernel_name(kallsyms, 0xffffffff81000200), "none");
    assert_string_equal(kernel_name(kallsyms, 0xffffffff81000308), "none");
    assert_string_equal(kernel_name(kallsyms, 0xffffffffc0001008), "early");
    assert_string_equal(kernel_name(kallsyms, 0xffffffffc0002008), "late");
    assert_string_equal(kernel_name(kallsyms, 0xffffffffd0000000), "none");
}

static void hidden_addresses_give_no_names(void **state)
{
    sandbox_write(*state, "list", "0000000000000000 T first\n0000000000000000 T second\n");
    g_autoptr(Kallsyms) hidden = kallsyms_new(sandbox_path(*state, "list"));
    assert_string_equal(kernel_name(hidden, 0xffffffff81000000), "none");
    g_autoptr(Kallsyms) missing = kallsyms_new(sandbox_path(*state, "missing"));
    assert_string_equal(kernel_name(missing, 0xffffffff81000000), "none");
}

static void the_running_kernel_names_its_functions(void **state)
{
    sandbox_run(*state, "grep ' T vfs_read$' " KALLSYMS_PATH);
    uint64_t address = g_ascii_strtoull(((Sandbox *)*state)->out, NULL, 16);
    if (!address)
        skip_because("the kernel hides its addresses");
    g_autoptr(Kallsyms) kallsyms = kallsyms_new(KALLSYMS_PATH);
    Symbol function;
    assert_true(kallsyms_function_at(kallsyms, address + 8, &function));
    assert_string_equal(function.name, "vfs_read");
    assert_int_equal(function.address, address);
    assert_string_equal(kernel_name(kallsyms, 0x1000), "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(later_lines_of_a_perf_map_win),
        sandbox_test(a_perf_map_may_grow_or_be_rewritten),
        sandbox_test(kallsyms_names_code_only),
        sandbox_test(hidden_addresses_give_no_names),
        sandbox_test(the_running_kernel_names_its_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
