#include "collect/probe/probe_set.h"

#include "collect/code_files.h"
#include "collect/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The dynamic loader calls this empty function, for debuggers, around each change. */
static const char LOADER_HOOK[] = "_dl_debug_state";

struct ProbeSet {
    GPtrArray *probes;
    GHashTable *images; /* by inode and path */
    Decoder *decoder;
};

typedef struct {
    uint64_t address;
    Exits exits;
} Function;

static void function_free(void *data)
{
    Function *function = data;
    exits_clear(&function->exits);
    g_free(function);
}

static void image_free(void *data)
{
    Image *image = data;
    g_hash_table_unref(image->functions);
    object_free(image->object);
    close(image->fd);
    g_free(image->path);
    g_free(image);
}

static void probe_free(void *data)
{
    Probe *probe = data;
    g_free(probe->function);
    g_free(probe->object);
    g_free(probe->path);
    g_free(probe->tally);
    g_free(probe);
}

static Image *open_image(ProbeSet *set, const CodeFile *file, pid_t tid, GError **error)
{
    const char *path = file->path;
    g_autofree char *key = g_strdup_printf("%" PRIu64 " %s", file->inode, path);
    Image *image = g_hash_table_lookup(set->images, key);
    if (image)
        return image;

    g_auto(Fd) fd = code_file_open(file, tid);
    if (fd < 0) {
        g_set_error(error, RECANA_ERROR, RECANA_ERROR_FAILED, "cannot read %s: %s", path,
                    errno == ESTALE ? "it is deleted or replaced" : g_strerror(errno));
        return NULL;
    }
    Object *object = object_new(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, NULL, error);
    if (!object)
        return NULL;
    image = g_new(Image, 1);
    *image = (Image){g_steal_fd(&fd), g_strdup(path), object,
                     g_hash_table_new_full(NULL, NULL, NULL, function_free)};
    g_hash_table_insert(set->images, g_steal_pointer(&key), image);
    return image;
}

/* The start-up code of a program takes the address of main just before its first call. */
static bool find_main(const ProbeSet *set, Object *object, Symbol *main_function)
{
    uint64_t address = object_entry(object), operand = 0;
    Instruction instruction = {0};
    for (; instruction.flow == FLOW_NEXT; address += instruction.length) {
        size_t size;
        const uint8_t *bytes = object_bytes(object, address, &size);
        operand = instruction.operand ? instruction.operand : operand;
        if (!bytes || !decoder_decode(set->decoder, bytes, size, address, &instruction))
            return false;
    }
    return flow_is_call(instruction.flow) && operand &&
           object_function_at(object, operand, main_function) && main_function->address == operand;
}

static bool look_up(const ProbeSet *set, const Image *image, const char *name, Symbol *symbol)
{
    if (!g_str_has_prefix(name, "0x"))
        return object_symbol_named(image->object, name, symbol) ||
               (g_str_equal(name, "main") && find_main(set, image->object, symbol));
    *symbol = (Symbol){0};
    return g_ascii_string_to_unsigned(name + 2, 16, 0, UINT64_MAX, &symbol->address, NULL);
}

static bool fail_missing(const Image *image, const Probe *probe, const char *where, GError **error)
{
    return error_fail(error, "there is no function %s in %s%s; %s", probe->function, image->path,
                      where,
                      object_is_stripped(image->object)
                          ? "the file is stripped, so install its debug file or give an address"
                          : "check the spelling, and that it was not inlined");
}

static bool find_function(const ProbeSet *set, const Image *image, const Probe *probe,
                          Symbol *function, GError **error)
{
    const char *name = probe->function;
    Symbol symbol;
    if (!look_up(set, image, name, &symbol))
        return fail_missing(image, probe, "", error);
    if (symbol.indirect)
        return error_fail(error,
                          "%s in %s only chooses among versions for each processor; probe the "
                          "version that a profile shows",
                          name, image->path);
    if (!object_function_at(image->object, symbol.address, function))
        return error_fail(error, "%s is not a function of %s", name, image->path);
    if (function->address != symbol.address)
        return error_fail(error, "%s is inside a function of %s, which begins at 0x%" PRIx64, name,
                          image->path, function->address);
    return true;
}

static const Function *image_function(ProbeSet *set, Image *image, Probe *probe, GError **error)
{
    Function *function = g_hash_table_lookup(image->functions, probe);
    Symbol symbol;
    if (function || !find_function(set, image, probe, &symbol, error))
        return function;
    function = g_new(Function, 1);
    function->address = symbol.address;
    exits_init(&function->exits, image->object, set->decoder, &symbol);
    g_hash_table_insert(image->functions, probe, function);
    return function;
}

/* An object that is neither a path nor a file here is a name to look out for. */
static bool check_file(ProbeSet *set, Probe *probe, GError **error)
{
    struct stat status;
    bool exists = stat(probe->object, &status) == 0;
    if (!strchr(probe->object, '/') && !(exists && S_ISREG(status.st_mode)))
        return true;
    probe->path = exists ? realpath(probe->object, NULL) : NULL;
    if (!probe->path)
        return error_fail(error, "cannot read %s: %s", probe->object, g_strerror(errno));
    Image *image =
        open_image(set, &(CodeFile){.inode = status.st_ino, .path = probe->path}, getpid(), error);
    return image && image_function(set, image, probe, error);
}

