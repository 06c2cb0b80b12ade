/* The rules layer on small files, with a listing as the profile. */
#include "rules/names.h"
#include "tests/support/judged.h"
#include "tests/support/test.h"

#define HEADER "X Incl. Total Incl. CPU Name\n"
#define HEADING "Excl. Total  Incl. Total  Name\nCPU          CPU\n sec.        sec.\n"
#define LISTING HEADING "20.0 20.0 <Total>\n1.0 2.0 f\n3.0 3.0 g\n"

static void expect(Files files, int status, const char *words)
{
    files.acct = files.acct ? files.acct : HEADER "X 2.0 2.0 f\n";
    files.listing = files.listing ? files.listing : LISTING;
    g_auto(Judged) judged = judge_files(files);
    g_autofree char *all = g_strconcat(judged.message, "\n", judged.table, NULL);
    assert_contains(all, words);
    if (judged.status != status)
        fail_msg("exit %d, not %d: %s", judged.status, status, all);
}

#define EXPECT(status, words, ...) expect((Files){__VA_ARGS__}, status, words)

static void damaged_accounting_files_name_the_line_and_cause(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"", "p.acct: the file is empty"},
        {"title\n", "no header"},
        {HEADER, "p.acct:1: no rows"},
        {"X 1.0 1.0 f\nX 1.0 1.0 g\n", "p.acct:1: a row before the header"},
        {HEADER "\nX 1.0 1.O f\n", "p.acct:3: '1.O' is not a number"},
        {HEADER "X 1.0 nan f\n", "p.acct:2: 'nan' is not a number"},
        {HEADER "X 1.0 -inf f\n", "'-inf' is not a number"},
        {HEADER "X 1.0 1e99 f\n", "beyond the limit"},
        {HEADER "X 1.0 1,234.5 f\n", "'1,234.5' is not a number"},
        {HEADER "X 1.0 1,234 f\n", "'1,234' is ambiguous"},
        {HEADER "X 1.0 1.0 f\nX 1.0 oops g\n", "p.acct:3: 1 number(s) before 'oops g'"},
        {HEADER "X 1.0 oops g\n", "the header names 2 column(s) and the rows have 1"},
        {HEADER "X 1.0 1.0\n", "p.acct:2: the row has no name"},
        {HEADER "Z 1.0 1.0 f\n", "starts with X or Y, not 'Z'"},
        {HEADER "X 1.0 1.0 f\n" HEADER, "p.acct:3: expected a number"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        EXPECT(87, cases[i][1], .acct = cases[i][0]);
    EXPECT(87, "p.acct:2: column 1 is compared as a Count", .acct = "X n Name\nX 1,000 f\n",
           .rules = "Count,1,0");
}

static void wrong_rules_name_the_line_and_cause(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"#\n\nWall, 1, 1", "rules.txt:3: 'Wall' is not a kind"},
        {"Rules\nCpu 2 1", "rules.txt:2: expected"},
        {"Cpu, two, 1\nf = g", "'two' is not an acct column"},
        {"Cpu, 2, 1\nprose", "rules.txt:2: expected"},
        {"prose", "text but no rule"},
        {"Cpu, 1", "rules.txt:1: expected"},
        {"Cpu, 0, 1", "'0' is not an acct column"},
        {"Cpu, 3, 1", "rules.txt:1: p.acct has no column 3"},
        {"Cpu, 2, 2", "p.list has no column '2'"},
        {"Total, 1, wall", "p.list has no column 'wall'"},
        {"f = g +", "a term of 'f' is empty"},
        {"= g", "expected 'name ="},
        {"Cpu.rnage = 0.1", "'0.1' is not a function"},
        {"Cpu.range = wide", "'wide' is not a number"},
        {"Cpu.range = 20 ms", "'20ms' is not a number of seconds"},
        {"Cpu.limit = -1", "negative"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        EXPECT(86, cases[i][1], .rules = cases[i][0]);
    EXPECT(86, "nothing to compare", .acct = "X Bytes Name\nX 5 f\n");
}

static void damaged_listings_name_the_line_and_cause(void **state G_GNUC_UNUSED)
{
    EXPECT(87, "p.list: not a function listing", .listing = "");
    EXPECT(87, "p.list:7: 'h' is not a number", .listing = LISTING "1.0 h\n");
    EXPECT(87, "p.list:7: expected 2 number(s)", .listing = LISTING "1.0 1.0 1.0 h\n");
}

