/* The core dump that a driver writes when CUDA_ENABLE_COREDUMP_ON_EXCEPTION is set. */
#ifndef SIM_DRIVER_CORE_DUMP_H
#define SIM_DRIVER_CORE_DUMP_H

#include "common/cuda_abi.h"
#include "driver/device_code.h"

#include <stdio.h>

struct crash {
    int status, device;
    const char *kernel;
    struct code module;
    struct dim3 grid, block;
    uint32_t host_thread;
};

/* core_dump.c. If dumps are on, it writes one and, unless told not to, aborts the process. */
void core_dump(const struct crash *crash);

/* elf_writer.c */

enum { MAX_WRITTEN_SECTIONS = 32 };

struct elf_writer {
    FILE *out;
    struct code image;
    Elf64_Shdr sections[MAX_WRITTEN_SECTIONS];
    uint32_t count;
    char strings[1024]; /* the names of sections */
    size_t strings_size;
};

void writer_begin(struct elf_writer *writer);
/* Returns its number. The name, offset and size in SECTION are filled in. */
uint32_t writer_add(struct elf_writer *writer, const char *name, Elf64_Shdr section, const void *bytes,
                    size_t size);
struct code writer_finish(struct elf_writer *writer, uint16_t type);

/* loaded_cubin.c */

struct loaded_cubin {
    struct code image;
    uint64_t entry, size; /* of the kernel */
};

/* The kernel's cubin with an address for each function, or if there is none, one that has only its name. */
struct loaded_cubin cubin_load(struct code module, const char *kernel);

#endif
