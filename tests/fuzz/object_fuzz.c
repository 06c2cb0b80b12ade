/* Each input is tried as an ELF file, a perf map and a mangled name. */
#include "format/object/perf_map.h"
#include "tests/fuzz/object_exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_bytes(data, size);

    g_autoptr(PerfMap) map = perf_map_new();
    int fd = file_holding(data, size);
    perf_map_read(map, fd);
    close(fd);
    Symbol function;
    perf_map_function_at(map, size, &function);

    g_autofree char *name = g_strndup((const char *)data, size);
    g_autofree char *plain = demangle(name ?: "");
    demangle_matches(plain, name ?: "");
    return 0;
}
