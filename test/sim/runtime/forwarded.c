/* Memory, streams, events and graphs: the functions that are the driver's under another name. */
#include "common/driver_link.h"

#define FORWARD(name, parameters, ...) ENTRY(name, parameters, start_context() ?: DRIVER(__VA_ARGS__))
#define FORWARD_STREAM(name, parameters, ...) \
    STREAM_ENTRY(name, _ptsz, parameters, start_context() ?: DRIVER(__VA_ARGS__))

/* The start of cudaPointerAttributes from CUDA 11 on. */
struct pointer_attributes {
    enum { UNREGISTERED, MANAGED = 3 } type;
    int device;
    void *device_pointer, *host_pointer;
};

static int get_pointer_attributes(struct pointer_attributes *answer, void *address)
{
    if (!answer)
        return CU_INVALID_VALUE;
    int managed = 0;
    int attributes[] = {POINTER_MEMORY_TYPE, POINTER_DEVICE, POINTER_DEVICE_POINTER, POINTER_HOST_POINTER,
                        POINTER_IS_MANAGED};
    void *answers[] = {&answer->type, &answer->device, &answer->device_pointer, &answer->host_pointer,
                       &managed};
    int status = DRIVER(cuPointerGetAttributes, (unsigned)COUNT(attributes), attributes, answers, address);
    if (managed)
        answer->type = MANAGED;
    return status;
}

ENTRY(cudaMalloc, (void **address, size_t size),
      start_context()
          ?: size ? DRIVER(cuMemAlloc, address, size)
                  : STORE(address, NULL));
ENTRY(cudaPointerGetAttributes, (void *answer, void *address),
      start_context() ?: get_pointer_attributes(answer, address));
FORWARD(cudaMallocPitch, (void **address, size_t *pitch, size_t width, size_t height), cuMemAllocPitch,
        address, pitch, width, height, 4U);
FORWARD(cudaMallocManaged, (void **address, size_t size, unsigned flags), cuMemAllocManaged, address, size,
        flags);
FORWARD(cudaMallocHost, (void **address, size_t size), cuMemHostAlloc, address, size, 0U);
FORWARD(cudaHostAlloc, (void **address, size_t size, unsigned flags), cuMemHostAlloc, address, size, flags);
FORWARD(cudaHostRegister, (void *address, size_t size, unsigned flags), cuMemHostRegister, address, size,
        flags);
FORWARD(cudaHostUnregister, (void *address), cuMemHostUnregister, address);
FORWARD(cudaHostGetDevicePointer, (void **address, void *host), cuMemHostGetDevicePointer, address, host, 0U);
FORWARD(cudaFree, (void *address), cuMemFree, address);
FORWARD(cudaFreeHost, (void *address), cuMemFreeHost, address);
FORWARD(cudaIpcGetMemHandle, (void *handle, void *address), cuIpcGetMemHandle, handle, address);
FORWARD(cudaIpcOpenMemHandle, (void **address, struct ipc_handle handle, unsigned flags), cuIpcOpenMemHandle,
        address, handle, flags);
FORWARD(cudaIpcCloseMemHandle, (void *address), cuIpcCloseMemHandle, address);
FORWARD(cudaMemGetInfo, (size_t * free_bytes, size_t *total_bytes), cuMemGetInfo, free_bytes, total_bytes);
FORWARD_STREAM(cudaMallocAsync, (void **address, size_t size, void *stream), cuMemAllocAsync, address, size,
               stream);
FORWARD_STREAM(cudaMallocFromPoolAsync, (void **address, size_t size, void *pool, void *stream),
               cuMemAllocFromPoolAsync, address, size, pool, stream);
FORWARD_STREAM(cudaFreeAsync, (void *address, void *stream), cuMemFreeAsync, address, stream);
FORWARD(cudaMemPoolCreate, (void **pool, void *properties), cuMemPoolCreate, pool, properties);
FORWARD(cudaMemPoolDestroy, (void *pool), cuMemPoolDestroy, pool);
FORWARD(cudaDeviceGetDefaultMemPool, (void **pool, int device), cuDeviceGetDefaultMemPool, pool, device);
FORWARD(cudaDeviceGetMemPool, (void **pool, int device), cuDeviceGetMemPool, pool, device);
STREAM_ENTRY(cudaMemset, _ptds, (void *to, int value, size_t bytes),
             start_context() ?: DRIVER(cuMemsetD8, to, value & 0xff, bytes));
STREAM_ENTRY(cudaMemset2D, _ptds, (void *to, size_t pitch, int value, size_t width, size_t height),
             start_context() ?: DRIVER(cuMemsetD2D8, to, pitch, value & 0xff, width, height));
FORWARD_STREAM(cudaMemsetAsync, (void *to, int value, size_t bytes, void *stream), cuMemsetD8Async, to,
               value & 0xff, bytes, stream);
