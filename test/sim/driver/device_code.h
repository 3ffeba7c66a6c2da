/* The GPU code that a client loaded. It is never run, but it tells a kernel's parameters, and goes into core
 * dumps. */
#ifndef SIM_DRIVER_DEVICE_CODE_H
#define SIM_DRIVER_DEVICE_CODE_H

#include "core/sim.h"

#include <elf.h>
/* The oldest glibc that the simulator is built for lacks it. */
#ifndef EM_CUDA
#define EM_CUDA 190
#endif

struct code {
    char *bytes; /* NULL for none */
    size_t size;
    bool is_owned;
};

/* device_code.c */

/* From the argument of cuModuleLoadData, which the client may free afterwards. */
struct code code_keep(const void *image);
void code_free(struct code code);
/* These two give a copy of the first image that has the kernel. */
struct code code_find_cubin(struct code all, const char *kernel);
struct code code_find_ptx(struct code all, const char *kernel);

Elf64_Shdr *cubin_sections(struct code cubin);
/* The one called PREFIX and then NAME, or NULL. */
Elf64_Shdr *cubin_section(struct code cubin, const char *prefix, const char *name);
/* What follows the opening bracket, or NULL. */
const char *ptx_parameter_list(struct code ptx, const char *kernel);

/* parameters.c */

/* As cuFuncGetParamInfo. */
int parameter_info(struct code all, const char *kernel, size_t index, size_t *offset, size_t *size);

#endif
