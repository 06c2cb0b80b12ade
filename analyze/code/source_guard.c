#include "analyze/code/source_guard.h"

#include <sys/stat.h>
#include <unistd.h>

/* Those of compiled languages and of what generates them. C++'s own headers have none. */
#define SUFFIXES                                                                                  \
    " c h i cc cp cpp cxx c++ hh hp hpp hxx h++ ii tcc txx tpp ipp inl inc def cppm ixx cu cuh "  \
    "hip cl ispc m mm s sx asm f for ftn fpp f77 f90 f95 f03 f08 fi rs go zig d di swift adb "    \
    "ads pas pp hs ml nim cr jl kt vala pyx pxd pxi cob cbl y yy ypp l ll lex rl re gperf md pd " \
    "tbl "

static bool is_named_as_source(const char *path)
{
    const char *name = strrchr(path, '/') + 1, *dot = strrchr(name, '.');
    if (!dot)
        return strstr(path, "/include/");
    g_autofree char *suffix = g_ascii_strdown(dot + 1, -1);
    g_autofree char *word = g_strconcat(" ", suffix, " ", NULL);
    return strstr(SUFFIXES, word);
}

/* Whether the file and each folder above it is the user's own or open to all. */
static bool is_open_to(uid_t user, const char *path)
{
    g_autofree char *part = g_strdup(path);
    for (mode_t needed = S_IROTH; *part; needed = S_IXOTH) {
        struct stat file;
        if (stat(part, &file) != 0 || (file.st_uid != user && !(file.st_mode & needed)))
            return false;
        *strrchr(part, '/') = '\0';
    }
    return true;
}

static bool owner_may_read(const char *owned, const char *path)
{
    struct stat file;
    return stat(owned, &file) != 0 || file.st_uid == 0 || file.st_uid == geteuid() ||
           is_open_to(file.st_uid, path);
}

bool source_guard_allows(const Profile *profile, Id object, const char *path)
{
    Id run = experiment_run_of(profile->experiment, TABLE_OBJECT, object);
    return is_named_as_source(path) && owner_may_read(profile->objects[object].path, path) &&
           owner_may_read(profile->experiment->paths->pdata[run], path);
}