static void sizes_are_limited(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) acct = g_string_new(HEADER);
    for (int i = 0; i <= ACCT_MAX_ROWS; i++)
        g_string_append_printf(acct, "X 1 1 f%d\n", i);
    EXPECT(87, "limit of 100000 rows", .acct = acct->str);

    g_string_assign(acct, HEADER "X");
    for (int i = 0; i <= INPUT_MAX_COLUMNS; i++)
        g_string_append(acct, " 1");
    EXPECT(87, "limit of 64 columns", .acct = acct->str);

    g_autoptr(GError) error = NULL;
    assert_null(input_load("/dev/zero", STATUS_UNREADABLE, &error));
    assert_contains(error->message, "limit of 64 MiB");
}

static void the_header_picks_the_comparisons(void **state G_GNUC_UNUSED)
{
    static const char *const headers[] = {
        "X Incl. Sync. Wait Incl. CPU Name (remark)", "X\tLWPTime\tCPUTime\tFunction",
        "X Incl.Total Incl.CPU Name", "x excl. cpu incl. cpu time (s) name"};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        g_autofree char *acct = g_strconcat(headers[i], "\nX 9.0 2.0 f\n", NULL);
        EXPECT(0, "Cpu,2,inclusive\n\n", .acct = acct);
    }
}

static void rules_calculate_and_set_tolerances(void **state G_GNUC_UNUSED)
{
    EXPECT(0, "1.000    1.000", .acct = HEADER "X 1 1 h\n", .rules = "h = g + -f + absent");
    EXPECT(0, "h          := g + -f", .acct = HEADER "X 1 1 h\n", .rules = "h = g - f");
    EXPECT(0, "h          := g + -f", .acct = HEADER "X 1 1 h\n",
           .rules = "CPU rules, for h\n====\nh = g + -f # why");
    const char *close = HEADER "X 2.1 2.1 f\n";
    EXPECT(0, "worst error 4.8% (f, Cpu)", .acct = close);
    EXPECT(0, "PASS", .acct = close, .rules = "Cpu.range = 0,05 s");
    EXPECT(84, "1 of 1 row", .acct = close, .rules = "cpu.range = 0.05\nCPU.limit = 4.8%");
    EXPECT(0, "PASS", .acct = close, .rules = "Cpu.range = 0.1\nCpu.limit = 0");
    EXPECT(84, "x   f", .acct = HEADER "X 0 0 f\n", .rules = "Cpu.range = 0.02",
           .listing = LISTING "0.03 -1.97 f\n");
}

static void the_first_fault_wins_unless_a_count_differs(void **state G_GNUC_UNUSED)
{
    const char *unknown = LISTING "0.2 0.2 <Unknown>\n";
    const char *rows = HEADER "X 1 1 absent\nX 9 9 g\n";
    EXPECT(94, "2 of 2 rows", .acct = rows);
    EXPECT(84, "1 of 2 rows", .acct = rows, .terms.allow_missing = true);
    EXPECT(84, "2 of 2 rows", .acct = HEADER "X 9 9 g\nX 1 1 missing\n");
    EXPECT(85, "<Unknown> has 0.200 of 20.000", .acct = rows, .listing = unknown);
    EXPECT(85, "<no ...> has", .listing = LISTING "0.2 0.2 <no Java callstack recorded>\n");
    EXPECT(0, "PASS", .listing = unknown, .terms.allow_unknown = true);
    EXPECT(103, "p.acct:3: a negative time", .acct = HEADER "X 3 2 f\nX -1 0 f\n",
           .listing = unknown);
    EXPECT(44, "p.acct:2: the program lost", .acct = HEADER "X 9 9 f *\n", .listing = unknown);
    EXPECT(87, "1 of 1", .acct = HEADER "X 9 -9 f *\n", .rules = "Count,1,0\nCpu,2,1");
    EXPECT(0, " y   f", .acct = HEADER "Y 4 4 f\nX 5 5 f\n");
}

static void
the_verdict_has_the_tables_worst_error_and_the_deciding_fault(void **state G_GNUC_UNUSED)
{
    EXPECT(0, "worst error 20.0% (h, Cpu), 4.8% from 0.1 s up;",
           .acct = HEADER "X 0 0 <Unknown>\nX 2.1 2.1 f\nY 9 9 g\nX 0.05 0.05 h\n",
           .listing = LISTING "0.04 0.04 h\n0.09 0.09 <Unknown>\n");
    EXPECT(0, "worst error 100.0% (h, Cpu);", .acct = HEADER "X 0 0 h\n",
           .listing = LISTING "0.3 0.3 h\n");
    EXPECT(84, "FAIL (84): 1 of 1 row out of range; MAIN has no caller;",
           .acct = HEADER "X 9 9 f\n", .terms.callees_of = "MAIN");
}

