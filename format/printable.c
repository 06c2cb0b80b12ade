#include "format/printable.h"

#include <stdbool.h>

/* Control codes, and the marks that reorder or break a line. */
static bool is_obeyed(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void text_append_printable(GString *to, const char *text)
{
    while (*text) {
        const char *plain = text;
        while (g_ascii_isprint(*text))
            text++;
        g_string_append_len(to, plain, text - plain);
        if (!*text)
            break;
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(c) || is_obeyed(c)) {
            g_string_append_printf(to, "\\x%02x", (guchar)*text++);
        } else {
            g_string_append_unichar(to, c);
            text = g_utf8_next_char(text);
        }
    }
}

void text_append_printable_lines(GString *to, const char *text, const char *line_break)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_string_append(to, line == lines ? "" : line_break);
        text_append_printable(to, *line);
    }
}
