#include "analyze/text.h"

#include <stdbool.h>

/* The table export writes gigabytes, and libc scans for a set of bytes far faster than a loop. */
#define CSV_SPECIAL \
    "\"\1\2\3\4\5\6\7\10\13\14\16\17\20\21\22\23\24\25\26\27\30\31\32\33\34\35\36\37\177"

void text_write_csv(FILE *out, const char *text)
{
    bool formula = *text && strchr("=+-@\t\r", *text);
    bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    fputs(quoted ? "\"" : "", out);
    fputs(formula ? "'" : "", out);
    /* A quoted line break is data, but CSV has no way to keep an escape code from a terminal. */
    for (const char *c = text; *c; c++) {
        c += fwrite_unlocked(c, 1, strcspn(c, CSV_SPECIAL), out);
        if (!*c || ferror_unlocked(out))
            break;
        if (*c == '"')
            fputs("\"\"", out);
        else
            fprintf(out, "\\x%02x", *c);
    }
    fputs(quoted ? "\"" : "", out);
}

void text_write_json(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    for (const char *c = text; *c; c++) {
        if (*c == '"' || *c == '\\')
            fprintf(out, "\\%c", *c);
        else if (g_ascii_iscntrl(*c) || (c > text && c[-1] == '<' && (*c == '/' || *c == '!')))
            fprintf(out, "\\u%04x", *c);
        else
            putc_unlocked(*c, out);
    }
    putc_unlocked('"', out);
}

static size_t char_width(const char *text)
{
    if ((guchar)*text < 0x80)
        return 1;
    gunichar c = g_utf8_get_char(text);
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += char_width(text);
    return width;
}

/* Empties the brackets that follow a name, as in f(...) and vector<...>. */
static char *without_contents(const char *name, char open, char close)
{
    GString *kept = g_string_new(NULL);
    size_t depth = 0;
    for (const char *c = name; *c; c++) {
        if (depth) {
            depth += (*c == open) - (*c == close);
            if (!depth)
                g_string_append_printf(kept, "%s%c", c[-1] == open ? "" : "…", close);
            continue;
        }
        bool in_operator = g_str_has_suffix(kept->str + MAX(kept->len, 9) - 9, "operator") ||
                           g_str_has_suffix(kept->str + MAX(kept->len, 9) - 9, "operator<");
        depth = *c == open && c > name && c[-1] != ' ' && !in_operator;
        g_string_append_c(kept, *c);
    }
    /* Brackets that do not pair up were something else. */
    if (depth)
        g_string_assign(kept, name);
    return g_string_free(kept, FALSE);
}

/* The end of a qualified name says the most, so it gets two thirds of the room. */
static char *without_middle(const char *name, size_t width)
{
    const char *head = name, *tail = name + strlen(name);
    size_t used = 1;
    for (; used + char_width(head) <= width / 3; head = g_utf8_next_char(head))
        used += char_width(head);
    while (tail > head && used + char_width(g_utf8_prev_char(tail)) <= width) {
        tail = g_utf8_prev_char(tail);
        used += char_width(tail);
    }
    return g_strdup_printf("%.*s…%s", (int)(head - name), name, tail);
}

char *text_shorten(const char *name, size_t width)
{
    if (text_width(name) <= width)
        return g_strdup(name);
    g_autofree char *no_parameters = without_contents(name, '(', ')');
    if (text_width(no_parameters) <= width)
        return g_steal_pointer(&no_parameters);
    g_autofree char *bare = without_contents(no_parameters, '<', '>');
    return text_width(bare) <= width ? g_steal_pointer(&bare) : without_middle(bare, width);
}
