/* A temporary folder in which a test runs the real programs through the shell.
 *
 * Commands find rec, ana and synprog on PATH and the source tree in $SRC. An ordinary user may be
 * unable to read $SRC, so build with sandbox_sh and then run with sandbox_run. Whatever a sandbox
 * returns lives as long as the sandbox. */
#pragma once

#include "tests/support/test.h"

#include <jansson.h>

typedef struct {
    char *dir;
    bool as_user;    /* sandbox_run drops root */
    char *out, *err; /* of the last command */
    GPtrArray *strings, *documents;
} Sandbox;

int sandbox_setup(void **state);
int sandbox_setup_as_user(void **state);
int sandbox_teardown(void **state);

/* Entries for a table of tests, whose state is then a Sandbox. */
#define sandbox_test(f) cmocka_unit_test_setup_teardown(f, sandbox_setup, sandbox_teardown)
#define sandbox_test_both(f)                                                                  \
    sandbox_test(f),                                                                          \
    {                                                                                         \
        .name = #f " (ordinary user)", .test_func = (f), .setup_func = sandbox_setup_as_user, \
        .teardown_func = sandbox_teardown                                                     \
    }

/* Runs a command as the sandbox's user and returns its exit code. */
int sandbox_run(Sandbox *box, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, for a command that must succeed. Returns its output. */
const char *sandbox_ok(Sandbox *box, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Runs a command that must succeed and print JSON. */
json_t *sandbox_json(Sandbox *box, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Runs a command that must succeed, as the user who runs the tests. */
const char *sandbox_sh(Sandbox *box, const char *format, ...) G_GNUC_PRINTF(2, 3);

const char *sandbox_path(Sandbox *box, const char *name);
const char *sandbox_read(Sandbox *box, const char *name);
void sandbox_write(Sandbox *box, const char *name, const char *text);

/* Skip the test, saying why, unless the program is installed, or commands run as root. */
void sandbox_need(const char *program);
void sandbox_need_root(const Sandbox *box);

/* In a report's JSON, the first row whose `key` is `value`, or NULL. */
json_t *report_row(json_t *rows, const char *key, const char *value);

/* A number in the row of this name; 0 if there is no such row. */
double report_value(json_t *rows, const char *name, const char *field);