FORWARD_STREAM(cudaMemset2DAsync,
               (void *to, size_t pitch, int value, size_t width, size_t height, void *stream),
               cuMemsetD2D8Async, to, pitch, value & 0xff, width, height, stream);

FORWARD(cudaStreamCreate, (void **stream), cuStreamCreate, stream, 0U);
FORWARD(cudaStreamCreateWithFlags, (void **stream, unsigned flags), cuStreamCreate, stream, flags);
FORWARD(cudaStreamCreateWithPriority, (void **stream, unsigned flags, int priority),
        cuStreamCreateWithPriority, stream, flags, priority);
FORWARD(cudaStreamDestroy, (void *stream), cuStreamDestroy, stream);
FORWARD(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest), cuCtxGetStreamPriorityRange, least,
        greatest);
FORWARD_STREAM(cudaStreamQuery, (void *stream), cuStreamQuery, stream);
FORWARD_STREAM(cudaStreamSynchronize, (void *stream), cuStreamSynchronize, stream);
FORWARD_STREAM(cudaStreamWaitEvent, (void *stream, void *event), cuStreamWaitEvent, stream, event, 0U);
FORWARD_STREAM(cudaStreamGetFlags, (void *stream, unsigned *flags), cuStreamGetFlags, stream, flags);
FORWARD_STREAM(cudaStreamGetPriority, (void *stream, int *priority), cuStreamGetPriority, stream, priority);
FORWARD_STREAM(cudaStreamGetId, (void *stream, uint64_t *id), cuStreamGetId, stream, id);
FORWARD_STREAM(cudaLaunchHostFunc, (void *stream, void *function, void *data), cuLaunchHostFunc, stream,
               function, data);
FORWARD_STREAM(cudaStreamAddCallback, (void *stream, void *function, void *data), cuStreamAddCallback, stream,
               function, data, 0U);

FORWARD(cudaEventCreate, (void **event), cuEventCreate, event, 0U);
FORWARD(cudaEventCreateWithFlags, (void **event, unsigned flags), cuEventCreate, event, flags);
FORWARD(cudaEventDestroy, (void *event), cuEventDestroy, event);
FORWARD(cudaEventQuery, (void *event), cuEventQuery, event);
FORWARD(cudaEventSynchronize, (void *event), cuEventSynchronize, event);
FORWARD(cudaEventElapsedTime, (float *time, void *start, void *end), cuEventElapsedTime, time, start, end);
FORWARD_STREAM(cudaEventRecord, (void *event, void *stream), cuEventRecord, event, stream);
FORWARD_STREAM(cudaEventRecordWithFlags, (void *event, void *stream), cuEventRecord, event, stream);

FORWARD_STREAM(cudaStreamBeginCapture, (void *stream, int mode), cuStreamBeginCapture, stream, mode);
FORWARD_STREAM(cudaStreamEndCapture, (void *stream, void **graph), cuStreamEndCapture, stream, graph);
FORWARD_STREAM(cudaStreamIsCapturing, (void *stream, int *status), cuStreamIsCapturing, stream, status);
FORWARD_STREAM(cudaStreamGetCaptureInfo, (void *stream, int *status, uint64_t *id), cuStreamGetCaptureInfo,
               stream, status, id, NULL, NULL, NULL, NULL);
FORWARD_STREAM(cudaStreamGetCaptureInfo_v2, (void *stream, int *status, uint64_t *id), cuStreamGetCaptureInfo,
               stream, status, id, NULL, NULL, NULL, NULL);
FORWARD(cudaThreadExchangeStreamCaptureMode, (int *mode), cuThreadExchangeStreamCaptureMode, mode);
FORWARD(cudaGraphInstantiate, (void **executable, void *graph), cuGraphInstantiateWithFlags, executable,
        graph, 0ULL);
FORWARD(cudaGraphInstantiateWithFlags, (void **executable, void *graph), cuGraphInstantiateWithFlags,
        executable, graph, 0ULL);
FORWARD_STREAM(cudaGraphLaunch, (void *executable, void *stream), cuGraphLaunch, executable, stream);
ENTRY(cudaGraphExecUpdate, (void *executable, void *graph, IGNORED void *node, void *result),
      start_context() ?: DRIVER(cuGraphExecUpdate, executable, graph, result));
ENTRY_SINCE(12, cudaGraphExecUpdate, (void *executable, void *graph, void *result),
            start_context() ?: DRIVER(cuGraphExecUpdate, executable, graph, result));
FORWARD(cudaGraphGetNodes, (void *graph, void *nodes, size_t *count), cuGraphGetNodes, graph, nodes, count);
FORWARD(cudaGraphDestroy, (void *graph), cuGraphDestroy, graph);
FORWARD(cudaGraphExecDestroy, (void *executable), cuGraphExecDestroy, executable);
