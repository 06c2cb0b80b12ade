/* Lines and inlined calls, wherever the debug information is, and never from another build. */
#include "tests/support/inspect.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define SPLIT "objcopy --only-keep-debug p p.dbg && cp p full && strip p"
#define MOVE_LINES "sed -i '1i\\\\' p.c"

static void build(Sandbox *box, const char *command)
{
    sandbox_write(box, "p.c", INSPECT_SOURCE);
    sandbox_sh(box, "%s", command);
}

static const char *outer_places(Sandbox *box, Object *object)
{
    assert_non_null(object);
    return inspect_places(box, object, inspect_symbol(object, "outer"), true);
}

static void check_chain(Sandbox *box, const char *command)
{
    build(box, command);
    g_autoptr(Object) object = inspect_open(box, "p");
    const char *places = outer_places(box, object);
    if (!strstr(places, INSPECT_CHAIN))
        fail_msg("after %s:\n%s", command, places);
}

static const char *identity_of(Sandbox *box, const char *name)
{
    g_autoptr(Object) object = inspect_open(box, name);
    char *identity = g_strdup(object_identity(object));
    g_ptr_array_add(box->strings, identity);
    return identity;
}

static void every_kind_of_dwarf_is_read(void **state)
{
    static const char *const kinds[] = {
        "-gdwarf-4",
        "-gdwarf-5",
        "-gdwarf-4 -gsplit-dwarf",
        "-gdwarf-5 -gsplit-dwarf",
        "-g -gz",
        "-g -Wl,--compress-debug-sections=zlib-gnu",
        "-g -flto",
        "-g -no-pie -ffunction-sections -Wl,--gc-sections",
    };
    static const char *const compilers[] = {"gcc", "clang"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        sandbox_need(compilers[i]);
        for (size_t j = 0; j < G_N_ELEMENTS(kinds); j++) {
            g_autofree char *command =
                g_strdup_printf("%s -O2 %s -w -c p.c && %s -O2 %s p.o -o p", compilers[i], kinds[j],
                                compilers[i], kinds[j]);
            check_chain(*state, command);
        }
    }
}

static void discarded_code_lends_no_lines(void **state)
{
    build(*state,
          "{ echo 'void unused(void) {'; seq -f 'sink += %g;' 2000; echo '}'; } >unused.h && "
          "echo '#include \"unused.h\"' >>p.c && "
          "gcc -O2 -g -pie -fPIE -ffunction-sections -Wl,--gc-sections p.c -o p");
    g_autoptr(Object) object = inspect_open(*state, "p");
    assert_contains(outer_places(*state, object), INSPECT_CHAIN);
    assert_null(strstr(outer_places(*state, object), "unused"));
}

static void zstd_sections_are_read(void **state)
{
    if (sandbox_run(*state, "objcopy --help | grep zstd") != 0)
        skip_because("objcopy cannot write zstd");
    check_chain(*state, "gcc -O2 -g p.c -o p && objcopy --compress-debug-sections=zstd p");
}

static void inlined_cxx_is_named_like_its_symbol(void **state)
{
    sandbox_write(*state, "p.cc",
                  "volatile int sink;\n"
                  "#define INLINE inline __attribute__((always_inline))\n"
                  "namespace geo {\n"
                  "static INLINE void both(int x) { sink += x; }\n"
                  "static INLINE void both(long x) { sink ^= x; }\n"
                  "namespace { struct Box { INLINE void only() { sink *= 3; } }; }\n"
                  "void (*by_int)(int) = both; void (*by_long)(long) = both;\n"
                  "void host() { both(1); both(2L); Box().only(); }\n"
                  "}\n");
    sandbox_sh(*state, "g++ -O2 -g -shared -fPIC p.cc -o p");
    g_autoptr(Object) object = inspect_open(*state, "p");
    const char *places = inspect_places(*state, object, inspect_symbol(object, "geo::host"), false);
    assert_contains(places, "geo::host() > geo::both(int)\n");
    assert_contains(places, "geo::host() > geo::both(long)\n");
    assert_contains(places, "geo::host() > geo::(anonymous namespace)::Box::only\n");
}

