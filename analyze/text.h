/* Other people's text on its way out. It must be valid UTF-8. */
#pragma once

#include "format/printable.h"

#include <stdio.h>

/* Writes one field, quoted if need be. One that a spreadsheet would run begins with an apostrophe.
 */
void text_write_csv(FILE *out, const char *text);

/* Writes a string with its quotes. It is also safe inside an HTML script element. */
void text_write_json(FILE *out, const char *text);

/* A new string of at most `width` columns. C++ names lose parameters and template arguments first.
 */
char *text_shorten(const char *name, size_t width);

size_t text_width(const char *text);
