/* Programs that were built in many ways and languages get their names and whole stacks. */
#include "tests/support/sandbox.h"

#define SOURCES "$SRC/tests/programs/binaries/"
#define CHAIN "*;main;outer;inner;*"
#define SEPARATE \
    "objcopy --only-keep-debug p p.dbg && strip p && objcopy --add-gnu-debuglink=p.dbg p"

/* The fraction of CPU time in whole stacks that match. Every frame ends with a semicolon. */
static double share(const char *folded, const char *pattern)
{
    g_auto(GStrv) lines = g_strsplit(folded, "\n", -1);
    double matched = 0, total = 0;
    for (char **line = lines; *line && **line; line++) {
        char *blank = strrchr(*line, ' ');
        double weight = g_ascii_strtod(blank, NULL);
        g_autofree char *stack = g_strdup_printf(";%.*s;", (int)(blank - *line), *line);
        total += weight;
        if (!strstr(stack, "<Truncated-stack>") && g_pattern_match_simple(pattern, stack))
            matched += weight;
    }
    return total > 0 ? matched / total : 0;
}

static const char *profile(Sandbox *box, const char *command)
{
    sandbox_ok(box, "rec -q --overwrite -- %s", command);
    return sandbox_ok(box, "ana exp.db --export folded");
}

static void expect(const char *folded, const char *pattern, double least, const char *context)
{
    if (share(folded, pattern) < least)
        fail_msg("%s: %s has %.2f of the time in:\n%s", context, pattern, share(folded, pattern),
                 folded);
}

static void check(Sandbox *box, const char *build, const char *command, const char *pattern)
{
    sandbox_sh(box, "cp " SOURCES "* . && %s", build);
    expect(profile(box, command), pattern, 0.6, build);
}

static void gcc_builds(void **state)
{
    check(*state, "gcc -O0 -g chain.c -o p", "./p", CHAIN);
    check(*state, "gcc -O2 -gdwarf-4 -gz -no-pie chain.c -o p", "./p", CHAIN);
    check(*state, "gcc -O2 -g -gsplit-dwarf -static chain.c -o p", "./p", CHAIN);
    check(*state, "gcc -O2 -g -flto -static-pie chain.c -o p", "./p", CHAIN);
    check(*state, "gcc -O2 -g -Wl,--build-id=none chain.c -o p && " SEPARATE, "./p", CHAIN);
}

static void clang_builds(void **state)
{
    sandbox_need("clang");
    check(*state, "clang -O2 -gdwarf-5 chain.c -o p", "./p", CHAIN);
    check(*state, "clang -O2 -g -gsplit-dwarf -c chain.c && clang chain.o -o p", "./p", CHAIN);
}

static void other_linkers(void **state)
{
    sandbox_need("ld.gold");
    check(*state, "gcc -O2 -g -fuse-ld=gold chain.c -o p", "./p", CHAIN);
    sandbox_need("ld.lld");
    check(*state, "gcc -O2 -g -fuse-ld=lld chain.c -o p", "./p", CHAIN);
    sandbox_need("ld.mold");
    check(*state, "gcc -O2 -g -fuse-ld=mold chain.c -o p", "./p", CHAIN);
}

static void debug_frame_alone(void **state)
{
    check(*state,
          "gcc -O2 -g -fno-asynchronous-unwind-tables -fno-unwind-tables chain.c -o p && " SEPARATE,
          "./p", CHAIN);
}

static void unusual_frames(void **state)
{
    check(*state, "gcc -O2 -g -falign-functions=1 chain.c -o p", "./p noreturn",
          "*;main;give_up;last_words;outer;inner;*");
    expect(profile(*state, "./p signal"), "*;main;*;handler;outer;inner;*", 0.6, "signal");
    expect(profile(*state, "./p vdso"), "*;main;read_clock;*clock_gettime;*", 0.5, "vDSO");
    expect(profile(*state, "./p libc"), "*;main;measure_text;*", 0.6, "libc");
    expect(profile(*state, "./p coroutine"), "*;outer;inner;*", 0.6, "coroutine");
}

static void a_stripped_c_library(void **state)
{
    Sandbox *box = *state;
    check(box, "gcc -O2 -static -pthread chain.c -o p && strip p", "./p coroutine", "*");
    assert_true(share(profile(box, "./p threads"), "*") > 0.97);
}

static void a_stripped_program_is_named_later(void **state)
{
    check(*state, "gcc -O2 -g -Wl,--build-id chain.c -o full && strip full -o p", "./p",
          "*;p+0x*;p+0x*;*");
    sandbox_sh(*state, "objcopy --only-keep-debug full p.debug");
    expect(sandbox_ok(*state, "ana exp.db --export folded"), CHAIN, 0.6, "with its debug file");
}

static void a_rebuilt_program_lends_nothing(void **state)
{
    check(*state, "gcc -O2 -g -Wl,--build-id=none chain.c -o p", "./p", CHAIN);
    sandbox_sh(*state, "gcc -O2 -g -Wl,--build-id=none -Dinner=other -Douter=wrong chain.c -o p");
    const char *folded = sandbox_ok(*state, "ana exp.db --export folded");
    expect(folded, "*;main;outer;*", 0.6, "rebuilt");
    assert_null(strstr(folded, ";other"));
}