static void a_debug_link_is_checked(void **state)
{
    static const char *const ids[] = {"sha1", "none"};
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        g_autofree char *command = g_strdup_printf(
            "gcc -O2 -g -Wl,--build-id=%s p.c -o p && " SPLIT " && "
            "objcopy --add-gnu-debuglink=p.dbg p && mkdir -p .debug && mv p.dbg .debug",
            ids[i]);
        check_chain(*state, command);
        sandbox_sh(*state, MOVE_LINES " && gcc -O2 -g -Wl,--build-id=%s p.c -o .debug/p.dbg",
                   ids[i]);
        g_autoptr(Object) object = inspect_open(*state, "p");
        assert_true(object_is_stripped(object));
    }
}

/* Builds p, strips it, and files its debug information by build id under `folder`. */
static const char *build_and_file(Sandbox *box, const char *folder)
{
    build(box, "gcc -O2 -g -Wl,--build-id p.c -o p && " SPLIT);
    const char *id = identity_of(box, "p");
    sandbox_sh(box, "install -D p.dbg %s/.build-id/%.2s/%s.debug", folder, id, id + 2);
    return id;
}

static void a_debug_file_is_found_under_the_targets_root(void **state)
{
    build_and_file(*state, "root/usr/lib/debug");
    int fd = open(sandbox_path(*state, "p"), O_RDONLY);
    g_autoptr(Object) object = object_new(fd, "/bin/p", sandbox_path(*state, "root"), NULL);
    sandbox_sh(*state, "rm -r root");
    assert_contains(outer_places(*state, object), INSPECT_CHAIN);
}

static void a_debug_file_stands_in_for_a_lost_program(void **state)
{
    const char *id = build_and_file(*state, "store");
    sandbox_sh(*state, "rm p && mkfifo p");
    assert_null(object_find(sandbox_path(*state, "p"), id));
    g_setenv("RECANA_DEBUG_PATH", sandbox_path(*state, "store"), true);
    g_autoptr(Object) object = object_find(sandbox_path(*state, "p"), id);
    g_unsetenv("RECANA_DEBUG_PATH");
    assert_contains(outer_places(*state, object), INSPECT_CHAIN);
    size_t size;
    assert_null(object_bytes(object, inspect_symbol(object, "outer").address, &size));
}

static void a_rebuild_that_only_moves_lines_is_another_build(void **state)
{
    build(*state, "gcc -O2 -g -Wl,--build-id=none p.c -o p");
    const char *identity = identity_of(*state, "p");
    g_autoptr(Object) same = object_find(sandbox_path(*state, "p"), identity);
    assert_contains(outer_places(*state, same), INSPECT_CHAIN);
    sandbox_sh(*state, MOVE_LINES " && gcc -O2 -g -Wl,--build-id=none p.c -o p");
    assert_null(object_find(sandbox_path(*state, "p"), identity));
    assert_null(object_find("/dev/zero", identity));
    assert_null(object_find(sandbox_path(*state, "p"), "../../p"));
}

static void a_stale_dwo_file_gives_no_lines(void **state)
{
    static const char *const compilers[] = {"gcc", "clang"};
    static const char *const changes[] = {
        MOVE_LINES " && sleep 0.02 && $CC",
        "sed -i s/middle/other/ p.c && $CC",
        "rm p.dwo && mkfifo p.dwo",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        sandbox_need(compilers[i]);
        for (size_t j = 0; j < G_N_ELEMENTS(changes); j++) {
            g_autofree char *command = g_strdup_printf(
                "CC='%s -O2 -g -gsplit-dwarf -c p.c'; rm -f p.dwo; $CC && gcc p.o -o p && %s",
                compilers[i], changes[j]);
            build(*state, command);
            g_autoptr(Object) object = inspect_open(*state, "p");
            const char *places = outer_places(*state, object);
            assert_contains(places, " p.c:3\n");
            assert_null(strstr(places, "outer p.c:6"));
            assert_null(strstr(places, "other"));
        }
    }
}

