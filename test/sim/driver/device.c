/* Start-up, the driver's lock, and what a device says about itself. */
#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static enum { FRESH, STARTED, FORKED } state;
static int visible[SIM_MAX_GPUS], visible_count;

void driver_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void driver_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

void driver_sleep(void)
{
    pthread_cond_wait(&progress, &mutex);
}

void driver_wake(void)
{
    pthread_cond_broadcast(&progress);
}

void library_enter(void)
{
    driver_lock();
    if (sim_settings.lag && state == STARTED)
        run_due_work();
}

int library_leave(int status)
{
    if (status && status != CU_NOT_READY)
        log_error(sim_current_call()->name, status);
    driver_unlock();
    return status;
}

static void die_in_child(void)
{
    pthread_mutex_init(&mutex, NULL);
    if (state == STARTED)
        state = FORKED;
}

__attribute__((constructor)) static void watch_fork(void)
{
    pthread_atfork(NULL, NULL, die_in_child);
}

/* An item of CUDA_VISIBLE_DEVICES is an index or the start of a UUID. */
static int gpu_named(const char *item, size_t length)
{
    char *end;
    long index = strtol(item, &end, 10);
    if (length && end == item + length)
        return index >= 0 && index < sim_settings.gpus ? (int)index : -1;
    for (int gpu = 0; gpu < sim_settings.gpus; gpu++) {
        char uuid[41];
        sim_gpu_uuid_text(gpu, uuid);
        if (length > strlen("GPU-") && !strncmp(item, uuid, length))
            return gpu;
    }
    return -1;
}

static void find_visible_gpus(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (visible_count = 0; visible_count < sim_settings.gpus; visible_count++) {
        int gpu = visible_count;
        if (list) {
            size_t length = strcspn(list, ",");
            gpu = gpu_named(list, length);
            list += length + (list[length] == ',');
        }
        if (gpu < 0)
            return;
        visible[visible_count] = gpu;
    }
}

static int start(void)
{
    if (state != FRESH)
        return need_driver();
    find_visible_gpus();
    if (!visible_count)
        return CU_NO_DEVICE;
    state = STARTED;
    return 0;
}

int need_driver(void)
{
    return state == STARTED ? 0 : CU_NOT_INITIALIZED;
}

int need_device(int device)
{
    return need_driver() ?: device >= 0 && device < visible_count ? 0 : CU_INVALID_DEVICE;
}

int gpu_of(int device)
{
    return visible[device];
}

enum {
    PCI_BUS = 33,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    PAGEABLE_ACCESS = 88,
    MOST_SHARED_BYTES = 97,
    LAST_ATTRIBUTE = 147
};

/* By CUdevice_attribute. What is not listed is 0. */
static const int attributes[LAST_ATTRIBUTE + 1] = {
    [1] = 1024,       /* threads per block */
    [2] = 1024,       /* block x */
    [3] = 1024,       /* block y */
    [4] = 64,         /* block z */
    [5] = INT32_MAX,  /* grid x */
    [6] = 65535,      /* grid y */
    [7] = 65535,      /* grid z */
    [8] = 49152,      /* shared memory per block */
    [9] = 65536,      /* constant memory */
    [10] = 32,        /* warp size */
    [11] = MAX_PITCH, /* pitch */
    [12] = 65536,     /* registers per block */
    [13] = 1410000,   /* clock, kHz */
    [14] = 512,       /* texture alignment */
    [16] = 108,       /* multiprocessors */
    [19] = 1,         /* maps host memory */
    [36] = 1215000,   /* memory clock, kHz */
    [37] = 5120,      /* memory bus width */
    [38] = 40 << 20,  /* L2 cache */
    [39] = 2048,      /* threads per multiprocessor */
    [41] = 1,         /* unified addressing */
    [81] = 167936,    /* shared memory per multiprocessor */
    [82] = 65536,     /* registers per multiprocessor */
    [83] = 1,         /* managed memory */
    [89] = 1,         /* concurrent managed access */
    [99] = 1,         /* host registration */
    [102] = 1,        /* virtual memory management */
    [106] = 32,       /* blocks per multiprocessor */
    [115] = 1,        /* memory pools */
};

