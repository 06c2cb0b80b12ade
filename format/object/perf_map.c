#include "format/object/perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 1 << 20, /* also the longest line */
    CHECK_SIZE = 256,
};

/* The part of a function that no later line has covered. */
typedef struct {
    uint64_t start, end;
    Symbol function;
} Piece;

struct PerfMap {
    GTree *pieces; /* disjoint; each is its own key */
    GStringChunk *names;
    off_t consumed;
    GBytes *last_read; /* the bytes just before `consumed`, by which a rewritten file is known */
};

static int compare_starts(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    uint64_t first = ((const Piece *)a)->start, second = ((const Piece *)b)->start;
    return (first > second) - (first < second);
}

PerfMap *perf_map_new(void)
{
    PerfMap *map = g_new0(PerfMap, 1);
    map->pieces = g_tree_new_full(compare_starts, NULL, g_free, NULL);
    map->names = g_string_chunk_new(4096);
    map->last_read = g_bytes_new(NULL, 0);
    return map;
}

void perf_map_free(PerfMap *map)
{
    if (!map)
        return;
    g_tree_unref(map->pieces);
    g_string_chunk_free(map->names);
    g_bytes_unref(map->last_read);
    g_free(map);
}

/* The last piece that starts at or below `address`. */
static Piece *piece_upto(PerfMap *map, uint64_t address)
{
    GTreeNode *above = g_tree_upper_bound(map->pieces, &(Piece){.start = address});
    GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(map->pieces);
    return node ? g_tree_node_key(node) : NULL;
}

static void insert_piece(PerfMap *map, Piece piece)
{
    g_tree_insert(map->pieces, g_memdup2(&piece, sizeof piece), NULL);
}

static void add_function(PerfMap *map, Symbol function)
{
    uint64_t start = function.address, end = start + function.size;
    for (Piece *old; (old = piece_upto(map, end - 1)) && old->end > start;) {
        if (old->end > end)
            insert_piece(map, (Piece){end, old->end, old->function});
        if (old->start < start)
            old->end = start;
        else
            g_tree_remove(map->pieces, old);
    }
    insert_piece(map, (Piece){start, end, function});
}

static bool take_number(char **text, uint64_t *value)
{
    char *start = *text;
    *value = g_ascii_strtoull(start, text, 16);
    return *text != start && g_ascii_isspace(**text);
}

static void add_line(PerfMap *map, char *line)
{
    Symbol function = {0};
    if (!take_number(&line, &function.address) || !take_number(&line, &function.size) ||
        function.address + function.size <= function.address || !*g_strstrip(line))
        return;
    function.name = g_string_chunk_insert_const(map->names, line);
    add_function(map, function);
}

static void add_lines(PerfMap *map, char *text, size_t size)
{
    for (char *end; (end = memchr(text, '\n', size)); size -= end + 1 - text, text = end + 1) {
        *end = '\0';
        add_line(map, text);
    }
}

static GBytes *read_before(int fd, off_t end)
{
    char bytes[CHECK_SIZE];
    size_t size = MIN(end, CHECK_SIZE);
    ssize_t length = pread(fd, bytes, size, end - (off_t)size);
    return g_bytes_new(bytes, MAX(length, 0));
}

void perf_map_read(PerfMap *map, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    g_autoptr(GBytes) there_now = read_before(fd, map->consumed);
    if (!g_bytes_equal(there_now, map->last_read))
        map->consumed = 0;

    g_autofree char *block = g_malloc(MIN(status.st_size, BLOCK_SIZE));
    while (map->consumed < status.st_size) {
        size_t wanted = MIN(status.st_size - map->consumed, BLOCK_SIZE);
        ssize_t length = pread(fd, block, wanted, map->consumed);
        /* What follows the last newline is still being written. */
        const char *last = length > 0 ? memrchr(block, '\n', length) : NULL;
        if (!last)
            break;
        add_lines(map, block, last + 1 - block);
        map->consumed += last + 1 - block;
    }
    g_bytes_unref(map->last_read);
    map->last_read = read_before(fd, map->consumed);
}

bool perf_map_function_at(PerfMap *map, uint64_t address, Symbol *function)
{
    const Piece *piece = piece_upto(map, address);
    if (!piece || address >= piece->end)
        return false;
    *function = piece->function;
    return true;
}
