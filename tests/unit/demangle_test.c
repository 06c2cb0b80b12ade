#include "format/object/demangle.h"
#include "tests/support/test.h"

static void names_read_as_they_were_written(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"", ""},
        {"_", "_"},
        {"_Znot", "_Znot"},
        {"f.part.0", "f.part.0"},
        {"_ZNK3geo5Shape4areaEi", "geo::Shape::area(int) const"},
        {"_Z5twiceIiET_S0_", "twice<int>(int)"},
        {"_ZL4helpi.constprop.0.cold", "help(int).constprop.0.cold"},
        {"_Znwm@plt", "operator new(unsigned long)@plt"},
        {"_Z4nameB5cxx11RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
         "name(std::string const&)"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN29_$LT$a..B$u20$as$u20$c..D$GT$3run17h0123456789abcdefE.llvm.12",
         "<a::B as c::D>::run.llvm.12"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"__solver_MOD_step", "solver::step"},
        {"main.(*Tree).Walk", "main.(*Tree).Walk"},
        {"runtime.memmove.abi0", "runtime.memmove"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *plain = demangle(cases[i][0]);
        assert_string_equal(plain, cases[i][1]);
    }
}

static void a_name_that_explodes_stays_mangled(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) name = g_string_new("_Z1f1AIiiE");
    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        g_string_append_printf(name, "S_IS%c_S%c_E", *last, *last);
    g_autofree char *plain = demangle(name->str);
    assert_string_equal(plain, name->str);
}

static void users_may_shorten_a_name(void **state G_GNUC_UNUSED)
{
    const char *name = "geo::Grid<int, 2>::sum<long>(int, char const*) const";
    assert_true(demangle_matches(name, name));
    assert_true(demangle_matches(name, "geo::Grid<int,2>::sum<long>"));
    assert_true(demangle_matches(name, "geo::Grid::sum"));
    assert_true(
        demangle_matches(name, "long geo::Grid<int, 2>::sum<long>(int, char const*) const"));
    assert_true(demangle_matches("(anonymous namespace)::f(int)", "f"));
    assert_true(demangle_matches("f(std::list<int>)", "f[abi:cxx11](std::__cxx11::list<int>)"));

    assert_false(demangle_matches(name, "geo::Grid"));
    assert_false(demangle_matches(name, "geo::Grid::su"));
    assert_false(demangle_matches(name, "geo::Grid<int, 3>::sum"));
    assert_false(demangle_matches("f(int)", "f(long)"));
    assert_false(demangle_matches("f(int)::{lambda()#1}::operator()() const", "f"));
    assert_false(demangle_matches("f(int)@plt", "f"));
    assert_false(demangle_matches("operator<<(A, B<int>)", "operator"));
    assert_false(demangle_matches("<Total>", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_read_as_they_were_written),
        cmocka_unit_test(a_name_that_explodes_stays_mangled),
        cmocka_unit_test(users_may_shorten_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
