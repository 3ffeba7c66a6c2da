#include "shim/recorder/gpus.h"

#include "record/vendor/abi/cuda.h"
#include "shim/evidence/driver.h"
#include "shim/host/settings.h"
#include "shim/recorder/process.h"

/* 0 if the driver does not say. These queries need no context, and make none. */
static int ask_capability(const struct driver *driver, int device)
{
    int major, minor;
    if (driver->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
        driver->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
        return 0;
    return major * 10 + minor;
}

static void note_name(const struct driver *driver, struct known_gpus *gpus, int device)
{
    uint8_t none = 0;
    if (__atomic_compare_exchange_n(&gpus->named, &none, (uint8_t)(device + 1), false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        driver->cuDeviceGetName(gpus->name, sizeof gpus->name - 1, device);
}

void gpus_note(int device)
{
    struct process *process = process_current();
    if (!process || settings.record_only || process->exiting ||
        process->file->identity.flags & PROCESS_FORKED)
        return;
    struct known_gpus *gpus = &process->file->gpus;
    if (device < 0 || device >= KNOWN_GPUS_MAX ||
        __atomic_load_n(&gpus->capabilities[device], __ATOMIC_RELAXED))
        return;
    const struct driver *driver = driver_loaded();
    if (!driver || !driver->cuDeviceGetAttribute || !driver->cuDeviceGetName)
        return;
    int capability = ask_capability(driver, device);
    if (capability <= 0 || capability > UINT8_MAX)
        return;
    __atomic_store_n(&gpus->capabilities[device], (uint8_t)capability, __ATOMIC_RELAXED);
    note_name(driver, gpus, device);
}
