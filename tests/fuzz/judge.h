/* A fuzz target that puts its input in the place of one of the judge's files. Whatever that holds,
 * the outcome is a verdict or an error, and JUnit XML is well formed. */
#pragma once

#include "tests/support/judged.h"

#include <stdint.h>

#define SOUND_FILES                                                                               \
    {                                                                                             \
        .acct = "X Incl. Total Incl. CPU Name\nX 1.0 0.9 f\nY 2.0 0. ns::g(int)\n",               \
        .listing = "Excl. Total Incl. Total Name\nCPU CPU\nsec. sec.\n3.0 3.0 <Total>\n"          \
                   "0.9 0.9 f\n0.1 0.2 f -- part\n",                                              \
        .calls = "1.0 main\n0. *MAIN\n0.9 f\n", .terms = {.average = true, .callees_of = "MAIN"}, \
    }

static inline void judge_fuzzed(Files *files, const char **place, const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    *place = text;
    files->terms.strict = size % 2;
    g_auto(Judged) judged = judge_files(*files);
    g_assert(*judged.message && (judged.table || judged.status));
    static const GMarkupParser ignore_all;
    g_autoptr(GMarkupParseContext) xml = g_markup_parse_context_new(&ignore_all, 0, NULL, NULL);
    g_assert(!judged.junit || g_markup_parse_context_parse(xml, judged.junit, -1, NULL));
    *place = NULL;
}

#define FUZZ_JUDGE(file)                                          \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)  \
    {                                                             \
        Files files = SOUND_FILES;                                \
        judge_fuzzed(&files, &files.file, data, size);            \
        return 0;                                                 \
    }
