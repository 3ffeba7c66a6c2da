/* x86-64. Include shim/arch/arch.h, not this. */
#ifndef SHIM_ARCH_X86_64_CPU_H
#define SHIM_ARCH_X86_64_CPU_H

#define THUNK_SIZE 16

/* A frame is a call's arguments as 64-bit slots: three floating-point registers and a zero below it, then
 * six registers, the return address and the caller's stack. */
#define FRAME_ZERO (-4)
#define FRAME_REGISTERS 6
#define FRAME_RETURN_ADDRESS 6

/* clang-format off */
#define GLIBC_FIRST_NODE GLIBC_2.2.5
/* clang-format on */

#ifndef __ASSEMBLER__

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <x86intrin.h>

#include "record/log/format.h"

/* A struct of more than 16 bytes is copied to the stack. */
static inline const void *frame_large_struct(const uint64_t *frame, int slot)
{
    return &frame[slot];
}

/* Reads the number out of the macro `stub`: it follows an endbr64 and the two bytes that begin a mov. */
static inline uint32_t gate_of_stub(const void *stub)
{
    uint32_t gate;
    __builtin_memcpy(&gate, (const char *)stub + 6, sizeof gate);
    return gate;
}

#define RELOCATION_COPY R_X86_64_COPY

static inline bool relocation_stores_address(uint32_t type)
{
    return type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT || type == R_X86_64_64;
}

/* By DWARF's numbers for the registers. */
#define DWARF_STACK_POINTER 7
#define DWARF_RETURN_ADDRESS 16
#define DWARF_INSTRUCTION_POINTER 16
#define DWARF_REGISTERS 17

/* Where the caller is, and the registers that a call preserves. */
static inline __attribute__((always_inline)) void registers_capture(uint64_t registers[DWARF_REGISTERS])
{
    __asm__ volatile("0: mov %%rbx, 3 * 8(%0)\n"
                     "mov %%rbp, 6 * 8(%0)\n"
                     "mov %%rsp, 7 * 8(%0)\n"
                     "mov %%r12, 12 * 8(%0)\n"
                     "mov %%r13, 13 * 8(%0)\n"
                     "mov %%r14, 14 * 8(%0)\n"
                     "mov %%r15, 15 * 8(%0)\n"
                     "lea 0b(%%rip), %%rax\n"
                     "mov %%rax, 16 * 8(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

static inline uint64_t return_address_plain(uint64_t saved)
{
    return saved;
}

/* Valgrind's documented way to be asked something. On a real processor the rotations add up to nothing, and
 * the answer is 0. */
static inline uint64_t valgrind_request(uint64_t request, uint64_t argument)
{
    uint64_t words[6] = {request, argument}, answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
    return answer;
}

static inline uint64_t tick_now(void)
{
    return __rdtsc();
}

static inline void anchor_store(struct anchor *anchor, uint64_t tick, int64_t nanoseconds)
{
    __asm__ volatile("movdqa %1, %0" : "=m"(*anchor) : "x"(_mm_set_epi64x(nanoseconds, (int64_t)tick)));
}

/* C has no atomics of this size without a library. */
static inline struct anchor anchor_load(const struct anchor *anchor)
{
    __m128i both;
    __asm__ volatile("movdqa %1, %0" : "=x"(both) : "m"(*anchor));
    return (struct anchor){(uint64_t)both[0], both[1]};
}

/* Touches neither errno nor anything else of the thread, whose storage a cloned child shares. */
static inline long raw_syscall(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

#endif
#endif
