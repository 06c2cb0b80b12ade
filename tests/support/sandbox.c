#include "tests/support/sandbox.h"

#include <sys/stat.h>
#include <unistd.h>

static char *keep(Sandbox *box, char *text)
{
    g_ptr_array_add(box->strings, text);
    return text;
}

static int run(Sandbox *box, bool as_user, const char *command)
{
    g_autofree char *source = g_get_current_dir();
    g_autofree char *path = g_strdup_printf("%s/.bin:%s", box->dir, g_getenv("PATH"));
    g_auto(GStrv) env = g_get_environ();
    env = g_environ_setenv(env, "SRC", source, true);
    env = g_environ_setenv(env, "PATH", path, true);
    env = g_environ_setenv(env, "LC_ALL", "C.UTF-8", true);
    env = g_environ_setenv(env, "DEBUGINFOD_URLS", "", true);
    /* A cached object file may name the folder of an earlier sandbox in its debug information. */
    env = g_environ_setenv(env, "CCACHE_DISABLE", "1", true);
    env = g_environ_setenv(env, "XDG_CACHE_HOME", sandbox_path(box, ".cache"), true);

    enum {
        DROP_ROOT_WORDS = 4
    };
    const char *argv[] = {"setpriv",
                          "--reuid=65534",
                          "--regid=65534",
                          "--clear-groups",
                          "timeout",
                          "--kill-after=5",
                          "300",
                          "bash",
                          "-o",
                          "pipefail",
                          "-c",
                          command,
                          NULL};
    const char **words = as_user && geteuid() == 0 ? argv : argv + DROP_ROOT_WORDS;
    g_autoptr(GError) error = NULL;
    int status = 0;
    g_spawn_sync(box->dir, (char **)words, env, G_SPAWN_SEARCH_PATH, NULL, NULL, &box->out,
                 &box->err, &status, &error);
    assert_no_error(error);
    keep(box, box->out);
    keep(box, box->err);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static const char *run_ok(Sandbox *box, bool as_user, const char *command)
{
    int code = run(box, as_user, command);
    if (code != 0)
        fail_msg("exit %d from: %s\n%s%s", code, command, box->out, box->err);
    return box->out;
}

#define FORMATTED(box, format)                                    \
    ({                                                            \
        va_list args_;                                            \
        va_start(args_, format);                                  \
        char *text_ = keep(box, g_strdup_vprintf(format, args_)); \
        va_end(args_);                                            \
        text_;                                                    \
    })

int sandbox_run(Sandbox *box, const char *format, ...)
{
    return run(box, box->as_user, FORMATTED(box, format));
}

const char *sandbox_ok(Sandbox *box, const char *format, ...)
{
    return run_ok(box, box->as_user, FORMATTED(box, format));
}

const char *sandbox_sh(Sandbox *box, const char *format, ...)
{
    return run_ok(box, false, FORMATTED(box, format));
}

json_t *sandbox_json(Sandbox *box, const char *format, ...)
{
    json_error_t error;
    json_t *document = json_loads(run_ok(box, box->as_user, FORMATTED(box, format)), 0, &error);
    if (!document)
        fail_msg("%s in:\n%s", error.text, box->out);
    g_ptr_array_add(box->documents, document);
    return document;
}

int sandbox_setup(void **state)
{
    Sandbox *box = g_new0(Sandbox, 1);
    *state = box;
    box->strings = g_ptr_array_new_with_free_func(g_free);
    box->documents = g_ptr_array_new_with_free_func((GDestroyNotify)json_delete);
    box->dir = keep(box, g_dir_make_tmp("recana-test-XXXXXX", NULL));
    if (!box->dir || chmod(box->dir, 0777) != 0)
        return -1;
    /* The programs are copied, because the build folder may be closed to an ordinary user. */
    g_autofree char *build = g_canonicalize_filename(BUILD_DIR, NULL);
    sandbox_sh(box,
               "mkdir .bin && find '%s' -maxdepth 1 \\( -type f -executable -o -name libexec \\)"
               " -exec cp -r -t .bin {} + && chmod -R a+rX .bin",
               build);
    return 0;
}

int sandbox_setup_as_user(void **state)
{
    int result = sandbox_setup(state);
    ((Sandbox *)*state)->as_user = true;
    return result;
}

int sandbox_teardown(void **state)
{
    Sandbox *box = *state;
    int code = run(box, false, "chmod -R u+w . && rm -rf \"$PWD\"");
    g_ptr_array_unref(box->strings);
    g_ptr_array_unref(box->documents);
    g_free(box);
    return code;
}

const char *sandbox_path(Sandbox *box, const char *name)
{
    return keep(box, g_build_filename(box->dir, name, NULL));
}

const char *sandbox_read(Sandbox *box, const char *name)
{
    g_autoptr(GError) error = NULL;
    char *text = NULL;
    g_file_get_contents(sandbox_path(box, name), &text, NULL, &error);
    assert_no_error(error);
    return keep(box, text);
}

void sandbox_write(Sandbox *box, const char *name, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_file_set_contents(sandbox_path(box, name), text, -1, &error);
    assert_no_error(error);
}

void sandbox_need(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    if (!path) {
        print_message("skipped: %s is not installed\n", program);
        skip();
    }
}

void sandbox_need_root(const Sandbox *box)
{
    if (box->as_user || geteuid() != 0)
        skip_because("it needs root");
}

json_t *report_row(json_t *rows, const char *key, const char *value)
{
    size_t index;
    json_t *row;
    json_array_foreach(rows, index, row) {
        if (g_strcmp0(json_string_value(json_object_get(row, key)), value) == 0)
            return row;
    }
    return NULL;
}

double report_value(json_t *rows, const char *name, const char *field)
{
    json_t *row = report_row(rows, "name", name);
    if (!row)
        return 0;
    json_t *value = json_object_get(row, field);
    if (!json_is_number(value))
        fail_msg("row %s has no number %s", name, field);
    return json_number_value(value);
}
