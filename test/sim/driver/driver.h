/* The driver's internals. One lock, held for the whole of every exported call, guards all of it. */
#ifndef SIM_DRIVER_DRIVER_H
#define SIM_DRIVER_DRIVER_H

#include "common/cuda_abi.h"

#include <pthread.h>

/* device.c */

void driver_lock(void);
void driver_unlock(void);
/* Gives up the lock until driver_wake is called. */
void driver_sleep(void);
void driver_wake(void);

int need_driver(void);
int need_device(int device);
/* Maps an ordinal, which CUDA_VISIBLE_DEVICES decides, to the GPU's index in the machine. */
int gpu_of(int device);
int most_shared_bytes(void);

/* context.c */

struct context {
    int device, references, fault;
    unsigned flags, peers;
    bool active;
};

struct context *current_context(void);
int need_context(void);
/* As need_context, but a poisoned context gives its fault. */
int need_healthy_context(void);

/* address_space.c */

/* A GPU maps memory in pages of this size, and faults only where none is mapped. Small allocations share. */
#define GPU_PAGE (2 * MIB)

enum region_kind { REGION_DEVICE, REGION_MANAGED, REGION_PINNED, REGION_REGISTERED, REGION_RESERVED };

/* A mapped part of a reservation. */
struct chunk {
    struct chunk *next;
    char *start;
    size_t size;
    struct physical_memory *memory;
    unsigned devices;
};

struct region {
    char *start;
    size_t size;
    enum region_kind kind;
    struct context *context;
    int device;
    uint64_t id;
    struct pool *pool;
    struct chunk *chunks;
    bool is_imported; /* its exporter pays for it */
};

/* A region with no START is placed where the host cannot read. Returns NULL if there is no room. */
struct region *region_add(struct region region, size_t alignment);
void region_remove(struct region *region);
struct region *region_at(const void *address);
struct region *region_overlapping(const char *start, size_t size);
struct region *region_of_context(const struct context *context);
struct chunk *chunk_at(const struct region *region, const char *address);
bool is_device_address(const void *address);
char *backing_of(const char *address);
void backing_clear(const char *address, size_t size);
/* Both say where the host finds that range, or give NULL. The driver holds a copy to one allocation, while
 * nothing stops a kernel but a page that is not mapped for its context. */
void *reach_for_copy(const void *address, size_t bytes);
void *reach_for_kernel(const struct context *context, const void *address, size_t bytes);

/* memory.c */

int allocate_on_device(struct context *context, int device, char **address, size_t size);
void release_region(struct region *region);

/* queue.c */

struct work {
    struct work *next;
    /* Returns 0 or a fault. Work that only waits has none. */
    int (*run)(struct context *context, void *payload);
    struct stream *awaited;
    uint64_t awaited_ticket;
    uint64_t order;       /* of submission, over all streams */
    uint64_t due;         /* under --lag, the client's call at which it runs unasked */
    const uint32_t *flag; /* the work does not end while this is 0; may be null */
    bool hangs, runs_on_host;
    size_t size;
    _Alignas(16) char payload[];
};

struct stream {
    struct stream *next;
    struct context *context;
    enum { STREAM_CREATED, STREAM_LEGACY, STREAM_PER_THREAD } kind;
    uint64_t id, thread;
    unsigned flags;
    int priority;
    bool destroyed, busy;
    struct work *first, *last;
    /* A ticket is a value of `submitted`; its work is done once `finished` reaches it. */
    uint64_t submitted, finished;
    struct capture *capture;
};

enum { STREAM_NON_BLOCKING = 1 };
enum patience { POLL, BLOCK };

extern struct stream *streams;

struct work *work_new(int (*run)(struct context *, void *), const void *payload, size_t size);
struct work *work_that_waits(struct stream *awaited, uint64_t ticket);
/* Takes WORK, even if it fails. */
int submit(struct stream *stream, struct work *work);
int run_until(struct stream *stream, uint64_t ticket, enum patience patience);
int run_stream(struct stream *stream, enum patience patience);
int run_context(struct context *context);
void run_due_work(void);

/* stream.c */

/* Sets *STREAM from a handle, which may name a default stream. */
int find_stream(void *handle, struct stream **stream);
/* Also requires that the stream can take work. */
int use_stream(void *handle, struct stream **stream);
uint64_t this_thread(void);

/* capture.c. The refuse_* functions ruin the captures that the call offends. */

int capture_add(struct capture *capture, struct work *work);
int capture_join(struct stream *stream, uint64_t capture_id);
uint64_t capture_id(const struct capture *capture);
int refuse_unsafe_call(void);
int refuse_if_capturing(struct stream *stream);
int refuse_if_context_captures(const struct context *context);
int refuse_legacy_use(const struct stream *stream);
int refuse_captured_event(uint64_t capture_id);

/* error_log.c */

bool has_error_log(void);
void log_error(const char *function, int status);

/* assertion.c */

void print_assertion(const char *kernel);

/* imitated_kernels.c */

const struct kernel *imitated_kernel(const char *name);

#endif
