#include "rules/callers.h"

#include "rules/names.h"
#include "rules/outline.h"

#include <string.h>

/* The report has a block for each function: its callers, itself and its callees. */
typedef struct {
    GPtrArray *names;
    int centre; /* the function itself, if a star or a "Stack Fragment" line has marked it */
} Block;

static void finish_block(Block *block, const char *root, Calls *calls)
{
    int count = (int)block->names->len, centre = block->centre;
    for (int i = 0; centre < 0 && i < count; i++)
        if (names_match(block->names->pdata[i], root))
            centre = i;
    if (centre >= 0 && centre < count && names_match(block->names->pdata[centre], root)) {
        calls->has_caller |= centre > 0;
        for (int i = centre + 1; i < count; i++)
            g_ptr_array_add(calls->callees, block->names->pdata[i]);
    }
    g_ptr_array_set_size(block->names, 0);
    block->centre = -1;
}

static bool parse_row(Block *block, Input *input, char *line, GError **error)
{
    while (input_has_number(line))
        input_word(&line);
    if (*line == '*') {
        block->centre = (int)block->names->len;
        line++;
    }
    if (!*line)
        return input_fail(input, error, "the row has no name");
    g_autofree char *owner = outline_owner(line);
    if (owner)
        g_strlcpy(line, owner, strlen(line) + 1);
    g_ptr_array_add(block->names, line);
    return true;
}

bool callers_parse(Input *input, const char *root, Calls *calls, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    Block block = {.names = names, .centre = -1};
    for (char *line; (line = input_line(input));) {
        if (input_has_number(line)) {
            if (!parse_row(&block, input, line, error))
                return false;
        } else if (*line != '=') {
            finish_block(&block, root, calls);
        } else if (strcasestr(line, "Stack Fragment")) {
            block.centre = (int)names->len;
        }
    }
    finish_block(&block, root, calls);
    return true;
}
