/* An x86-64 program without a C library, whose every count can be worked out by hand. */
#define ROUNDS 1000

    .text
    .globl _start
    .type _start, @function
_start:
    mov $ROUNDS, %ebx
    lea initialised(%rip), %r8
    lea zeroed(%rip), %r9

1:  mov (%r8), %rax             /* its result is never used */
    mov (%r8), %rax
    mov %rax, (%r9)             /* .bss, in the same page as .data */
    addq $1, zeroed(%rip)
    push %rax
    pop %rax
    bt %rbx, %rax               /* Valgrind does this by way of the stack */
    addsd %xmm1, %xmm0
    paddd %xmm1, %xmm0
    stmxcsr 8(%r9)
    lfence
    nop
    jmp 2f                      /* taken, although it leads to the next instruction */
2:  test $3, %bl
    jz 3f                       /* taken in one round of four */
    call leaf
3:  dec %ebx
    jnz 1b

    mov $4, %ecx
    mov %r8, %rsi
    mov %r9, %rdi
    rep movsb                   /* five rounds, of which the last copies nothing */
    mov $60, %eax
    xor %edi, %edi
    syscall
    .size _start, . - _start

    .type leaf, @function
leaf:
    ret
    .size leaf, . - leaf

    .data
initialised:
    .quad 1

    .bss
zeroed:
    .zero 16

    .section .note.GNU-stack, "", @progbits
