/* Embeds a file of the source tree in the program. The folder's build.mk names the dependency. */
#pragma once

/* Defines `name` as the file's bytes followed by a NUL, and `name_end` as the place of that NUL. */
#define EMBED_FILE(name, path)                                                          \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ": .incbin \"" path "\"\n" #name \
            "_end: .byte 0\n.popsection");                                              \
    extern const char name[] __attribute__((visibility("hidden"))),                     \
        name##_end[] __attribute__((visibility("hidden")))
