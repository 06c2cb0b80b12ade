/* A damaged file may lose its names, but must not crash or hang its reader. */
#include "tests/fuzz/object_exercise.h"
#include "tests/support/inspect.h"

#include <fcntl.h>

static void damage(GRand *random, uint8_t *bytes, size_t size)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    for (int count = g_rand_int_range(random, 1, 24); count > 0; count--) {
        size_t at = g_rand_int_range(random, 0, (int)size - 8);
        if (g_rand_boolean(random))
            bytes[at] = g_rand_int(random);
        else
            memset(bytes + at, extremes[g_rand_int(random) % sizeof extremes],
                   g_rand_int_range(random, 1, 9));
    }
}

static void random_damage_is_survived(void **state)
{
    static const char *const kinds[] = {
        "-g", "-gdwarf-4 -flto", "-g -gz", "-g -gsplit-dwarf",
        "-x c++ -g -fno-asynchronous-unwind-tables -fno-exceptions"};
    const char *wanted = g_getenv("DAMAGE_ROUNDS");
    uint64_t rounds = g_ascii_strtoull(wanted ?: "400", NULL, 10);
    sandbox_write(*state, "p.c", INSPECT_SOURCE);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        sandbox_sh(*state, "gcc -O2 -Wl,-z,noseparate-code,-z,norelro %s p.c -o p", kinds[i]);
        g_autofree char *whole = NULL;
        size_t size;
        assert_true(g_file_get_contents(sandbox_path(*state, "p"), &whole, &size, NULL));
        size_t named = exercise_bytes(whole, size), changed = 0;
        for (uint64_t round = 0; round < rounds; round++) {
            g_autofree uint8_t *bytes = g_memdup2(whole, size);
            damage(random, bytes, size);
            size_t kept = round % 16 ? size : g_rand_int(random) % size;
            changed += exercise_bytes(bytes, kept) != named;
        }
        assert_in_range(changed, 1, rounds - 1);
    }
}

static void a_file_may_shrink_while_it_is_open(void **state)
{
    sandbox_write(*state, "p.c", INSPECT_SOURCE);
    sandbox_sh(*state, "gcc -O2 -g -static p.c -o p");
    g_autoptr(Object) used = inspect_open(*state, "p");
    g_autoptr(Object) unused = inspect_open(*state, "p");
    Symbol outer = inspect_symbol(used, "outer");
    assert_contains(inspect_places(*state, used, outer, true), INSPECT_CHAIN);
    assert_int_equal(truncate(sandbox_path(*state, "p"), 4096), 0);
    exercise_object(used);
    exercise_object(unused);
    assert_string_equal(inspect_name(used, outer.address), "outer");
    assert_string_equal(inspect_name(unused, outer.address), "none");
}

static void what_is_not_elf_is_refused(void **state)
{
    sandbox_sh(*state, "echo text >text && : >empty && mkdir folder");
    static const char *const names[] = {"text", "empty", "folder"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(
            object_new(open(sandbox_path(*state, names[i]), O_RDONLY), names[i], NULL, &error));
        assert_contains(error->message, names[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(random_damage_is_survived),
        sandbox_test(a_file_may_shrink_while_it_is_open),
        sandbox_test(what_is_not_elf_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
