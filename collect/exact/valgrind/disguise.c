/* Undoes what Valgrind changes in a program's arguments and environment. */
#include "collect/exact/valgrind/tool.h"

#include <pub_tool_clientstate.h>

/* In Valgrind's core, but not in the headers that it installs. */
extern UWord *VG_(client_auxv);

#define NAME_OPTION "--argv0="

/* Valgrind hands its options on at exec, so this one carries the new program's argv[0]. */
static HChar name_option[256] = NAME_OPTION;
static HChar *const given_name = name_option + sizeof NAME_OPTION - 1;

/* The C library finds the auxiliary vector at the end of the environment, so that moves too. */
static void remove_variable(const HChar *text)
{
    HChar **entry = VG_(client_envp);
    while (*entry != text)
        entry++;
    const UWord *last = VG_(client_auxv)--;
    while (*last)
        last += 2;
    VG_(memmove)(entry, entry + 1, (Addr)(last + 2) - (Addr)(entry + 1));
}

/* The core preloads a library that only serves tools which replace functions. Loading it would add
 * to the counts. It comes first in the variable, before whatever the user had there. */
static void cancel_preload(void)
{
    HChar *list = VG_(getenv)("LD_PRELOAD");
    HChar *own = list ? VG_(strstr)(list, "vgpreload_core") : NULL;
    if (!own)
        return;
    const HChar *colon = VG_(strchr)(own, ':');
    if (colon)
        VG_(memmove)(list, colon + 1, VG_(strlen)(colon));
    else
        remove_variable(list - VG_(strlen)("LD_PRELOAD="));
}

/* The core puts the program's path in argv[0]. The kernel does so too for a script, which has more
 * arguments than it was given. */
static void restore_name(const HChar *name)
{
    Word count = VG_(sizeXA)(VG_(args_for_client)) + 1;
    HChar **arguments = VG_(client_envp) - 1 - count;
    if (*name && (Word)arguments[-1] == count && VG_(strlen)(name) <= VG_(strlen)(arguments[0]))
        VG_(strcpy)(arguments[0], name);
}

Bool disguise_takes_option(const HChar *option)
{
    return VG_STREQN(sizeof NAME_OPTION - 1, option, NAME_OPTION);
}

void disguise_start(void)
{
    cancel_preload();
    VG_(prctl)(VKI_PR_SET_NAME, (Addr)VG_(basename)(VG_(args_the_exename)), 0, 0, 0);
    for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
        HChar **option = VG_(indexXA)(VG_(args_for_valgrind), i);
        if (disguise_takes_option(*option)) {
            restore_name(*option + sizeof NAME_OPTION - 1);
            *option = name_option;
        }
    }
}

static Bool is_readable(const void *start, SizeT size)
{
    return VG_(am_is_valid_for_client)((Addr)start, size, VKI_PROT_READ);
}

void disguise_before_exec(const HChar *const *arguments)
{
    const HChar *name = is_readable(arguments, sizeof *arguments) ? arguments[0] : NULL;
    SizeT room = sizeof name_option - (sizeof NAME_OPTION - 1);
    for (SizeT i = 0; name && i < room && is_readable(name + i, 1); i++) {
        given_name[i] = name[i];
        if (!name[i])
            return;
    }
    given_name[0] = '\0';
}
