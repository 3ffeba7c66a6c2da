/* The entry points. None of them knows a signature: each saves the arguments as a frame, and one C
 * function reads them by the hook table. */
#include "shim/arch/x86_64/cpu.h"

    .text

/* %r11d is the gate. */
    .p2align 4
    .type enter_gate, @function
enter_gate:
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
    call shim_dispatch
    add $88, %rsp
    .cfi_adjust_cfa_offset -88
    ret
    .cfi_endproc
    .size enter_gate, . - enter_gate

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
    test %edx, %edx
    jz 2f
    test $1, %dl
    jz 1f
    push %rax /* keeps the stack aligned */
1:  push 48(%r10, %rdx, 8)
    dec %edx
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

/* glibc takes the scope of RTLD_NEXT and RTLD_DEFAULT from the return address, so the real dlsym must be
 * reached by a jump. Ours begin with "__c", or with "cu" and a capital, b or d. */
.macro dlsym_stub name, next
    .p2align 4
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    endbr64
    cmpb $'c', (%rsi)
    jne 1f
    cmpb $'u', 1(%rsi)
    jne 2f
    movzbl 2(%rsi), %eax
    cmp $'d', %al
    jbe 3f
1:  cmpb $'_', (%rsi)
    jne 2f
    cmpb $'_', 1(%rsi)
    jne 2f
    cmpb $'c', 2(%rsi)
    je 3f
2:  mov \next(%rip), %rax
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
    .symver cutriage_stub_dlsym, dlsym@GLIBC_2.2.5

.macro stub gate
    endbr64
    mov $\gate, %r11d
    jmp enter_gate
.endm

    .p2align 4
    .globl thunks
    .hidden thunks
thunks:
    .cfi_startproc
    .set .Lgate, 0
    .rept THUNK_COUNT
    stub .Lgate
    .balign THUNK_SIZE
    .set .Lgate, .Lgate + 1
    .endr

/* A single @ makes the version hidden: a reference that asks for it binds here, but dlsym sees nothing.
 * It has no size, so that a program which copies a library's variable of that name gets none of our code. */
.macro export name, version, gate
    .globl cutriage_stub_\@
    .type cutriage_stub_\@, @function
cutriage_stub_\@:
    stub \gate
    .symver cutriage_stub_\@, \name@\version
.endm

.macro export_if_same name, library, version_library, version
    .ifc \library, \version_library
    .if .Lversion >= VERSIONS_PER_FUNCTION
    .error "too many versions of one library"
    .endif
    export \name, \version, (.Lgate+.Lversion)
    .set .Lversion, .Lversion + 1
    .endif
.endm

.macro export_versions name, library
    .set .Lversion, 0
    export_if_same \name, \library, DRIVER, libcuda.so.1
#define VERSION(version_library, soname) export_if_same \name, \library, version_library, soname
#include "record/vendor/versions.def"
    .set .Lgate, .Lgate + VERSIONS_PER_FUNCTION
.endm

#define HOOK(name, library, ...) export_versions name, library;
#include "record/vendor/functions.def"
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
