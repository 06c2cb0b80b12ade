#include "rules/outline.h"
#include "tests/support/test.h"

static void parts_name_their_owner(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"f.cold", "f"},
        {"f.cold.12", "f"},
        {"f.part.0.isra.0.cold", "f"},
        {"f.constprop.3", "f"},
        {"f.lto_priv.0", "f"},
        {"f.llvm.8741209837", "f"},
        {"f.17", "f"},
        {"main._omp_fn.2", "main"},
        {"main.omp_outlined", "main"},
        {"main.omp_outlined_debug__.4", "main"},
        {"_Z1fi.omp_outlined.omp.reduction.reduction_func", "_Z1fi"},
        {"_Z3genv.resume", "_Z3genv"},
        {"_Z3genPZ3geniE13_Z3geni.Frame.actor", "_Z3geni"},
        {"_Z3genPZ3geniE13_Z3geni.Frame.actor.cold", "_Z3geni"},
        {"_ZN4core3ptr13a..b$GT$17h0123456789abcdefE.llvm.5",
         "_ZN4core3ptr13a..b$GT$17h0123456789abcdefE"},
        {"f -- OMP parallel region from line 9 [_$p1A9.f]", "f"},
        {"f.part.0 -- MP doall from line 3", "f"},
        {"a::f(int) [clone .isra.0] [clone .cold]", "a::f(int)"},
        {"a::f(int) (.resume)", "a::f(int)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *owner = outline_owner(cases[i][0]);
        assert_string_equal(owner ? owner : "(none)", cases[i][1]);
    }
}

static void other_names_have_no_owner(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {
        "",          "f",           "f.",          "f.colder",        "runtime.cleanup",
        "main.part", "main.init.0", "Shape.clone", "libx.so+0x1a40",  ".omp_outlined..3",
        "libc.so.6", ".cold",       "a..b",        "operator--(int)", "f<void (...)>()",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (outline_owner(names[i]))
            fail_msg("%s is not a part", names[i]);
}

static void unnamed_regions_are_orphans(void **state G_GNUC_UNUSED)
{
    assert_true(outline_is_orphan(".omp_outlined."));
    assert_true(outline_is_orphan(".omp_outlined._debug__.2"));
    assert_false(outline_is_orphan("main.omp_outlined.1"));
    assert_true(outline_is_fork("__kmpc_fork_call"));
    assert_false(outline_is_fork("__kmp_fork_call"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_name_their_owner),
        cmocka_unit_test(other_names_have_no_owner),
        cmocka_unit_test(unnamed_regions_are_orphans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
