/* Other people's bytes on their way to a terminal. */
#pragma once

#include <glib.h>

/* Appends any bytes, with whatever a terminal would obey spelled out, as \x1b. */
void text_append_printable(GString *to, const char *text);

/* The same for text of several lines, which `line_break` then separates. */
void text_append_printable_lines(GString *to, const char *text, const char *line_break);
