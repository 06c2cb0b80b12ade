#include "tests/support/scenes.h"

void scene_build(Sandbox *box, const char *flags)
{
    sandbox_sh(box,
               "gcc -D_GNU_SOURCE -I\"$SRC\" -g %s -pthread -rdynamic -o scenes "
               "\"$SRC\"/tests/programs/scenes.c",
               flags);
}

double scene_summary(Sandbox *box, const char *field)
{
    json_t *value = json_object_get(sandbox_json(box, "ana exp.db --summary --format json"), field);
    assert_true(json_is_number(value));
    return json_number_value(value);
}

const char *scene_record(Sandbox *box, const char *options, const char *arguments)
{
    const char *out =
        sandbox_ok(box, "rec %s -- bash -c './scenes %s && times >times'", options, arguments);
    g_auto(GStrv) numbers = g_strsplit_set(sandbox_read(box, "times"), "ms", -1);
    double used = 0;
    for (int i = 0; numbers[i]; i++)
        used += g_ascii_strtod(numbers[i], NULL) * (i % 2 ? 1 : 60);
    assert_near(scene_summary(box, "cpu"), used, 0.015 * used + 0.005); /* bash rounds to 1 ms */
    assert_int_equal(scene_summary(box, "lost"), 0);
    return out;
}

double scene_seconds(Sandbox *box, const char *glob)
{
    g_auto(GStrv) lines = g_strsplit(sandbox_ok(box, "ana exp.db --export folded"), "\n", -1);
    double all = 0, matching = 0;
    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');
        double weight = g_ascii_strtod(space, NULL);
        *space = '\0';
        all += weight;
        matching += g_pattern_match_simple(glob, *line) ? weight : 0;
    }
    return matching / all * scene_summary(box, "cpu");
}
