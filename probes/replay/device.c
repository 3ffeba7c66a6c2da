#include "probes/replay/device.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "probes/machine/kernel_driver.h"
#include "record/vendor/abi/cuda.h"
#include "record/vendor/uuid.h"

bool device_stop(struct device *device, enum outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->attempt->detail, sizeof device->attempt->detail, format, arguments);
    va_end(arguments);
    device->attempt->outcome = outcome;
    device->stopped = true;
    return false;
}

bool device_begin(struct device *device, const char *function, enum library_kind library, bool exists)
{
    if (device->stopped)
        return false;
    text_copy(device->attempt->function, sizeof device->attempt->function, function);
    device->attempt->function_library = library;
    device->attempt->status = STATUS_NEVER_RETURNED;
    return exists ||
           device_stop(device, OUTCOME_NOT_RUN, "this %s has no %s", library_title(library), function);
}

bool device_end(struct device *device, int32_t status)
{
    device->attempt->status = status;
    return !status || device_stop(device, OUTCOME_FAILED, "%s", "");
}

int64_t device_free_memory(struct device *device)
{
    size_t free_bytes, total;
    if (!device->driver.cuMemGetInfo_v2 || device->driver.cuMemGetInfo_v2(&free_bytes, &total))
        return -1;
    fact_add(&device->facts, FACT_FREE_MEMORY, (int64_t)free_bytes);
    fact_add(&device->facts, FACT_TOTAL_MEMORY, (int64_t)total);
    return (int64_t)free_bytes;
}

static struct gpu_uuids read_uuids(const struct driver *driver, int gpu)
{
    unsigned char first[UUID_BYTES], second[UUID_BYTES];
    if (!driver->cuDeviceGetUuid || driver->cuDeviceGetUuid(first, gpu))
        return (struct gpu_uuids){0};
    bool has_second = driver->cuDeviceGetUuid_v2 && !driver->cuDeviceGetUuid_v2(second, gpu);
    return uuids_of(first, has_second ? second : NULL);
}

static bool choose_gpu(struct device *device, const struct rig *rig, int count, int *gpu)
{
    device->attempt->device = rig->device;
    for (int ordinal = 0; rig->uuid && ordinal < count && DRIVER(device, cuDeviceGet, gpu, ordinal);
         ordinal++) {
        struct gpu_uuids uuids = read_uuids(&device->driver, *gpu);
        if (strcmp(uuids.slice[0] ? uuids.slice : uuids.gpu, rig->uuid) == 0)
            device->attempt->device = ordinal;
    }
    return DRIVER(device, cuDeviceGet, gpu, device->attempt->device);
}

static bool describe_gpu(struct device *device, int gpu)
{
    char name[128] = "";
    int major, minor;
    if (!DRIVER(device, cuDeviceGetName, name, sizeof name - 1, gpu) ||
        !DRIVER(device, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu) ||
        !DRIVER(device, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu))
        return false;
    fact_add_text(&device->facts, FACT_GPU_NAME, name);
    fact_add(&device->facts, FACT_GPU_CAPABILITY, (int64_t)major * 10 + minor);
    struct gpu_uuids uuids = read_uuids(&device->driver, gpu);
    if (uuids.gpu[0])
        fact_add_text(&device->facts, FACT_GPU_UUID, uuids.gpu);
    /* Also when it is empty, since these facts are laid over the job's. */
    fact_add_text(&device->facts, FACT_GPU_SLICE, uuids.slice);
    return true;
}

static bool start(struct device *device, int *count)
{
    struct attempt *attempt = device->attempt;
    bool started = DRIVER(device, cuInit, 0);
    if (attempt->status != STATUS_NEVER_RETURNED)
        fact_add(&device->facts, FACT_START_STATUS, attempt->status);
    if (!started || !DRIVER(device, cuDeviceGetCount, count))
        return device_stop(device, OUTCOME_NO_GPU, "the driver did not start: %s gave %s (%d)",
                           attempt->function, status_of_driver(attempt->status).name, attempt->status);
    fact_add(&device->facts, FACT_DEVICE_COUNT, *count);
    return *count > 0 || device_stop(device, OUTCOME_NO_GPU, "the driver counts no GPU");
}

static void describe_machine(struct device *device, bool has_driver, int *cuda)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    kernel_driver_probe(&device->facts);
    fact_add(&device->facts, FACT_DRIVER_LOADED, has_driver);
    if (visible)
        fact_add_text(&device->facts, FACT_VISIBLE_DEVICES, visible);
    if (device->driver.cuDriverGetVersion && device->driver.cuDriverGetVersion(cuda) == 0)
        fact_add(&device->facts, FACT_DRIVER_CUDA, *cuda);
}

bool device_open(struct device *device, const struct rig *rig, enum library_kind library)
{
    struct attempt *attempt = device->attempt;
    char buffers[2][sizeof attempt->detail];
    struct text driver_error = TEXT_OVER(buffers[0]), library_error = TEXT_OVER(buffers[1]);
    int cuda = 0, count = 0, gpu = 0;
    void *context;
    device_begin(device, "dlopen", LIBRARY_DRIVER, true);
    void *driver = vendor_load_driver(&device->driver, &attempt->driver, &driver_error);
    describe_machine(device, driver != NULL, &cuda);
    device->library = library == LIBRARY_DRIVER
                          ? driver
                          : vendor_load(library, &rig->libraries, cuda, &attempt->library, &library_error);
    attempt->lacks_library = !device->library && !library_error.length;
    if (!driver) {
        device_begin(device, "cuInit", LIBRARY_DRIVER, true);
        attempt->status = CODE_SHARED_OBJECT_INIT_FAILED;
        return device_stop(device, OUTCOME_NO_GPU, "%s", driver_error.data);
    }
    if (!start(device, &count) || !choose_gpu(device, rig, count, &gpu) || !describe_gpu(device, gpu))
        return false;
    if (attempt->lacks_library)
        return device_stop(device, OUTCOME_NOT_RUN, "no %s was found; put its folder in LD_LIBRARY_PATH",
                           library_title(library));
    if (!device->library)
        return device_stop(device, OUTCOME_NOT_RUN, "%s cannot be loaded: %s", library_title(library),
                           library_error.data);
    if (!DRIVER(device, cuDevicePrimaryCtxRetain, &context, gpu) || !DRIVER(device, cuCtxSetCurrent, context))
        return false;
    fact_add(&device->facts, FACT_CONTEXT, 1);
    return true;
}
