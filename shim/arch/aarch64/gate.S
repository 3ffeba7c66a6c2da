/* The entry points. None of them knows a signature: each saves the arguments as a frame, and one C
 * function reads them by the hook table. */
#include "shim/arch/arch.h"

/* Branch protection, written as hints so that any assembler takes it and any processor may ignore it. An
 * indirect jump to another function must go through x16 or x17 for that function's bti c to accept it. */
#define BTI_C hint 34
#define PACIASP hint 25
#define AUTIASP hint 29

/* Makes room for `size` bytes, of which the lowest 16 are the frame record. */
.macro enter_frame size
    PACIASP
    .cfi_negate_ra_state
    stp x29, x30, [sp, -\size]!
    .cfi_def_cfa_offset \size
    .cfi_offset x29, -\size
    .cfi_offset x30, -\size + 8
    mov x29, sp
.endm

.macro leave_frame size
    ldp x29, x30, [sp], \size
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    AUTIASP
    .cfi_negate_ra_state
.endm

.macro address_of register, symbol
    adrp \register, \symbol
    add \register, \register, :lo12:\symbol
.endm

    /* With the C functions that are marked HOT. */
    .section .text.hot, "ax", %progbits

/* Calls function(w9, frame). The frame gets the return address as it was before signing. */
.macro frame_entry name, function
    .p2align 4
    .type \name, %function
\name:
    .cfi_startproc
    mov x10, x30
    enter_frame 160
    str xzr, [sp, 16]
    stp d0, d1, [sp, 24]
    stp d2, d3, [sp, 40]
    stp d4, d5, [sp, 56]
    stp d6, d7, [sp, 72]
    stp x0, x1, [sp, 88]
    stp x2, x3, [sp, 104]
    stp x4, x5, [sp, 120]
    stp x6, x7, [sp, 136]
    str x10, [sp, 152]
    mov w0, w9
    add x1, sp, 88
    bl \function
    leave_frame 160
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    frame_entry enter_gate, shim_dispatch
    frame_entry enter_light_gate_slowly, shim_dispatch_light
    frame_entry enter_light_failure, shim_light_failure

/* Does what route_find does, and then makes the call itself if all its arguments are in registers. Each
 * load's address depends on the one before, which orders them without a barrier. */
    .p2align 4
    .type enter_light_gate, %function
enter_light_gate:
    .cfi_startproc
    address_of x10, gates
    ldr x10, [x10, x9, lsl 3]
1:  cbz x10, enter_light_gate_slowly
    ldr x11, [x10, ROUTE_START]
    ldr x12, [x10, ROUTE_SIZE]
    sub x11, x30, x11
    cmp x11, x12
    b.hs 2f
    ldr x10, [x10, ROUTE_SITE]
    ldrb w11, [x10, SITE_STACK_SLOTS]
    cbnz w11, enter_light_gate_slowly
    enter_frame 32
    str x10, [sp, 16]
    ldr x16, [x10, SITE_TARGET]
    blr x16
    mov w9, w0
    ldr x10, [sp, 16]
    leave_frame 32
    cbnz w9, 3f
    ret
2:  ldr x10, [x10, ROUTE_NEXT]
    b 1b
3:  mov x0, x10
    b enter_light_failure
    .cfi_endproc
    .size enter_light_gate, . - enter_light_gate

    .p2align 4
    .globl frame_forward
    .hidden frame_forward
    .type frame_forward, %function
frame_forward:
    .cfi_startproc
    enter_frame 16
    .cfi_def_cfa_register x29
    mov x9, x0
    mov x16, x1
    /* Slots are pushed in pairs, which keeps the stack aligned. An odd one takes along the caller's next word. */
    add w2, w2, 1
    ands w2, w2, -2
    b.eq 2f
    add x10, x9, x2, lsl 3
1:  ldp x11, x12, [x10, 56]
    stp x11, x12, [sp, -16]!
    sub x10, x10, 16
    cmp x10, x9
    b.ne 1b
2:  ldp d0, d1, [x9, -64]
    ldp d2, d3, [x9, -48]
    ldp d4, d5, [x9, -32]
    ldp d6, d7, [x9, -16]
    ldp x0, x1, [x9]
    ldp x2, x3, [x9, 16]
    ldp x4, x5, [x9, 32]
    ldp x6, x7, [x9, 48]
    blr x16
    mov sp, x29
    leave_frame 16
    ret
    .cfi_endproc
    .size frame_forward, . - frame_forward

    .text

/* The beginnings of all hooked names. An empty string ends the list. */
.macro list_prefixes prefixes
    .irp prefix, \prefixes
    .asciz "\prefix"
    .endr
.endm

    .section .rodata
hooked_prefixes:
#define LIBRARY(kind, title, stem, prefixes, ...) list_prefixes prefixes
#include "record/vendor/libraries.def"
    .byte 0
    .text

/* Looks at the name in x1. */
.macro jump_if_hooked_prefix target
    address_of x9, hooked_prefixes
5:  mov x10, x1
6:  ldrb w11, [x9], 1
    cbz w11, \target
    ldrb w12, [x10], 1
    cmp w11, w12
    b.eq 6b
7:  ldrb w11, [x9], 1 /* on to the next prefix */
    cbnz w11, 7b
    ldrb w11, [x9]
    cbnz w11, 5b
.endm

/* glibc takes the scope of RTLD_NEXT and RTLD_DEFAULT from the return address, so the real dlsym must be
 * reached by a jump. A name that no hook can have goes straight there. */
.macro dlsym_stub name, next
    .p2align 4
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    BTI_C
    jump_if_hooked_prefix 3f
    address_of x16, shim_is_attached
    ldrb w16, [x16]
    cbnz w16, 3f
    address_of x16, \next
    ldr x16, [x16]
    cbz x16, 3f
    br x16
3:  mov x2, x30
    address_of x3, \next
    enter_frame 32
    stp x0, x1, [sp, 16]
    bl shim_dlsym
    ldp x9, x1, [sp, 16]
    leave_frame 32
    cbnz x0, 4f
    mov x0, x9
    address_of x16, \next
    ldr x16, [x16]
    br x16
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
    .type dlopen, %function
dlopen:
    .cfi_startproc
    BTI_C
    enter_frame 32
    stp x0, x1, [sp, 16]
    bl shim_dlopen
    mov x16, x0
    ldp x0, x1, [sp, 16]
    leave_frame 32
    br x16
    .cfi_endproc
    .size dlopen, . - dlopen

.macro stub gate, entry
    BTI_C
    movz w9, (\gate) & 0xffff
    movk w9, (\gate) >> 16, lsl 16
    b \entry
.endm

#include "shim/bind/exports.inc"

/* The linker turns BTI on for the library only if every object says, in this note, that it is ready. */
    .section .note.gnu.property, "a", %note
    .p2align 3
    .long 4, 16, 5 /* the sizes of the name and of the rest, and NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
    .long 0xc0000000, 4, 3, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND, its size, BTI and PAC, padding */

    .section .note.GNU-stack, "", %progbits
