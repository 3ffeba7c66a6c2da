/* aarch64. Include shim/arch/arch.h, not this. */
#ifndef SHIM_ARCH_AARCH64_CPU_H
#define SHIM_ARCH_AARCH64_CPU_H

#define THUNK_SIZE 16

/* A frame is a call's arguments as 64-bit slots: eight floating-point registers and a zero below it, then
 * eight registers, the return address and the caller's stack. */
#define FRAME_ZERO (-9)
#define FRAME_REGISTERS 8
#define FRAME_RETURN_ADDRESS 8

/* clang-format off */
#define GLIBC_FIRST_NODE GLIBC_2.17
/* clang-format on */

#ifndef __ASSEMBLER__

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#include "record/log/format.h"

/* A struct of more than 16 bytes is passed as the address of a copy. */
static inline const void *frame_large_struct(const uint64_t *frame, int slot)
{
    return (const void *)frame[slot];
}

/* Reads the number out of the macro `stub`: after a bti, a movz and a movk each hold half of it. */
static inline uint32_t gate_of_stub(const void *stub)
{
    const uint32_t *instructions = stub;
    uint32_t low = instructions[1] >> 5 & 0xffff, high = instructions[2] >> 5 & 0xffff;
    return high << 16 | low;
}

#define RELOCATION_COPY R_AARCH64_COPY

static inline bool relocation_stores_address(uint32_t type)
{
    return type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_ABS64;
}

/* By DWARF's numbers for the registers. */
#define DWARF_RETURN_ADDRESS 30
#define DWARF_STACK_POINTER 31
#define DWARF_INSTRUCTION_POINTER 32
#define DWARF_REGISTERS 33

/* Where the caller is, and the registers that a call preserves. */
static inline __attribute__((always_inline)) void registers_capture(uint64_t registers[DWARF_REGISTERS])
{
    register uint64_t *x0 __asm__("x0") = registers;
    __asm__ volatile("0: stp x19, x20, [%0, 19 * 8]\n"
                     "stp x21, x22, [%0, 21 * 8]\n"
                     "stp x23, x24, [%0, 23 * 8]\n"
                     "stp x25, x26, [%0, 25 * 8]\n"
                     "stp x27, x28, [%0, 27 * 8]\n"
                     "stp x29, x30, [%0, 29 * 8]\n"
                     "mov x9, sp\n"
                     "adr x10, 0b\n"
                     "stp x9, x10, [%0, 31 * 8]"
                     :
                     : "r"(x0)
                     : "x9", "x10", "memory");
}

/* Pointer authentication keeps a signature in the upper bits of a saved return address. The hint is xpaclri,
 * which removes it, and does nothing on a processor without the feature. */
static inline uint64_t return_address_plain(uint64_t saved)
{
    register uint64_t x30 __asm__("x30") = saved;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

/* A signal handler returns to these two instructions, which no table describes: mov x8, SYS_rt_sigreturn and
 * svc 0. By then the stack holds a siginfo_t and a ucontext_t, whose registers are in DWARF's order. */
#define SIGNAL_RETURN_CODE UINT64_C(0xd4000001d2801168)
#define SIGNAL_REGISTERS_OFFSET (128 + 184)

/* Valgrind's documented way to be asked something. On a real processor the rotations add up to nothing, and
 * the answer is 0. */
static inline uint64_t valgrind_request(uint64_t request, uint64_t argument)
{
    uint64_t words[6] = {request, argument};
    register uint64_t answer __asm__("x3") = 0;
    register uint64_t *x4 __asm__("x4") = words;
    __asm__ volatile("ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61\n"
                     "orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(x4)
                     : "cc", "memory");
    return answer;
}

/* The system counter, which all cores share. It runs at 1 GHz on Grace and about 31 MHz on a Jetson. */
static inline uint64_t tick_now(void)
{
    uint64_t tick;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(tick));
    return tick;
}

/* Before Armv8.4, only an exclusive load and store that succeed together move 16 bytes as one. */
static inline void anchor_store(struct anchor *anchor, uint64_t tick, int64_t nanoseconds)
{
    uint64_t scratch;
    __asm__ volatile("0: ldxp xzr, %0, %1\n"
                     "stxp %w0, %2, %3, %1\n"
                     "cbnz %w0, 0b"
                     : "=&r"(scratch), "+Q"(*anchor)
                     : "r"(tick), "r"(nanoseconds));
}

/* It writes back what it has read, so the anchor must be in writable memory. */
static inline struct anchor anchor_load(const struct anchor *anchor)
{
    struct anchor copy;
    uint32_t failed;
    __asm__ volatile("0: ldxp %0, %1, %3\n"
                     "stxp %w2, %0, %1, %3\n"
                     "cbnz %w2, 0b"
                     : "=&r"(copy.tick), "=&r"(copy.nanoseconds), "=&r"(failed),
                       "+Q"(*(struct anchor *)anchor));
    return copy;
}

/* Touches neither errno nor anything else of the thread, whose storage a cloned child shares. */
static inline long raw_syscall(long number, long first, long second, long third, long fourth)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
}

#endif
#endif
