/* The part of the driver's documented ABI that the stand-ins use. The runtime shares these numbers. */
#ifndef SIM_COMMON_CUDA_ABI_H
#define SIM_COMMON_CUDA_ABI_H

#include "common/entry.h"

enum cuda_status {
    CU_INVALID_VALUE = 1,
    CU_OUT_OF_MEMORY = 2,
    CU_NOT_INITIALIZED = 3,
    CU_INVALID_CONFIGURATION = 9,
    CU_INVALID_PITCH = 12,
    CU_INVALID_SYMBOL = 13,
    CU_INVALID_DIRECTION = 21,
    CU_INSUFFICIENT_DRIVER = 35,
    CU_MISSING_CONFIGURATION = 52,
    CU_INVALID_DEVICE_FUNCTION = 98,
    CU_NO_DEVICE = 100,
    CU_INVALID_DEVICE = 101,
    CU_INVALID_CONTEXT = 201,
    CU_UNSUPPORTED_LIMIT = 215,
    CU_INVALID_HANDLE = 400,
    CU_ILLEGAL_STATE = 401,
    CU_NOT_FOUND = 500,
    CU_NOT_READY = 600,
    CU_ILLEGAL_ADDRESS = 700,
    CU_PEER_ALREADY_ENABLED = 704,
    CU_PEER_NOT_ENABLED = 705,
    CU_CONTEXT_DESTROYED = 709,
    CU_ASSERT = 710,
    CU_ALREADY_REGISTERED = 712,
    CU_NOT_REGISTERED = 713,
    CU_MISALIGNED_ADDRESS = 716,
    CU_NOT_SUPPORTED = 801,
    CU_CAPTURE_UNSUPPORTED = 900,
    CU_CAPTURE_INVALIDATED = 901,
    CU_CAPTURE_MERGE = 902,
    CU_CAPTURE_UNMATCHED = 903,
    CU_CAPTURE_IMPLICIT = 906,
    CU_CAPTURED_EVENT = 907,
    CU_CAPTURE_WRONG_THREAD = 908,
    CU_GRAPH_UPDATE_FAILURE = 910,
};

/* CUipcMemHandle, which is 64 opaque bytes. */
struct ipc_handle {
    uint64_t pid, size, unused[6];
};

#define STORE(pointer, value) STORE_OR(CU_INVALID_VALUE, pointer, value)

enum memory_type { MEMORY_HOST = 1, MEMORY_DEVICE, MEMORY_ARRAY, MEMORY_UNIFIED };

enum pointer_attribute {
    POINTER_CONTEXT = 1,
    POINTER_MEMORY_TYPE = 2,
    POINTER_DEVICE_POINTER = 3,
    POINTER_HOST_POINTER = 4,
    POINTER_SYNC_MEMOPS = 6,
    POINTER_BUFFER_ID = 7,
    POINTER_IS_MANAGED = 8,
    POINTER_DEVICE = 9,
    POINTER_RANGE_START = 11,
    POINTER_RANGE_SIZE = 12,
    POINTER_MAPPED = 13,
    POINTER_ACCESS_FLAGS = 16,
    POINTER_POOL = 17,
    POINTER_MAPPING_SIZE = 18,
    POINTER_MAPPING_START = 19,
};

enum { PROC_LEGACY_STREAM = 1, PROC_PER_THREAD_STREAM = 2, MAX_PITCH = 0x7fffffff };

enum { USUAL_SHARED_BYTES = 48 << 10 };

struct dim3 {
    unsigned x, y, z;
};

/* CUlaunchConfig */
struct launch_config {
    struct dim3 grid, block;
    unsigned shared_bytes;
    void *stream, *attributes;
    unsigned attribute_count;
};

/* CUDA_MEMCPY2D */
struct copy_2d {
    struct side_2d {
        size_t x, y;
        enum memory_type type;
        char *host, *device;
        void *array;
        size_t pitch;
    } from, to;
    size_t width, height;
};

/* CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER */
struct copy_3d {
    struct side_3d {
        size_t x, y, z, level;
        enum memory_type type;
        char *host, *device;
        void *array, *context;
        size_t pitch, height;
    } from, to;
    size_t width, height, depth;
};

/* CUDA_MEMCPY3D_BATCH_OP, with operands that are pointers. */
struct copy_3d_operation {
    struct batch_operand {
        enum { OPERAND_POINTER = 1 } type;
        char *address;
        size_t row_length, layer_height;
        int location_hint[2];
    } from, to;
    size_t width, height, depth;
    int access_order;
    unsigned flags;
};

static inline size_t total_size(const size_t *sizes, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; sizes && i < count; i++)
        total += sizes[i];
    return total;
}

static inline size_t total_volume(const struct copy_3d_operation *operations, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; operations && i < count; i++)
        total += operations[i].width * operations[i].height * operations[i].depth;
    return total;
}

#endif
