#include "collect/exact/valgrind/tool.h"

#include <pub_tool_clientstate.h>

/* In Valgrind's core, but not in the headers that it installs. */
Int VG_(safe_fd)(Int fd);
Int VG_(fcntl)(Int fd, Int command, Addr argument);

#define LOG_OPTION "--log-fd="

static struct {
    Int fd;
    HChar option[32];
    WireMessage message;
} channel;

/* Moves the socket to where the program can neither see nor close it. The option is rewritten
 * because Valgrind hands its options on at exec. */
void channel_open(void)
{
    for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
        HChar **option = VG_(indexXA)(VG_(args_for_valgrind), i);
        if (!VG_STREQN(sizeof LOG_OPTION - 1, *option, LOG_OPTION))
            continue;
        channel.fd = VG_(safe_fd)((Int)VG_(strtoll10)(*option + sizeof LOG_OPTION - 1, NULL));
        VG_(fcntl)(channel.fd, VKI_F_SETFD, 0);
        VG_(sprintf)(channel.option, LOG_OPTION "%d", channel.fd);
        *option = channel.option;
        return;
    }
    VG_(fmsg)("this program is started by rec --exact\n");
    VG_(exit)(1);
}

WireMessage *channel_begin(WireKind kind, const HChar *text)
{
    WireMessage *message = &channel.message;
    VG_(memset)(message, 0, offsetof(WireMessage, text));
    message->magic = WIRE_MAGIC;
    message->kind = kind;
    message->pid = VG_(getpid)();
    VG_(snprintf)(message->text, WIRE_TEXT_MAX, "%s", text ? text : "");
    return message;
}

WireMessage *channel_begin_mapping(WireKind kind, const NSegment *segment)
{
    WireMessage *message = channel_begin(kind, VG_(am_get_filename)(segment));
    message->mapping = (WireMapping){
        .start = segment->start,
        .end = segment->end + 1,
        .offset = (uint64_t)segment->offset,
        .inode = segment->ino,
        .writable = segment->hasW,
        .executable = segment->hasX || (segment->hasT && !segment->hasW), /* it held code */
    };
    return message;
}

/* A failure means that rec has finished, and the program goes on without it. */
void channel_send(void)
{
    const WireMessage *message = &channel.message;
    const HChar *end = message->count ? (const HChar *)&message->counts[message->count]
                                      : message->text + VG_(strlen)(message->text) + 1;
    VG_(write)(channel.fd, message, (Int)(end - (const HChar *)message));
}