static void a_listing_adds_parts_once(void **state G_GNUC_UNUSED)
{
    const char *beside = LISTING "1.5 1.5 f -- OMP parallel region from line 9\n";
    EXPECT(0, "3.500    3.500", .acct = HEADER "X 3.5 3.5 f\n", .listing = beside);
    EXPECT(0, "3.500    3.500", .acct = HEADER "X 3.5 3.5 f\n", .listing = beside,
           .rules = "f = f + f\\s--\\sOMP\\sparallel\\sregion\\sfrom\\sline\\s9");
    const char *nested = LISTING "1.0 1.0 f.part.0\n";
    EXPECT(0, "2.000    2.000", .listing = nested);
    EXPECT(0, "2.000    2.000", .listing = nested, .rules = "Cpu, 2, 0");
    EXPECT(0, "1.000    1.000", .acct = HEADER "X 1 1 h\n", .listing = LISTING "1 1 h.isra.0\n");
}

static void the_average_leaves_out_unknown_and_carries_nothing_over(void **state G_GNUC_UNUSED)
{
    EXPECT(0, "2.500    2.000", .acct = HEADER "X 0 0 <Unknown>\nX 2 2 f\nX 3 3 g\n",
           .terms.average = true);
    EXPECT(84, "1.000    0.000", .acct = HEADER "X 2 2 f\nX 0 0 h\n", .terms.average = true);
}

static void callers_are_read_from_both_of_gprofngs_reports(void **state G_GNUC_UNUSED)
{
    Terms terms = {.callees_of = "MAIN"};
    EXPECT(0, "PASS", .terms = terms,
           .calls =
               " sec.\n== Callers\n1 main\n== Stack Fragment\n0. MAIN\n== Callees\n1 f(int)\n");
    EXPECT(88, "MAIN has no caller", .terms = terms,
           .calls = " sec.\n== Callers\n== Stack Fragment\n0. MAIN\n== Callees\n1 f\n");
    EXPECT(88, "MAIN does not call f", .terms = terms,
           .calls = " sec.\n1 MAIN\n0. *g\n1 f\n sec.\n1 main\n0. *MAIN\n1 g\n sec.\n1 g\n1 *f\n");
}

static void names_match_however_they_are_spelt(void **state G_GNUC_UNUSED)
{
    static const char *const same[][2] = {
        {"a::f(int, char*)", "a::f"},
        {"a::f", "a::f(int)"},
        {"a::f(char const*, int&) const", "a::f(const char *, int &) const"},
        {"f()", "f(void)"},
        {"(anonymous namespace)::f(int)", "f"},
        {"f[abi:cxx11](int)", "f(int)"},
        {"std::pair<int, int> f<int, char>(int)", "f<int,char>"},
        {"f<int>(int)", "f"},
        {"Grid<int, A<2>>::sum<long>(int)", "Grid::sum"},
        {"Grid<int, 2>::sum<long>(int)", "Grid<int,2>::sum"},
        {"Grid<int>::operator->()", "Grid::operator->"},
        {"Grid<int>::operator<=>(int)", "Grid::operator<=>"},
        {"f(std::list<int>)", "f(std::__cxx11::list<int>)"},
        {"A::operator()(int) const", "A::operator()"},
        {"f(void (*)(int))", "f"},
    };
    static const char *const different[][2] = {
        {"f(int)", "f(long)"},
        {"f(int&)", "f(const int&)"},
        {"a::f()", "f"},
        {"f()", "f() const"},
        {"f<int>()", "f<long>"},
        {"Grid<int>::sum()", "Grid<long>::sum"},
        {"f()::{lambda()#1}::operator()() const", "f"},
        {"A::operator()", "A::operator"},
        {"<Total>", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        if (!names_match(same[i][0], same[i][1]))
            fail_msg("%s should match %s", same[i][1], same[i][0]);
    for (size_t i = 0; i < G_N_ELEMENTS(different); i++)
        if (names_match(different[i][0], different[i][1]))
            fail_msg("%s should not match %s", different[i][1], different[i][0]);
}

/* The ways of saving a file that must not matter. */
static char *resave(GRand *random, const char *clean, bool numbers)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r", " \t\n\n"};
    static const char *const blanks[] = {" ", "\t", "   ", "\xc2\xa0"};
    const char *line_end = line_ends[g_rand_int_range(random, 0, 4)];
    bool comma = numbers && g_rand_boolean(random);
    GString *text = g_string_new(g_rand_boolean(random) ? "\xef\xbb\xbf" : "");
    if (g_rand_boolean(random))
        g_string_append_printf(text, "# Results of 2 January, caf\xe9%s", line_end);
    for (const char *at = clean; *at; at++) {
        if (*at == '\n')
            g_string_append(text, at[1] || g_rand_boolean(random) ? line_end : "");
        else if (*at == ' ')
            g_string_append(text, blanks[g_rand_int_range(random, 0, 4)]);
        else if (*at == '.' && comma && g_ascii_isdigit(at[1]))
            g_string_append_c(text, ',');
        else /* Only headers, flags and kinds have capitals here. */
            g_string_append_c(text, at > clean && at[-1] != '<' && g_rand_boolean(random)
                                        ? g_ascii_tolower(*at)
                                        : *at);
    }
    return g_string_free(text, false);
}

static void the_way_of_saving_changes_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) acct = g_string_new("MHz: 2400\n" HEADER);
        g_autoptr(GString) listing = g_string_new(HEADING "90.000 90.000 <Total>\n");
        for (int rows = g_rand_int_range(random, 1, 8); rows > 0; rows--) {
            double time = g_rand_double_range(random, 0, 5);
            g_string_append_printf(acct, "%c 0. %.3f f%d\n", rows % 4 ? 'X' : 'Y', time, rows % 5);
            g_string_append_printf(listing, "0. %.3f f%d\n",
                                   time * g_rand_double_range(random, 0.8, 1.2), rows % 5);
        }
        Files files = {acct->str, round % 2 ? "Cpu, 2, 1\nf1 = f1 + -f2\nCpu.range = 0.25\n" : "",
                       listing->str, .terms.strict = round % 3 == 0};
        g_auto(Judged) clean = judge_files(files);
        g_autofree char *saved_acct = resave(random, files.acct, true);
        g_autofree char *saved_rules = resave(random, files.rules, true);
        g_autofree char *saved_listing = resave(random, files.listing, true);
        g_auto(Judged) saved =
            judge_files((Files){saved_acct, saved_rules, saved_listing, .terms = files.terms});
        assert_string_equal(saved.message, clean.message);
        assert_string_equal(saved.table, clean.table);
    }
}

