/* The entry points. None of them knows a signature: each saves the arguments as a frame, and one C
 * function reads them by the hook table. */
#include "shim/arch/arch.h"

    /* With the C functions that are marked HOT. */
    .section .text.hot, "ax", @progbits

/* Calls function(%r11d, frame). */
.macro frame_entry name, function
    .p2align 4
    .type \name, @function
\name:
    .cfi_startproc
    sub $88, %rsp
    .cfi_adjust_cfa_offset 88
    movq $0, 8(%rsp)
    movsd %xmm0, 16(%rsp)
    movsd %xmm1, 24(%rsp)
    movsd %xmm2, 32(%rsp)
    mov %rdi, 40(%rsp)
    mov %rsi, 48(%rsp)
    mov %rdx, 56(%rsp)
    mov %rcx, 64(%rsp)
    mov %r8, 72(%rsp)
    mov %r9, 80(%rsp)
    mov %r11d, %edi
    lea 40(%rsp), %rsi
    call \function
    add $88, %rsp
    .cfi_adjust_cfa_offset -88
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    frame_entry enter_gate, shim_dispatch
    frame_entry enter_light_gate_slowly, shim_dispatch_light
    frame_entry enter_light_failure, shim_light_failure

/* Does what route_find does, and then makes the call itself if all its arguments are in registers. */
    .p2align 4
    .type enter_light_gate, @function
enter_light_gate:
    .cfi_startproc
    lea gates(%rip), %r10
    mov (%r10, %r11, 8), %r10
1:  test %r10, %r10
    jz enter_light_gate_slowly
    mov (%rsp), %rax
    sub ROUTE_START(%r10), %rax
    cmp ROUTE_SIZE(%r10), %rax
    jae 2f
    mov ROUTE_SITE(%r10), %r10
    cmpb $0, SITE_STACK_SLOTS(%r10)
    jne enter_light_gate_slowly
    push %r10
    .cfi_adjust_cfa_offset 8
    call *SITE_TARGET(%r10)
    pop %rdi
    .cfi_adjust_cfa_offset -8
    mov %eax, %r11d
    test %eax, %eax
    jnz enter_light_failure
    ret
2:  mov ROUTE_NEXT(%r10), %r10
    jmp 1b
    .cfi_endproc
    .size enter_light_gate, . - enter_light_gate

    .p2align 4
    .globl frame_forward
    .hidden frame_forward
    .type frame_forward, @function
frame_forward:
    .cfi_startproc
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdi, %r10
    mov %rsi, %r11
    /* Slots are pushed in pairs, which keeps the stack aligned. An odd one takes along the caller's next word. */
    inc %edx
    and $-2, %edx
    jz 2f
1:  push 48(%r10, %rdx, 8)
    push 40(%r10, %rdx, 8)
    sub $2, %edx
    jnz 1b
2:  movsd -24(%r10), %xmm0
    movsd -16(%r10), %xmm1
    movsd -8(%r10), %xmm2
    mov (%r10), %rdi
    mov 8(%r10), %rsi
    mov 16(%r10), %rdx
    mov 24(%r10), %rcx
    mov 32(%r10), %r8
    mov 40(%r10), %r9
    call *%r11
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size frame_forward, . - frame_forward

    .text

/* These look at the name in %rsi. */
.macro jump_if_prefix prefix, target
    .set .Lposition, 0
    .irpc letter, \prefix
    /* cmpb $letter, .Lposition(%rsi). The assembler would not expand the letter in a character constant. */
    .byte 0x80, 0x7e, .Lposition
    .ascii "\letter"
    jne 1f
    .set .Lposition, .Lposition + 1
    .endr
    jmp \target
1:
.endm

.macro jump_if_any_prefix prefixes, target
    .irp prefix, \prefixes
    jump_if_prefix \prefix, \target
    .endr
.endm

/* glibc takes the scope of RTLD_NEXT and RTLD_DEFAULT from the return address, so the real dlsym must be
 * reached by a jump. A name that no hook can have goes straight there. */
.macro dlsym_stub name, next
    .p2align 4
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    endbr64
#define LIBRARY(kind, title, stem, prefixes, ...) jump_if_any_prefix prefixes, 3f
#include "record/vendor/libraries.def"
    cmpb $0, shim_is_attached(%rip)
    jne 3f
    mov \next(%rip), %rax
    test %rax, %rax
    jz 3f
    jmp *%rax
3:  mov (%rsp), %rdx
    lea \next(%rip), %rcx
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call shim_dlsym
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    test %rax, %rax
    jnz 4f
    jmp *\next(%rip)
4:  ret
    .cfi_endproc
    .size \name, . - \name
.endm

    dlsym_stub dlsym, next_dlsym

/* A preload ahead of us that wraps dlsym finds the real one with dlvsym, which skips an unversioned name. */
    dlsym_stub cutriage_stub_dlsym, next_versioned_dlsym
    .symver cutriage_stub_dlsym, dlsym@GLIBC_FIRST_NODE

/* glibc takes the RUNPATH and $ORIGIN from the return address too. */
    .p2align 4
    .globl dlopen
    .type dlopen, @function
dlopen:
    .cfi_startproc
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call shim_dlopen
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc
    .size dlopen, . - dlopen

.macro stub gate, entry
    endbr64
    mov $\gate, %r11d
    jmp \entry
.endm

#include "shim/bind/exports.inc"

    .section .note.GNU-stack, "", @progbits
