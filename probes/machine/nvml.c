#include "probes/machine/nvml.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "record/clock.h"
#include "record/log/facts.h"

#define LIBRARY_MISSING (-1)
#define HOLDERS_MAX 256
#define MEMORY_UNKNOWN UINT64_MAX

enum { GPU_IS_LOST = 15, RESET_REQUIRED = 16, ERRORS_UNCORRECTED = 1, COUNTER_VOLATILE = 0 };

struct nvml_memory {
    uint64_t total, free, used;
};

/* _v2's entry. The first version's lacks the last two fields. */
struct nvml_process {
    unsigned pid;
    uint64_t bytes;
    unsigned gpu_instance, compute_instance;
};

struct probe {
    void *library;
    char uuid[64];
    struct text facts;
    char buffer[16384];
};

#define NVML(probe, name, ...) ((int (*)(__VA_ARGS__))dlsym((probe)->library, name))

/* Any call about the GPU may be the one to say that it is gone. */
static bool answered(struct probe *probe, int status)
{
    if (status == GPU_IS_LOST || status == RESET_REQUIRED)
        fact_add(&probe->facts, FACT_NVML_LOST, status);
    return status == 0;
}

static void *find_device(struct probe *probe)
{
    int (*get_count)(unsigned *) = NVML(probe, "nvmlDeviceGetCount_v2", unsigned *);
    int (*by_uuid)(const char *, void **) = NVML(probe, "nvmlDeviceGetHandleByUUID", const char *, void **);
    int (*by_index)(unsigned, void **) = NVML(probe, "nvmlDeviceGetHandleByIndex_v2", unsigned, void **);
    unsigned count = 0;
    void *device = NULL;
    if (get_count && get_count(&count) == 0)
        fact_add(&probe->facts, FACT_NVML_DEVICES, count);
    /* NVML's indices ignore CUDA_VISIBLE_DEVICES, so they are of no use where there is a choice. */
    bool found;
    if (probe->uuid[0])
        found = by_uuid && answered(probe, by_uuid(probe->uuid, &device));
    else
        found = count == 1 && by_index && answered(probe, by_index(0, &device));
    return found ? device : NULL;
}

static void add_holders(struct probe *probe, void *device)
{
    int (*list)(void *, unsigned *, void *) =
        NVML(probe, "nvmlDeviceGetComputeRunningProcesses_v2", void *, unsigned *, void *);
    size_t entry_size = sizeof(struct nvml_process);
    if (!list) {
        list = NVML(probe, "nvmlDeviceGetComputeRunningProcesses", void *, unsigned *, void *);
        entry_size = offsetof(struct nvml_process, gpu_instance);
    }
    /* Twice the room, since some drivers wrote larger entries than they declared. */
    struct nvml_process entries[2 * HOLDERS_MAX] = {0};
    unsigned count = HOLDERS_MAX;
    if (!list || !answered(probe, list(device, &count, entries)) || count > HOLDERS_MAX)
        return;
    fact_add(&probe->facts, FACT_HOLDERS, count);
    for (unsigned i = 0; i < count; i++) {
        const struct nvml_process *entry = (const void *)((const char *)entries + i * entry_size);
        fact_add_at(&probe->facts, FACT_HOLDER_PID, (int)i, entry->pid);
        if (entry->bytes != MEMORY_UNKNOWN)
            fact_add_at(&probe->facts, FACT_HOLDER_BYTES, (int)i, (int64_t)entry->bytes);
    }
}

static void add_health(struct probe *probe, void *device)
{
    int (*get_capability)(void *, int *, int *) =
        NVML(probe, "nvmlDeviceGetCudaComputeCapability", void *, int *, int *);
    int (*count_errors)(void *, int, int, unsigned long long *) =
        NVML(probe, "nvmlDeviceGetTotalEccErrors", void *, int, int, unsigned long long *);
    int major, minor;
    unsigned long long errors;
    if (get_capability && answered(probe, get_capability(device, &major, &minor)))
        fact_add(&probe->facts, FACT_NVML_CAPABILITY, (int64_t)major * 10 + minor);
    if (count_errors && answered(probe, count_errors(device, ERRORS_UNCORRECTED, COUNTER_VOLATILE, &errors)))
        fact_add(&probe->facts, FACT_NVML_ECC, (int64_t)errors);
}

static void add_device(struct probe *probe, void *device)
{
    int (*get_memory)(void *, struct nvml_memory *) =
        NVML(probe, "nvmlDeviceGetMemoryInfo", void *, struct nvml_memory *);
    struct nvml_memory memory;
    if (get_memory && answered(probe, get_memory(device, &memory))) {
        fact_add(&probe->facts, FACT_NVML_FREE, (int64_t)memory.free);
        fact_add(&probe->facts, FACT_NVML_TOTAL, (int64_t)memory.total);
    }
    add_holders(probe, device);
    add_health(probe, device);
}

static void *ask(void *context)
{
    struct probe *probe = context;
    probe->library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*start)(void) = probe->library ? NVML(probe, "nvmlInit_v2", void) : NULL;
    int status = start ? start() : LIBRARY_MISSING;
    fact_add(&probe->facts, FACT_NVML_STATUS, status);
    if (!answered(probe, status))
        return NULL;

    char release[96] = "";
    int (*get_release)(char *, unsigned) = NVML(probe, "nvmlSystemGetDriverVersion", char *, unsigned);
    if (get_release && get_release(release, sizeof release - 1) == 0)
        fact_add_text(&probe->facts, FACT_NVML_DRIVER, release);
    void *device = find_device(probe);
    if (device)
        add_device(probe, device);
    int (*stop)(void) = NVML(probe, "nvmlShutdown", void);
    if (stop)
        stop();
    return NULL;
}

/* NVML can hang on a broken GPU, so it is asked in a thread. If that is stuck, the facts so far are taken and
 * the thread keeps its memory. */
void nvml_probe(struct text *facts, const char *uuid, int64_t deadline)
{
    struct probe *probe = calloc(1, sizeof *probe);
    if (!probe)
        return;
    probe->facts = TEXT_OVER(probe->buffer);
    text_copy(probe->uuid, sizeof probe->uuid, uuid ? uuid : "");
    pthread_t thread;
    struct timespec give_up = as_wall_time(deadline);
    bool started = pthread_create(&thread, NULL, ask, probe) == 0;
    bool stuck = started && pthread_timedjoin_np(thread, NULL, &give_up) != 0;
    const char *last = memrchr(probe->buffer, '\n', sizeof probe->buffer);
    if (last)
        text_add_bytes(facts, probe->buffer, (size_t)(last + 1 - probe->buffer));
    if (stuck)
        pthread_detach(thread);
    else
        free(probe);
}
