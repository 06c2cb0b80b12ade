#include "analyze/text.h"

#include <stdbool.h>

/* The code of a control character at the start of the text, or 0. In UTF-8 the upper ones, which
 * terminals obey too, are their code after the byte 0xc2. */
static unsigned control_at(const char *text)
{
    const guchar *c = (const guchar *)text;
    return g_ascii_iscntrl(*c) ? *c : *c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0 ? c[1] : 0;
}

void text_write_csv(FILE *out, const char *text)
{
    bool formula = *text && strchr("=+-@\t\r", *text);
    bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    fputs(quoted ? "\"" : "", out);
    fputs(formula ? "'" : "", out);
    /* A quoted line break is data, but CSV has no way to keep an escape code from a terminal. */
    for (const char *c = text; *c; c++) {
        unsigned control = control_at(c);
        if (*c == '"')
            fputs("\"\"", out);
        else if (control && !strchr("\t\r\n", *c))
            fprintf(out, "\\x%02x", control);
        else
            putc_unlocked(*c, out);
        c += control >= 0x80;
    }
    fputs(quoted ? "\"" : "", out);
}

void text_write_json(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    for (const char *c = text; *c; c++) {
        unsigned control = control_at(c);
        if (*c == '"' || *c == '\\')
            fprintf(out, "\\%c", *c);
        else if (control || (c > text && c[-1] == '<' && (*c == '/' || *c == '!')))
            fprintf(out, "\\u%04x", control ? control : (unsigned)*c);
        else
            putc_unlocked(*c, out);
        c += control >= 0x80;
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
