/* Reads the variables that sim-run sets, and gives each GPU its identity. */
#include "core/sim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct sim_settings sim_settings;

static int64_t number(const char *variable, int64_t fallback)
{
    const char *value = getenv(variable);
    return value ? strtoll(value, NULL, 10) : fallback;
}

static const char *text(const char *variable, const char *fallback)
{
    const char *value = getenv(variable);
    return value && *value ? strdup(value) : fallback;
}

__attribute__((constructor)) static void read_settings(void)
{
    sim_settings = (struct sim_settings){
        .cuda = (int)number("SIM_CUDA", 13000),
        .driver = (int)number("SIM_DRIVER", 13000),
        .architecture = (int)number("SIM_GPU", 80),
        .gpus = (int)number("SIM_GPUS", 1),
        .driver_release = text("SIM_DRIVER_RELEASE", "580.65.06"),
        .gpu_name = text("SIM_GPU_NAME", "NVIDIA A100"),
        .trace = text("SIM_TRACE", NULL),
        .ledger = text("SIM_LEDGER", NULL),
        .memory = number("SIM_MEMORY", (int64_t)16 << 30),
        .other_process = number("SIM_OTHER_PROCESS", 0),
        .hidden_process = number("SIM_HIDDEN_PROCESS", 0),
        .lag = number("SIM_LAG", 0),
        .hmm = number("SIM_HMM", 0),
        .network = number("SIM_NETWORK", 0),
        .nccl_says = text("SIM_NCCL_SAYS", NULL),
        .mig = number("SIM_MIG", 0),
        .batch_limit = number("SIM_BATCH_LIMIT", 0),
        .run = number("SIM_RUN", getpid()),
    };
}

void sim_gpu_uuid(int gpu, unsigned char uuid[16])
{
    for (int i = 0; i < 16; i++)
        uuid[i] = (unsigned char)(0x51 + gpu + 37 * i);
}

void sim_gpu_uuid_text(int gpu, char text[41])
{
    unsigned char uuid[16];
    sim_gpu_uuid(gpu, uuid);
    text = stpcpy(text, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += snprintf(text, 4, "%s%02x", starts_group ? "-" : "", uuid[i]);
    }
}

int sim_gpu_pci_bus(int gpu)
{
    return 0x3b + gpu;
}

int sim_gpu_by_pci_id(const char *id)
{
    const char *first = strchr(id, ':');
    bool has_domain = first && first != strrchr(id, ':');
    long bus = strtol(has_domain ? first + 1 : id, NULL, 16);
    for (int gpu = 0; gpu < sim_settings.gpus; gpu++)
        if (sim_gpu_pci_bus(gpu) == bus)
            return gpu;
    return -1;
}