static void what_dwz_shared_is_read(void **state)
{
    sandbox_need("dwz");
    check_chain(*state, "gcc -O2 -g p.c -o p && cp p q && dwz -m common p q");
    sandbox_sh(*state, "sed -i s/middle/muddle/ p.c && gcc -O2 -g p.c -o q && cp q r && "
                       "dwz -m common q r");
    g_autoptr(Object) object = inspect_open(*state, "p");
    assert_null(strstr(outer_places(*state, object), "muddle"));
}

static void mini_debug_information_names_functions(void **state)
{
    sandbox_need("xz");
    build(*state, "gcc -O2 p.c -o p && " SPLIT " && xz p.dbg && "
                  "objcopy --add-section .gnu_debugdata=p.dbg.xz p");
    g_autoptr(Object) object = inspect_open(*state, "p");
    assert_string_equal(inspect_name(object, inspect_symbol(object, "outer").address), "outer");
}

/* Serves the sandbox's files on a free port of the loopback interface. */
static GPid start_server(Sandbox *box)
{
    char *argv[] = {"python3", "-um", "http.server", "--bind", "127.0.0.1", "0", NULL};
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL;
    GPid server;
    int out;
    assert_true(g_spawn_async_with_pipes(box->dir, argv, NULL, flags, NULL, NULL, &server, NULL,
                                         &out, NULL, NULL));
    FILE *greeting = fdopen(out, "r");
    char line[200] = "", url[64] = "";
    assert_non_null(fgets(line, sizeof line, greeting));
    assert_int_equal(sscanf(line, "%*[^(](%63[^)]", url), 1);
    fclose(greeting);
    g_setenv("DEBUGINFOD_URLS", url, true);
    g_setenv("DEBUGINFOD_CACHE_PATH", sandbox_path(box, "cache"), true);
    g_setenv("no_proxy", "127.0.0.1", true);
    return server;
}

static void only_analysis_asks_debuginfod(void **state)
{
    Sandbox *box = *state;
    if (sandbox_run(box, "/sbin/ldconfig -p | grep libdebuginfod.so.1") != 0)
        skip_because("libdebuginfod is not installed");
    build(box, "gcc -O2 -g -Wl,--build-id p.c -o p && " SPLIT);
    const char *id = identity_of(box, "p");
    sandbox_sh(
        box, "install -D p.dbg buildid/%s/debuginfo && install -D p buildid/abcdef/executable", id);

    GPid server = start_server(box);
    g_autoptr(Object) recorded = inspect_open(box, "p");
    g_autoptr(Object) analysed = object_find(sandbox_path(box, "p"), id);
    bool recorded_stripped = object_is_stripped(recorded);
    bool analysed_stripped = object_is_stripped(analysed);
    g_autoptr(Object) lost = object_find(sandbox_path(box, "gone"), id);
    g_autoptr(Object) wrong = object_find(sandbox_path(box, "gone"), "abcdef");
    g_unsetenv("DEBUGINFOD_URLS");
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);

    assert_true(recorded_stripped);
    assert_false(analysed_stripped);
    assert_null(wrong);
    assert_contains(outer_places(box, analysed), INSPECT_CHAIN);
    assert_contains(outer_places(box, lost), INSPECT_CHAIN);
}

int main(void)
{
    g_unsetenv("DEBUGINFOD_URLS");
    const struct CMUnitTest tests[] = {
        sandbox_test(every_kind_of_dwarf_is_read),
        sandbox_test(discarded_code_lends_no_lines),
        sandbox_test(zstd_sections_are_read),
        sandbox_test(inlined_cxx_is_named_like_its_symbol),
        sandbox_test(a_debug_link_is_checked),
        sandbox_test(a_debug_file_is_found_under_the_targets_root),
        sandbox_test(a_debug_file_stands_in_for_a_lost_program),
        sandbox_test(a_rebuild_that_only_moves_lines_is_another_build),
        sandbox_test(a_stale_dwo_file_gives_no_lines),
        sandbox_test(what_dwz_shared_is_read),
        sandbox_test(mini_debug_information_names_functions),
        sandbox_test(only_analysis_asks_debuginfod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