static void a_program_in_a_chroot(void **state)
{
    sandbox_need_root(*state);
    if (sandbox_run(*state, "chroot / true") != 0)
        skip_because("chroot is not permitted");
    check(*state,
          "gcc -O2 -g -static -Wl,--build-id chain.c -o p && id=$(readelf -n p | sed -n 's/.*ID: "
          "//p') && "
          "install -D p jail/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug && install -Ds p "
          "jail/bin/p",
          "chroot jail /bin/p", CHAIN);
}

static void a_program_in_a_mount_namespace(void **state)
{
    if (sandbox_run(*state, "unshare -rm mount -t tmpfs none .") != 0)
        skip_because("mount namespaces are not permitted");
    /* Outside, the same paths lead to another program and to nothing. */
    check(*state,
          "mkdir box && gcc -O2 -Douter=wrong chain.c -o box/p && gcc -O2 -g chain.c -o p "
          "&& " SEPARATE,
          "unshare -rm sh -c 'mount -t tmpfs none box && cp p p.dbg box && box/p'",
          "*;main;outer;*");
}

static void cxx_exceptions(void **state)
{
    sandbox_sh(*state, "g++ -O2 -g " SOURCES "throw.cc -o p");
    const char *folded = profile(*state, "./p");
#define GUARDED "*;main;app::attempt(unsigned int, double);app::guarded(unsigned int);"
    expect(folded, GUARDED "app::Guard::~Guard();*", 0.25, "cleaning up");
    expect(folded, GUARDED "app::fail<int>(int);__cxa_throw;*", 0.1, "throwing");
    expect(folded, "*;main;*", 0.85, "all of it");
}

static void rust(void **state)
{
    sandbox_need("rustc");
    const char *pattern =
        "*;chain::main;<chain::Mixer as chain::Work>::work;*chain::Mixer*::inner;*";
    check(*state, "rustc -O -g chain.rs -o p", "./p", pattern);
    check(*state, "rustc -O -g -C symbol-mangling-version=v0 chain.rs -o p", "./p", pattern);
}

#define GO_BUILD "GOCACHE=$PWD/cache GOPROXY=off GOTOOLCHAIN=local go build -o p "

static void go(void **state)
{
    sandbox_need("go");
    check(*state, GO_BUILD "chain.go", "./p",
          "*;runtime.main;main.main;main.run;main.(*mixer).outer;main.(*mixer).inner;*");
    check(*state, GO_BUILD "-ldflags='-s -w' chain.go", "./p",
          "*;runtime.main;main.main;main.run;main.(*mixer).outer;*");
}

static void a_32_bit_program_has_its_leaves_and_no_callers(void **state)
{
    sandbox_sh(*state, "gcc -m32 -O1 -nostdlib -static -fno-pie " SOURCES "chain32.c -o p || true");
    if (sandbox_run(*state, "./p") != 0) {
        print_message("this machine cannot build or run 32-bit x86 programs\n");
        skip();
    }
    const char *folded = profile(*state, "./p");
    assert_contains(folded, "<Truncated-stack>;inner");
    assert_true(share(folded, "*;start;*") + share(folded, "*;inner;*") == 0);
    json_t *rows = sandbox_json(*state, "ana exp.db --functions --format json");
    assert_true(report_value(rows, "__kernel_vsyscall", "incl_sync") > 0.19);
}

static void fortran(void **state)
{
    sandbox_need("gfortran");
    check(*state, "gfortran -O2 -g chain.f90 -o p", "./p", "*;main;*solver::outer;*inner;*");
}

static void node(void **state)
{
    sandbox_need("node");
    sandbox_sh(*state, "cp " SOURCES "chain.js .");
    const char *folded =
        profile(*state, "sh -c 'echo $$ >pid && exec node --perf-basic-prof "
                        "--interpreted-frames-native-stack --no-turbo-inlining chain.js'");
    sandbox_sh(*state, "rm /tmp/perf-$(cat pid).map");
    expect(folded, "*;node::Start(int, char**);*outer *chain.js*;*inner *chain.js*", 0.4, "node");
}

static void java(void **state)
{
    sandbox_need("javac");
    if (sandbox_run(*state, "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                            "-XX:-DumpPerfMapAtExit -version") != 0)
        skip_because("this Java cannot write a perf map");
    sandbox_sh(*state, "javac -d . " SOURCES "Chain.java");
    const char *folded =
        profile(*state, "sh -c 'echo $$ >pid && exec java -XX:+PreserveFramePointer "
                        "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
                        "-XX:CompileCommand=dontinline,Chain::* Chain'");
    sandbox_sh(*state, "rm /tmp/perf-$(cat pid).map");
    expect(folded, "*;JavaCalls::call_helper(*;*Chain.inner(int);*", 0.4, "Java");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        sandbox_test_both(gcc_builds),
        sandbox_test_both(clang_builds),
        sandbox_test_both(other_linkers),
        sandbox_test_both(debug_frame_alone),
        sandbox_test_both(unusual_frames),
        sandbox_test(a_stripped_c_library),
        sandbox_test(a_stripped_program_is_named_later),
        sandbox_test(a_rebuilt_program_lends_nothing),
        sandbox_test(a_program_in_a_chroot),
        sandbox_test_both(a_program_in_a_mount_namespace),
        sandbox_test_both(cxx_exceptions),
        sandbox_test_both(rust),
        sandbox_test_both(go),
        sandbox_test(a_32_bit_program_has_its_leaves_and_no_callers),
        sandbox_test_both(fortran),
        sandbox_test_both(node),
        sandbox_test_both(java),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
