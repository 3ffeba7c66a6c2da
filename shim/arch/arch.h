/* All that depends on the processor is behind this header. The Makefile picks the folder CPU/, which holds:
 *   cpu.h   the layout of a frame, relocation types, registers for the unwinder, the tick counter, and
 *           system calls and requests to valgrind without libc
 *   gate.S  the functions declared below, the dlsym stubs, and the macro that bind/exports.inc needs */
#ifndef SHIM_ARCH_ARCH_H
#define SHIM_ARCH_ARCH_H

#include "cpu.h"

/* Every real page is a multiple of this, so what holds for one byte of such a piece holds for all. System
 * calls that take whole pages need getpagesize(): aarch64 also has pages of 16 and 64 KiB. */
#define SMALLEST_PAGE 4096

/* A gate is an entry point: each export has one, and each thunk. */
#define VERSIONS_PER_FUNCTION 16
#define FULL_THUNK_COUNT 2048
#define THUNK_COUNT 6144 /* the rest enter the light gate, which is for derived rows */

/* What the light gate reads of a route and its site. */
#define ROUTE_START 0
#define ROUTE_SIZE 8
#define ROUTE_SITE 16
#define ROUTE_NEXT 24
#define SITE_TARGET 32
#define SITE_STACK_SLOTS 49

#ifndef __ASSEMBLER__

#define HIDDEN __attribute__((visibility("hidden")))
/* For what a framework reaches in every step. The linker puts these together, on as few pages as it can. */
#define HOT __attribute__((hot))

static inline int frame_slot(int argument)
{
    return argument < FRAME_REGISTERS ? argument : argument + 1;
}

/* Rules out null, a small offset from it, and what no process can map, without a system call. */
static inline bool address_is_plausible(uint64_t address)
{
    return address >= SMALLEST_PAGE && address >> 56 == 0;
}

/* Calls `target` with the frame's arguments. */
HIDDEN int32_t frame_forward(const uint64_t *frame, const void *target, uint64_t stack_slots);

/* Thunk i enters gate i; the exports' gates follow. */
HIDDEN extern const char thunks[THUNK_COUNT][THUNK_SIZE];
HIDDEN extern const char exports_start[], exports_end[];

typedef void *dlsym_function(void *handle, const char *name);

/* Where the assembly goes. shim_dlsym returns null to have the stub jump to `*next`. */
HIDDEN int32_t shim_dispatch(uint32_t gate, const uint64_t *frame);
HIDDEN int32_t shim_dispatch_light(uint32_t gate, const uint64_t *frame);
/* After the light gate's own call has failed. The frame's first argument is the site. */
HIDDEN int32_t shim_light_failure(uint32_t status, const uint64_t *frame);
HIDDEN void *shim_dlsym(void *handle, const char *name, uintptr_t caller, dlsym_function **next);
typedef void *dlopen_function(const char *path, int flags);
/* Returns where the stub jumps to. */
HIDDEN dlopen_function *shim_dlopen(const char *path, int flags);
HIDDEN extern dlsym_function *next_dlsym, *next_versioned_dlsym;
/* If so, the dlsym stubs call shim_dlsym for every name. See shim/bind/attach.h. */
HIDDEN extern bool shim_is_attached;

#endif
#endif
