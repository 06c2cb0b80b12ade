#include "format/object/demangle.h"

#include <glib.h>
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum {
    /* The demanglers recurse, and keep their work on the stack. */
    MAX_MANGLED = 8192,
    /* A few hundred bytes of back references can stand for gigabytes. */
    MAX_DEMANGLED = 1 << 16,
};

typedef struct {
    GString *text;
    jmp_buf escape;
} Output;

static void append(const char *piece, size_t length, void *data)
{
    Output *output = data;
    g_string_append_len(output->text, piece, (gssize)length);
    if (output->text->len > MAX_DEMANGLED)
        longjmp(output->escape, 1);
}

typedef int Demangler(const char *name, int options, demangle_callbackref append, void *data);

static bool run_demangler(Demangler *demangler, const char *name, int options, GString *text)
{
    Output output = {.text = text};
    if (setjmp(output.escape))
        return false;
    return demangler(name, options, append, &output);
}

static bool demangle_rust(const char *name, GString *text)
{
    return run_demangler(rust_demangle_callback, name, 0, text);
}

/* Takes out what the programmer did not write. */
static void simplify_cxx(GString *text)
{
    for (const char *tag, *end; (tag = strstr(text->str, "[abi:")) && (end = strchr(tag, ']'));)
        g_string_erase(text, tag - text->str, end + 1 - tag);
    g_string_replace(text, "std::__cxx11::", "std::", 0);
    const char *string = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    g_string_replace(text, string, "std::string", 0);
    g_string_replace(text, "std::string >", "std::string>", 0);
}

static bool demangle_cxx(const char *name, GString *text)
{
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    if (!g_str_has_prefix(name, "_Z") ||
        !run_demangler(cplus_demangle_v3_callback, name, options, text))
        return false;
    simplify_cxx(text);
    return true;
}

/* gfortran writes __MODULE_MOD_PROCEDURE, with both names in lower case. */
static bool demangle_fortran(const char *name, GString *text)
{
    const char *separator = g_str_has_prefix(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (!separator)
        return false;
    g_string_append_len(text, name + 2, separator - (name + 2));
    g_string_append_printf(text, "::%s", separator + strlen("_MOD_"));
    return true;
}

const char *demangle_suffix(const char *name)
{
    /* Rust's older scheme has dots of its own, but it ends with "17h", 16 digits and "E". */
    enum {
        DIGITS = 16
    };
    const char *hash = g_strrstr(name, "17h");
    if (hash && strspn(hash + 3, "0123456789abcdef") == DIGITS && hash[3 + DIGITS] == 'E')
        name = hash;
    return name + strcspn(name, ".@");
}

char *demangle(const char *name)
{
    /* Go's linker marks the functions that are written in assembly. */
    if (g_str_has_suffix(name, ".abi0"))
        return g_strndup(name, strlen(name) - strlen(".abi0"));
    size_t length = name[0] == '_' ? demangle_suffix(name) - name : 0;
    if (length == 0 || length > MAX_MANGLED)
        return g_strdup(name);

    static bool (*const schemes[])(const char *, GString *) = {demangle_rust, demangle_cxx,
                                                               demangle_fortran};
    g_autofree char *mangled = g_strndup(name, length);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
        if (schemes[i](mangled, g_string_truncate(text, 0)))
            return g_strconcat(text->str, name + length, NULL);
    return g_strdup(name);
}

/* Steps over the brackets that open at `text`, if any do. */
static const char *skip_brackets(const char *text, char open, char close)
{
    if (*text != open)
        return text;
    for (int depth = 0; *text; text++) {
        depth += (*text == open) - (*text == close);
        if (depth == 0)
            return text + 1;
    }
    return text;
}

static bool abbreviates(const char *name, const char *wanted)
{
    static const char anonymous[] = "(anonymous namespace)::";
    for (const char *start = name; *name;) {
        if (*name == *wanted) {
            name++;
            wanted++;
        } else if (*wanted == ' ') {
            wanted++;
        } else if (*name == ' ') {
            name++;
        } else if (g_str_has_prefix(name, anonymous)) {
            name += strlen(anonymous);
        } else if (*name == '<' && name > start && name[1] != '<' && strchr(name, '>')) {
            name = skip_brackets(name, '<', '>');
        } else {
            break;
        }
    }
    if (*wanted || !*name)
        return !*wanted;
    /* Only qualifiers may follow the parameters: "f()::{lambda}" and "f().cold" are not f. */
    const char *rest = skip_brackets(name, '(', ')');
    return rest != name && !strpbrk(rest, ":.@(");
}

bool demangle_matches(const char *name, const char *wanted)
{
    if (abbreviates(name, wanted))
        return true;
    if (!strchr(wanted, '(') || !strchr(name, '('))
        return false;
    /* It may be spelled in full, and begin with a return type. */
    g_autoptr(GString) text = g_string_new(wanted);
    simplify_cxx(text);
    for (const char *at = text->str; *at; at++) {
        if ((at == text->str || at[-1] == ' ') && abbreviates(name, at))
            return true;
        if (*at == '(' || g_str_has_prefix(at, "operator"))
            break;
        if (*at == '<')
            at = skip_brackets(at, '<', '>') - 1;
    }
    return false;
}
