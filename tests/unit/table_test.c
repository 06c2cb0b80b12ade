#include "analyze/table/table.h"
#include "analyze/text.h"
#include "tests/support/test.h"

#include <jansson.h>
#include <stdlib.h>

static const char hostile[] = "=x\",\033[2J\n</script>\\"
                              "\xe2\x80\xae"; // NOLINT(misc-misleading-bidirectional)
static const char long_name[] =
    "std::_Rb_tree<int, std::pair<int const, long>, std::less<int> >::find(int const&) const";

static char *printed(const Table *table, TableStyle style)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    table_print(table, &style, out);
    fclose(out);
    return text;
}

static Table *table_of(const char *const *names, const double *nanoseconds)
{
    Table *table = table_new();
    table_add_column(table, "name", CELL_NAME);
    table_add_column(table, "cpu", CELL_SECONDS)->total = 2e9;
    table_add_column(table, "a_rather_wide_column", CELL_COUNT)->optional = true;
    for (; *names; names++, nanoseconds++) {
        table_put_text(table, *names);
        table_put_number(table, *nanoseconds);
        table_put_integer(table, 1234567);
    }
    return table;
}

static void names_stay_text(G_GNUC_UNUSED void **state)
{
    g_autoptr(Table) table = table_of((const char *[]){hostile, NULL}, (double[]){1e9});
    g_autofree char *json = printed(table, (TableStyle){.format = FORMAT_JSON});
    json_t *rows = json_loads(json, 0, NULL);
    assert_string_equal(json_string_value(json_object_get(json_array_get(rows, 0), "name")),
                        hostile);
    json_decref(rows);
    assert_null(strstr(json, "</"));

    g_autofree char *csv = printed(table, (TableStyle){.format = FORMAT_CSV});
    assert_contains(csv, "\n\"'=x\"\",\\x1b[2J\n</script>");
    g_autofree char *text = printed(table, (TableStyle){0});
    assert_contains(text, "=x\",\\x1b[2J\\x0a</script>\\\\xe2\\x80\\xae\n");
}

static void numbers_are_rounded_and_never_wrap(G_GNUC_UNUSED void **state)
{
    g_autoptr(Table) table = table_of((const char *[]){"a", "b", "c", "d", "e", NULL},
                                      (double[]){1999999600, -1600, -1, NAN, 1e30});
    g_autofree char *csv = printed(table, (TableStyle){.format = FORMAT_CSV});
    assert_contains(
        csv, "\na,2.000000,1234567\nb,-0.000002,1234567\nc,0.000000,1234567\nd,,1234567\ne,1e+21,");
}

static void sorting_and_limits_spare_the_head_and_foot(G_GNUC_UNUSED void **state)
{
    g_autoptr(Table) table = table_of((const char *[]){"head", "a", "b", "c", "foot", NULL},
                                      (double[]){0, 1e8, 1e9, 1e8, 2e9});
    table->head = table->foot = 1;
    table_sort(table, 1);
    g_autofree char *text = printed(table, (TableStyle){.limit = 2});
    assert_string_equal(text, "         cpu  a_rather_wide_column  name\n"
                              "0.000   0.0%             1,234,567  head\n"
                              "1.000  50.0%             1,234,567  b\n"
                              "0.100   5.0%             1,234,567  a\n"
                              "2.000 100.0%             1,234,567  foot\n"
                              "(1 more row; --limit 0 shows all)\n");
}

static void text_fits_any_terminal(G_GNUC_UNUSED void **state)
{
    g_autoptr(Table) table =
        table_of((const char *[]){long_name, "函数函数函数函数函数函数函数函数函数", NULL},
                 (double[]){1e9, 1e8});
    for (size_t width = 26; width < 130; width++) {
        g_autofree char *text = printed(table, (TableStyle){.width = width});
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        for (char **line = lines; *line; line++)
            assert_in_range(text_width(*line), 0, width);
        assert_int_equal(strstr(text, "wide_column") != NULL, width >= 72);
    }
}

static void long_names_lose_the_least_first(G_GNUC_UNUSED void **state)
{
    const struct {
        const char *name;
        size_t width;
        const char *expected;
    } cases[] = {
        {long_name, 100, long_name},
        {long_name, 80,
         "std::_Rb_tree<int, std::pair<int const, long>, std::less<int> >::find(…) const"},
        {long_name, 40, "std::_Rb_tree<…>::find(…) const"},
        {long_name, 24, "std::_R…>::find(…) const"},
        {"(anonymous namespace)::operator<<(std::ostream&, Thing<int>)", 40,
         "(anonymous namespace)::operator<<(…)"},
        {"<alloc::vec::Vec<some::long::Type> as Drop>::drop", 40,
         "<alloc::vec::Vec<…> as Drop>::drop"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shortened = text_shorten(cases[i].name, cases[i].width);
        assert_string_equal(shortened, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(numbers_are_rounded_and_never_wrap),
        cmocka_unit_test(sorting_and_limits_spare_the_head_and_foot),
        cmocka_unit_test(text_fits_any_terminal),
        cmocka_unit_test(long_names_lose_the_least_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