/* Whichever digit a letter replaces, the file is refused and never read as another number. */
static void a_damaged_number_is_never_read(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 2000; round++) {
        char acct[] = HEADER "X 12.250 2.125 f\nX 3.500 3.375 g\n", listing[] = LISTING;
        char *text = round % 2 ? acct : strstr(listing, "1.0 2.0"), *at;
        do
            at = text + g_rand_int_range(random, 0, (int)strlen(text));
        while (!g_ascii_isdigit(*at));
        *at = "Oxl_#?"[g_rand_int_range(random, 0, 6)];
        g_auto(Judged) judged = judge_files((Files){.acct = acct, .listing = listing});
        if (judged.table || judged.status != 87)
            fail_msg("read:\n%s\n%s", acct, listing);
    }
}

static void junit_keeps_names_as_text(void **state G_GNUC_UNUSED)
{
    g_auto(Judged) judged = judge_files(
        (Files){.acct = HEADER "X 2 2 f\nY 9 9 g\nX 9 9 h<\"a\"&\x01>\n", .listing = LISTING});
    assert_contains(judged.junit, "tests=\"3\" failures=\"1\" errors=\"0\" skipped=\"1\"");
    assert_contains(judged.junit, "name=\"h&lt;&quot;a&quot;&amp; &gt;: Cpu\"><failure");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_accounting_files_name_the_line_and_cause),
        cmocka_unit_test(wrong_rules_name_the_line_and_cause),
        cmocka_unit_test(damaged_listings_name_the_line_and_cause),
        cmocka_unit_test(sizes_are_limited),
        cmocka_unit_test(the_header_picks_the_comparisons),
        cmocka_unit_test(rules_calculate_and_set_tolerances),
        cmocka_unit_test(the_first_fault_wins_unless_a_count_differs),
        cmocka_unit_test(the_verdict_has_the_tables_worst_error_and_the_deciding_fault),
        cmocka_unit_test(a_listing_adds_parts_once),
        cmocka_unit_test(the_average_leaves_out_unknown_and_carries_nothing_over),
        cmocka_unit_test(callers_are_read_from_both_of_gprofngs_reports),
        cmocka_unit_test(names_match_however_they_are_spelt),
        cmocka_unit_test(the_way_of_saving_changes_nothing),
        cmocka_unit_test(a_damaged_number_is_never_read),
        cmocka_unit_test(junit_keeps_names_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
