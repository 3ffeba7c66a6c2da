/* How the runtime, cuBLAS and cuDNN reach the driver: dlopen, dlsym and then cuGetProcAddress. */
#ifndef SIM_COMMON_DRIVER_LINK_H
#define SIM_COMMON_DRIVER_LINK_H

#include "common/kernel.h"

/* Calls the driver by base name. There is no prototype, so each argument must have the driver's own type. */
#if __clang_major__ >= 15
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
#endif
#define DRIVER(name, ...)                                        \
    ({                                                           \
        static void *_Atomic cache[2];                           \
        ((int (*)())driver_function(#name, cache))(__VA_ARGS__); \
    })

void *driver_function(const char *name, void *_Atomic cache[2]);

/* Starts the driver once. A failure is returned for ever. */
int start_driver(void);
/* Also gives the thread a context, the primary one of device 0, if it has none. */
int start_context(void);
int use_device(int device);

/* Takes the device memory that a library's handle needs. */
int reserve_for_handle(void **memory, size_t bytes);

struct library_kernel {
    struct kernel_image image;
    void *_Atomic function;
};

/* A kernel whose only parameter is a TYPE. */
#define LIBRARY_KERNEL(title, run, type)                                   \
    {                                                                      \
        {KERNEL_IMAGE_MAGIC, {.name = (title), run, {sizeof(type)}}}, NULL \
    }

int launch_library_kernel(struct library_kernel *kernel, void *stream, const void *parameter);

#endif
