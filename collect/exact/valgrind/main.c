/* Ties the tool to the life of a process. */
#include "collect/exact/valgrind/tool.h"

#include <pub_tool_clientstate.h>
#include <pub_tool_options.h>
#include <pub_tool_vkiscnums.h>

/* In Valgrind's core, but not in the headers that it installs. */
Bool VG_(is_exiting)(ThreadId tid);
extern Bool VG_(in_generated_code);

/* The linker sends three of the core's calls here; see build.mk. */
HChar *__real_vgPlain_getenv(const HChar *name);
HChar *__wrap_vgPlain_getenv(const HChar *name);
HChar **__wrap_vgPlain_env_setenv(HChar ***environment, const HChar *name, const HChar *value);
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own, Int fd);

/* The core follows an exec by starting its launcher. This program is its own, so it needs no
 * installed Valgrind, and no wrapper script changes the target's environment. */
HChar *__wrap_vgPlain_getenv(const HChar *name)
{
    static HChar self[VKI_PATH_MAX];
    if (!VG_STREQ(name, "VALGRIND_LAUNCHER"))
        return __real_vgPlain_getenv(name);
    return VG_(readlink)("/proc/self/exe", self, sizeof self - 1) > 0 ? self : NULL;
}

/* The core sets one variable, VALGRIND_LIB, at each exec. Only its own launcher needs that. */
HChar **__wrap_vgPlain_env_setenv(HChar ***environment, const HChar *name, const HChar *value)
{
    return NULL;
}

/* The core would read the debug information of each object that is mapped. That takes longer than
 * most programs run, it aborts on DWARF newer than itself, and only ana needs names. */
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own, Int fd)
{
    return 0;
}

static void announce_program(void)
{
    channel_begin(WIRE_PROGRAM, VG_(basename)(VG_(args_the_exename)))->parent = VG_(getppid)();
    channel_send();
}

static void after_fork(ThreadId tid)
{
    counts_reset();
    announce_program();
    memory_reset();
}

static void report_all(void)
{
    counts_report();
    memory_report();
    channel_begin(WIRE_COMPLETE, NULL);
    channel_send();
}

static void on_mapping(Addr start, SizeT size, Bool read, Bool write, Bool execute, ULong debug)
{
    pages_extend(start + size);
    const NSegment *found = execute ? VG_(am_find_nsegment)(start) : NULL;
    if (!found || found->kind != SkFileC)
        return;
    NSegment segment = *found;
    memory_add_code(&segment);
}

static void on_remapping(Addr from, Addr to, SizeT size)
{
    pages_extend(to + size);
}

static Bool is_exec(UInt number)
{
    return number == __NR_execve || number == __NR_execveat;
}

static void before_syscall(ThreadId tid, UInt number, UWord *args, UInt count)
{
    if (is_exec(number)) {
        disguise_before_exec((const HChar *const *)args[number == __NR_execve ? 1 : 2]);
        report_all();
    } else if (number == __NR_munmap || number == __NR_mremap ||
               (number == __NR_mmap && args[3] & VKI_MAP_FIXED)) {
        memory_release(args[0], args[1]);
    } else if (number == __NR_shmdt) {
        const NSegment *segment = VG_(am_find_nsegment)(args[0]);
        if (segment)
            memory_release(segment->start, segment->end + 1 - segment->start);
    }
}

static void after_syscall(ThreadId tid, UInt number, UWord *args, UInt count, SysRes result)
{
    if (is_exec(number)) {
        channel_begin(WIRE_RESUMED, NULL);
        channel_send();
    }
}

static void on_run(ThreadId tid, ULong blocks)
{
    counts_enter_thread(tid);
}

/* Any signal but a fault waits for the end of a block. */
static void on_signal(ThreadId tid, Int number, Bool on_alternate_stack)
{
    if (VG_(in_generated_code))
        counts_undo_from(tid, VG_(get_IP)(tid));
}

/* Only a fatal fault ends a thread in the midst of its code. */
static void on_pause(ThreadId tid, ULong blocks)
{
    if (VG_(is_exiting)(tid))
        counts_undo_from(tid, VG_(get_IP)(tid));
    counts_report_if_due();
}

static IRSB *on_block(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
                      const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                      IRType host_word)
{
    return instrument(block, layout);
}

static void on_start(void)
{
    /* With chasing, VEX runs the second half of an && ahead of time, and it would be counted. */
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtEachInsn;
    disguise_start();
    counts_init();
    memory_init();
    channel_open();
    announce_program();
}

static void on_finish(Int status)
{
    report_all();
}

static void print_usage(void)
{
    VG_(printf)("    none for users: rec --exact starts this program\n");
}

static void init(void)
{
    VG_(details_name)("recana");
    VG_(details_version)(RECANA_VERSION);
    VG_(details_description)("counts every instruction for rec --exact");
    VG_(details_copyright_author)("Linked with Valgrind, and so under the GNU GPL.");
    VG_(details_bug_reports_to)("the maintainers of recana");
    VG_(details_avg_translation_sizeB)(400);

    VG_(basic_tool_funcs)(on_start, on_block, on_finish);
    VG_(needs_command_line_options)(disguise_takes_option, print_usage, print_usage);
    VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
    VG_(track_new_mem_startup)(on_mapping);
    VG_(track_new_mem_mmap)(on_mapping);
    VG_(track_copy_mem_remap)(on_remapping);
    VG_(track_die_mem_munmap)(memory_remove);
    VG_(track_start_client_code)(on_run);
    VG_(track_stop_client_code)(on_pause);
    VG_(track_pre_deliver_signal)(on_signal);
    VG_(track_pre_thread_ll_exit)(counts_end_thread);
    VG_(atfork)(NULL, NULL, after_fork);
}

VG_DETERMINE_INTERFACE_VERSION(init)
