/* What depends on the processor, with x86_64.S. */
#ifndef SHIM_ARCH_X86_64_CPU_H
#define SHIM_ARCH_X86_64_CPU_H

/* A gate is an entry point: each export has one, and each thunk. */
#define VERSIONS_PER_FUNCTION 16
#define THUNK_COUNT 2048
#define THUNK_SIZE 16

/* A frame is a call's arguments as 64-bit slots: three floating-point registers and a zero below it, then
 * six registers, the return address and the caller's stack. */
#define FRAME_ZERO (-4)
#define FRAME_REGISTERS 6
#define FRAME_RETURN_ADDRESS 6

#define GLIBC_FIRST_VERSION "GLIBC_2.2.5"
#define PAGE_BYTES 4096

#ifndef __ASSEMBLER__

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <x86intrin.h>

#include "record/log/format.h"

#define HIDDEN __attribute__((visibility("hidden")))

static inline int frame_slot(int argument)
{
    return argument < FRAME_REGISTERS ? argument : argument + 1;
}

/* Rules out null, a small offset from it, and what no process can map, without a system call. */
static inline bool address_is_plausible(uint64_t address)
{
    return address >= 4096 && address >> 56 == 0;
}

#define RELOCATION_COPY R_X86_64_COPY

static inline bool relocation_stores_address(uint32_t type)
{
    return type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

/* Calls `target` with the frame's arguments. */
HIDDEN int32_t frame_forward(const uint64_t *frame, const void *target, uint64_t stack_slots);

/* Thunk i enters gate i; the exports' gates follow. */
HIDDEN extern const char thunks[THUNK_COUNT][THUNK_SIZE];

typedef void *dlsym_function(void *handle, const char *name);

/* Where the assembly goes. shim_dlsym returns null to have the stub jump to `*next`. */
HIDDEN int32_t shim_dispatch(uint32_t gate, const uint64_t *frame);
HIDDEN void *shim_dlsym(void *handle, const char *name, uintptr_t caller, dlsym_function **next);
HIDDEN extern dlsym_function *next_dlsym, *next_versioned_dlsym;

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