static bool add_probe(ProbeSet *set, const char *text, size_t counters, GError **error)
{
    const char *at = strchrnul(text, '@');
    if (at == text || (*at && !at[1]))
        return error_usage(error, "--probe takes FUNC or FUNC@OBJECT, not '%s'", text);
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){.function = g_strndup(text, (size_t)(at - text)),
                     .object = *at ? g_strdup(at + 1) : NULL,
                     .tally = call_tally_new(counters)};
    g_ptr_array_add(set->probes, probe);
    return !probe->object || check_file(set, probe, error);
}

ProbeSet *probe_set_new(char **probes, size_t counters, GError **error)
{
    g_autoptr(ProbeSet) set = g_new(ProbeSet, 1);
    *set = (ProbeSet){g_ptr_array_new_with_free_func(probe_free),
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, image_free),
                      decoder_new(NATIVE_ARCH, error)};
    if (!set->decoder)
        return NULL;
    for (char **text = probes; *text; text++)
        if (!add_probe(set, *text, counters, error))
            return NULL;
    return g_steal_pointer(&set);
}

void probe_set_free(ProbeSet *set)
{
    g_ptr_array_unref(set->probes);
    g_hash_table_unref(set->images);
    g_clear_pointer(&set->decoder, decoder_free);
    g_free(set);
}

const GPtrArray *probe_set_list(const ProbeSet *set)
{
    return set->probes;
}

void layout_clear(Layout *layout)
{
    g_clear_pointer(&layout->placements, g_array_unref);
}

bool layout_equal(const Layout *a, const Layout *b)
{
    guint count = a->placements->len;
    return a->loader.address == b->loader.address && count == b->placements->len &&
           (!count ||
            memcmp(a->placements->data, b->placements->data, count * sizeof(Placement)) == 0);
}

/* One look at a task's files. */
typedef struct {
    ProbeSet *set;
    pid_t tid;
    GArray *files;
    Stage stage;
    bool may_change; /* some probe could yet gain or lose its placement */
} Survey;

static const CodeFile *survey_file(const Survey *survey, guint index)
{
    return &g_array_index(survey->files, CodeFile, index);
}

static Image *survey_image(const Survey *survey, const CodeFile *file, GError **error)
{
    return open_image(survey->set, file, survey->tid, error);
}

static Spot spot_in(const CodeFile *file, const Image *image, uint64_t address)
{
    uint64_t bias = code_file_bias(file, image->object);
    return (Spot){bias + address, image, bias};
}

/* "libz" and "libz.so.1" both name libz.so.1.2.13. */
static bool is_named(const char *path, const char *name)
{
    const char *base = strrchr(path, '/') + 1;
    return g_str_has_prefix(base, name) && strchr(".-", base[strlen(name)]);
}

static bool holds(const Survey *survey, const CodeFile *file, const Probe *probe)
{
    const Image *image = survey_image(survey, file, NULL);
    Symbol symbol;
    return image && look_up(survey->set, image, probe->function, &symbol);
}

static bool find_home(const Survey *survey, Probe *probe, GError **error)
{
    bool loaded = survey->stage != STAGE_STARTING;
    for (guint i = 0; i < survey->files->len && !probe->path; i++) {
        const CodeFile *file = survey_file(survey, i);
        /* The loader has private copies of many of libc's functions. */
        bool eligible = probe->object ? is_named(file->path, probe->object)
                                      : loaded || file->kind != CODE_LOADER;
        if (eligible && holds(survey, file, probe))
            probe->path = g_strdup(file->path);
    }
    if (probe->path || probe->object || !loaded)
        return true;
    const Image *program = survey_image(survey, survey_file(survey, 0), error);
    return program && fail_missing(program, probe,
                                   " or the libraries that it starts with (for another file, "
                                   "write FUNC@OBJECT)",
                                   error);
}

/* Adds the probe's placement, if its file is mapped. */
static bool place(Survey *survey, Probe *probe, Layout *layout, GError **error)
{
    for (guint i = 0; i < survey->files->len; i++) {
        const CodeFile *file = survey_file(survey, i);
        if (g_strcmp0(file->path, probe->path) != 0)
            continue;
        Image *image = survey_image(survey, file, error);
        const Function *function = image ? image_function(survey->set, image, probe, error) : NULL;
        if (!function)
            return false;
        Placement placement = {probe, spot_in(file, image, function->address), &function->exits};
        g_array_append_val(layout->placements, placement);
        probe->is_placed = true;
        survey->may_change |= file->kind == CODE_LIBRARY && survey->stage == STAGE_LOADING;
        return true;
    }
    survey->may_change = true;
    return true;
}

static Spot find_loader(const Survey *survey)
{
    const CodeFile *file = survey_file(survey, survey->files->len - 1);
    const Image *image = file->kind == CODE_LOADER ? survey_image(survey, file, NULL) : NULL;
    Symbol hook;
    if (!image || !object_symbol_named(image->object, LOADER_HOOK, &hook))
        return (Spot){0};
    return spot_in(file, image, hook.address);
}

bool probe_set_place(ProbeSet *set, pid_t tid, Stage stage, Layout *layout, GError **error)
{
    g_autoptr(GArray) files = code_files(tid, error);
    *layout = (Layout){.placements = g_array_new(false, false, sizeof(Placement))};
    if (!files || !files->len)
        return files != NULL;

    Survey survey = {set, tid, files, stage, false};
    if (survey_file(&survey, files->len - 1)->kind != CODE_LOADER)
        survey.stage = STAGE_STARTED;
    for (guint i = 0; i < set->probes->len; i++) {
        Probe *probe = set->probes->pdata[i];
        if (!find_home(&survey, probe, error) || !place(&survey, probe, layout, error))
            return false;
    }
    if (survey.may_change)
        layout->loader = find_loader(&survey);
    return true;
}
