/* Lines and numbers of the judge's input files, however they were saved. */
#pragma once

#include "rules/status.h"

enum {
    INPUT_MAX_BYTES = 64 << 20,
    INPUT_MAX_COLUMNS = 64,
};

typedef struct {
    char *path;
    Status status; /* of its errors */
    unsigned line; /* the number of the last line read */
    char *buffer, *next;
    char point;   /* the decimal mark, once a number has shown it */
    int decimals; /* the most that a number has had */
} Input;

Input *input_new(const char *path, const char *bytes, size_t size, Status status, GError **error);
Input *input_load(const char *path, Status status, GError **error);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* The next line that is not blank, trimmed, or NULL. The caller may write to it. */
char *input_line(Input *input);

/* Cuts the first word off a trimmed line. At the line's end the word is empty. */
char *input_word(char **line);

/* Whether the first word of `line` is a number, with a decimal point or a decimal comma. */
bool input_has_number(const char *line);

/* Reads a word as a number. */
bool input_number(Input *input, const char *word, double *value, GError **error);

/* Reads a word of digits that is at most `max`. */
bool input_index(const char *word, unsigned max, unsigned *index);

/* Sets an error that names the file and the last line read, and yields false. */
#define input_fail(input, error, format, ...)                                           \
    status_fail(error, (input)->status, "%s:%u: " format, (input)->path, (input)->line, \
                ##__VA_ARGS__)