/* For a block whose kernel has asked for more than the usual, as the programming guide gives it. */
int most_shared_bytes(void)
{
    static const struct {
        int first_architecture, kibibytes;
    } limits[] = {{120, 99}, {90, 227}, {89, 99}, {87, 163}, {86, 99}, {80, 163}, {75, 64}, {70, 96}};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        if (sim_settings.architecture >= limits[i].first_architecture)
            return limits[i].kibibytes << 10;
    return USUAL_SHARED_BYTES;
}

static int get_attribute(int *value, int attribute, int device)
{
    if (attribute < 1 || attribute > LAST_ATTRIBUTE)
        return CU_INVALID_VALUE;
    switch (attribute) {
    case PCI_BUS:
        return STORE(value, sim_gpu_pci_bus(gpu_of(device)));
    case CAPABILITY_MAJOR:
        return STORE(value, sim_settings.architecture / 10);
    case CAPABILITY_MINOR:
        return STORE(value, sim_settings.architecture % 10);
    case MOST_SHARED_BYTES:
        return STORE(value, most_shared_bytes());
    case PAGEABLE_ACCESS:
        return STORE(value, sim_settings.hmm);
    default:
        return STORE(value, attributes[attribute]);
    }
}

static int get_name(char *name, int size)
{
    if (!name || size <= 0)
        return CU_INVALID_VALUE;
    snprintf(name, size, "%s", sim_settings.gpu_name);
    return 0;
}

static int get_uuid(unsigned char *uuid, int device, bool of_slice)
{
    if (!uuid)
        return CU_INVALID_VALUE;
    if (!sim_settings.mig)
        sim_gpu_uuid(gpu_of(device), uuid);
    else
        sim_gpu_uuid(of_slice ? SIM_MAX_GPUS + gpu_of(device) : 0, uuid);
    return 0;
}

static int get_pci_id(char *id, int size, int device)
{
    if (!id || size <= 0)
        return CU_INVALID_VALUE;
    snprintf(id, size, "0000:%02X:00.0", sim_gpu_pci_bus(gpu_of(device)));
    return 0;
}

static int describe_status(int status, const char **answer, bool as_name)
{
    const struct sim_status *row = sim_status_find("cuda", status, false);
    if (!row || !strcmp(row->driver_name, "-"))
        return STORE(answer, NULL) ?: CU_INVALID_VALUE;
    return STORE(answer, as_name ? row->driver_name : row->text);
}

ENTRY(cuInit, (unsigned flags), flags ? CU_INVALID_VALUE : start());
ENTRY(cuDriverGetVersion, (int *version), STORE(version, sim_settings.driver));
ENTRY(cuGetErrorName, (int status, const char **name), describe_status(status, name, true));
ENTRY(cuGetErrorString, (int status, const char **text), describe_status(status, text, false));
ENTRY(cuDeviceGetCount, (int *count), need_driver() ?: STORE(count, visible_count));
ENTRY(cuDeviceGet, (int *device, int ordinal), need_device(ordinal) ?: STORE(device, ordinal));
ENTRY(cuDeviceGetName, (char *name, int size, int device), need_device(device) ?: get_name(name, size));
ENTRY(cuDeviceGetUuid, (unsigned char *uuid, int device),
      need_device(device) ?: get_uuid(uuid, device, false));
ENTRY(cuDeviceGetUuid_v2, (unsigned char *uuid, int device),
      need_device(device) ?: get_uuid(uuid, device, true));
ENTRY(cuDeviceGetPCIBusId, (char *id, int size, int device),
      need_device(device) ?: get_pci_id(id, size, device));
ENTRY(cuDeviceTotalMem_v2, (size_t * bytes, int device),
      need_device(device) ?: STORE(bytes, sim_settings.memory));
ENTRY(cuDeviceGetAttribute, (int *value, int attribute, int device),
      need_device(device) ?: get_attribute(value, attribute, device));
ENTRY(cuDeviceComputeCapability, (int *major, int *minor, int device),
      need_device(device) ?: get_attribute(major, CAPABILITY_MAJOR, device) ?: get_attribute(minor, CAPABILITY_MINOR, device));
ENTRY(cuDeviceCanAccessPeer, (int *can, int device, int peer), need_device(device) ?: need_device(peer) ?: STORE(can, device != peer));
