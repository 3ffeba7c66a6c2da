/* What all stand-ins in a process share: settings, the call in progress, handles and the memory ledger. */
#ifndef SIM_CORE_SIM_H
#define SIM_CORE_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)

enum { SIM_MAX_GPUS = 16, SIM_PAGE = 4096, SIM_MAX_PROCESSES = 256 };

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* settings.c: the flags of sim-run. CUDA versions are numbers such as 12040. */

struct sim_settings {
    int cuda, driver, architecture, gpus;
    const char *driver_release, *gpu_name, *trace, *ledger;
    size_t memory, other_process, hidden_process;
    int64_t batch_limit, lag, run;
    bool hmm;
    bool mig;
    bool network;
    const char *nccl_says; /* or null */
};

extern struct sim_settings sim_settings;

void sim_gpu_uuid(int gpu, unsigned char uuid[16]);
void sim_gpu_uuid_text(int gpu, char text[41]);
int sim_gpu_pci_bus(int gpu);
/* Returns -1 if no GPU has that address. */
int sim_gpu_by_pci_id(const char *id);

/* injection.c. Both count the call, and return a status, a kind of corruption, 1 (--hang) or 0. */

enum sim_action { SIM_FAIL, SIM_FAULT, SIM_HANG, SIM_CORRUPT };

int sim_function_injection(enum sim_action action, const char *function);
int sim_kernel_injection(enum sim_action action, const char *kernel);

/* call.c: the exported functions that this thread is inside, and SIM_TRACE. */

struct sim_call {
    struct sim_call *outer;
    const char *name;
    int injected, corrupts;
    bool per_thread_stream, traced;
    char shape[320];
};

void sim_call_begin(struct sim_call *call, const char *name, bool per_thread_stream);
int sim_call_end(struct sim_call *call, int status);
const struct sim_call *sim_current_call(void);
/* The clock of --lag: how many calls the client has begun, on any thread. */
uint64_t sim_client_calls(void);

/* These note the current call's shape and return its injected status, which the caller must return. */
int sim_trace_copy(size_t bytes);
int sim_trace_gemm(int64_t m, int64_t n, int64_t k, int64_t batch);
int sim_trace_convolution(int rank, const int64_t *x, const int64_t *w, const int64_t *y);

/* objects.c: handles that can be told from destroyed or wild ones. KIND is compared by its text. */

/* These two give zeros, and abort if the host has no memory: a test must not take that for a GPU's answer. */
void *sim_allocate(size_t size);
void *sim_object_new(const char *kind, size_t size);
bool sim_object_is(const void *object, const char *kind);
bool sim_object_delete(void *object, const char *kind);

/* ledger.c: who holds how much of each GPU, over all processes of one sim-run. */

struct sim_holder {
    int pid;
    size_t bytes;
};

bool sim_ledger_charge(int gpu, size_t bytes);
void sim_ledger_refund(int gpu, size_t bytes);
size_t sim_ledger_free(int gpu);
size_t sim_ledger_holders(int gpu, struct sim_holder holders[SIM_MAX_PROCESSES]);

/* statuses.c: tables/statuses.txt */

struct sim_status {
    const char *family;
    int number, old_number;
    const char *name, *driver_name, *text;
};

extern const struct sim_status sim_statuses[];

/* Returns NULL for an unknown number. */
const struct sim_status *sim_status_find(const char *family, int number, bool old);
int sim_status_old_number(const char *family, int number);

#endif
