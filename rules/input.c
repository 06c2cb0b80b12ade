#include "rules/input.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\f\v"
#define DIGITS "0123456789"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LARGEST_NUMBER 1e15 /* a double holds every whole number up to here */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static bool check_bytes(const char *path, const char *bytes, size_t size, Status status,
                        GError **error)
{
    if (size > INPUT_MAX_BYTES)
        return status_fail(error, status, "%s: larger than the limit of %d MiB", path,
                           INPUT_MAX_BYTES >> 20);
    if (memchr(bytes, '\0', size))
        return status_fail(error, status, "%s: holds NUL bytes; save it as UTF-8 text", path);
    return true;
}

Input *input_new(const char *path, const char *bytes, size_t size, Status status, GError **error)
{
    if (!check_bytes(path, bytes, size, status, error))
        return NULL;
    Input *input = g_new(Input, 1);
    *input = (Input){.path = g_strdup(path), .status = status};
    input->next = input->buffer = g_utf8_make_valid(bytes, (gssize)size);
    if (g_str_has_prefix(input->next, BYTE_ORDER_MARK))
        input->next += strlen(BYTE_ORDER_MARK);
    for (char *at = input->next; *at; at++)
        if (at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1])
            at[0] = at[1] = ' ';
    return input;
}

Input *input_load(const char *path, Status status, GError **error)
{
    /* Only the pages that are read into cost memory, and a pipe has no size to ask for. */
    g_autofree char *bytes = g_malloc(INPUT_MAX_BYTES + 1);
    g_autoptr(FILE) file = fopen(path, "re");
    size_t size = file ? fread(bytes, 1, INPUT_MAX_BYTES + 1, file) : 0;
    if (file && !ferror(file))
        return input_new(path, bytes, size, status, error);
    g_set_error(error, STATUS_ERROR, status, "cannot read %s: %s", path, g_strerror(errno));
    return NULL;
}

void input_free(Input *input)
{
    g_free(input->path);
    g_free(input->buffer);
    g_free(input);
}

char *input_line(Input *input)
{
    while (*input->next) {
        char *line = input->next, *end = line;
        while (*end && *end != '\r' && *end != '\n')
            end++;
        input->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        input->line++;
        *end = '\0';
        if (*g_strstrip(line))
            return line;
    }
    return NULL;
}

char *input_word(char **line)
{
    char *word = *line, *end = word + strcspn(word, BLANKS);
    *line = end + strspn(end, BLANKS);
    *end = '\0';
    return word;
}

bool input_has_number(const char *line)
{
    const char *at = line + (*line == '-' || *line == '+');
    size_t whole = strspn(at, DIGITS), fraction = 0;
    at += whole;
    if (*at == '.' || *at == ',') {
        fraction = strspn(++at, DIGITS);
        at += fraction;
    }
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
        if (g_ascii_isdigit(*exponent))
            at = exponent + strspn(exponent, DIGITS);
    }
    return whole + fraction > 0 && (!*at || strchr(BLANKS, *at));
}

bool input_number(Input *input, const char *word, double *value, GError **error)
{
    if (!input_has_number(word))
        return input_fail(input, error, "'%s' is not a number", word);

    /* Programs print a literal "0." in every locale, so only a mark before digits counts. */
    const char *mark = strpbrk(word, ".,");
    int decimals = mark ? (int)strspn(mark + 1, DIGITS) : 0;
    if (decimals) {
        if (input->point && input->point != *mark)
            return input_fail(input, error,
                              "'%s' is ambiguous, as earlier numbers have '%c' for a decimal mark; "
                              "write numbers without thousands separators",
                              word, input->point);
        input->point = *mark;
        input->decimals = MAX(input->decimals, decimals);
    }

    g_autofree char *plain = g_strdelimit(g_strdup(word), ",", '.');
    *value = g_ascii_strtod(plain, NULL);
    return fabs(*value) <= LARGEST_NUMBER ||
           input_fail(input, error, "'%s' is beyond the limit of %g", word, LARGEST_NUMBER);
}

bool input_index(const char *word, unsigned max, unsigned *index)
{
    guint64 value;
    if (!g_ascii_string_to_unsigned(word, 10, 0, max, &value, NULL))
        return false;
    *index = value;
    return true;
}
