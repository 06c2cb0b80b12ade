/* A 32-bit x86 program that needs no C library: it spins, and then waits 0.2 s on a futex. */
#ifdef __i386__

enum {
    CALL_EXIT = 1,
    CALL_FUTEX = 240,
    AT_SYSINFO = 32
};

__attribute__((noinline)) void inner(void)
{
    for (volatile int i = 0; i < 200000000; i++)
        continue;
}

void start(int *arguments)
{
    int *next = arguments + *arguments + 2, word = 0, timeout[] = {0, 200000000}, call = CALL_FUTEX;
    while (*next++)
        continue;
    while (*next != AT_SYSINFO)
        next += 2;
    inner();
    __asm__ volatile("call *%%edi"
                     : "+a"(call)
                     : "b"(&word), "c"(0), "d"(0), "S"(timeout), "D"(next[1])
                     : "memory");
    __asm__ volatile("int $0x80" : : "a"(CALL_EXIT), "b"(0));
}

__asm__(".globl _start; _start: push %esp; call start");

#endif
