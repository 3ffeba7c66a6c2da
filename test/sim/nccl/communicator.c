/* Communicators: their making, their queries and their end. A handle is freed, so that its address can come
 * back, but what it points to never is. */
#include "nccl/nccl.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_COLOUR = -1, CONFIG_MAGIC = (int)0xcafebeef };

struct unique_id {
    uint64_t words[16];
};

/* The start of ncclConfig_t. */
struct config {
    size_t size;
    int magic, version, blocking;
};

struct handle {
    struct communicator *communicator;
};

struct membership {
    int colour, key;
};

struct making {
    struct setup setup;
    struct communicator *made;
    struct handle **answer;
    struct membership membership;
};

static const size_t buffer_bytes = 32 * MIB;
static const char kind[] = "NCCL communicator";

int find_communicator(const void *handle, struct communicator **communicator)
{
    const char *name = sim_current_call()->name + strlen("nccl");
    if (!handle)
        return fail(INVALID_ARGUMENT, "%s : comm argument is NULL", name);
    if (!sim_object_is(handle, kind))
        return fail(INVALID_ARGUMENT, "Error: corrupted comm object detected");
    *communicator = ((const struct handle *)handle)->communicator;
    return SUCCESS;
}

int use_communicator(const void *handle, struct communicator **communicator)
{
    int result = find_communicator(handle, communicator) ?: (*communicator)->state;
    if (result == IN_PROGRESS)
        return fail(INVALID_ARGUMENT,
                    "Attempt to use communicator before the previous operation returned ncclSuccess");
    return result;
}

void communicator_release(struct communicator *communicator)
{
    if (--communicator->users == 0)
        mesh_close(communicator);
}

static uint64_t mix(uint64_t name, uint64_t word)
{
    name = (name ^ word) * 0x100000001b3 + 1;
    return name ^ name >> 29;
}

static struct communicator *communicator_new(uint64_t name, void *context, int device, bool blocks)
{
    struct communicator *made = sim_allocate(sizeof *made);
    *made = (struct communicator){.name = name,
                                  .context = context,
                                  .device = device,
                                  .blocks = blocks,
                                  .abort_event = eventfd(0, EFD_CLOEXEC),
                                  .users = 1,
                                  .exchanging = PTHREAD_MUTEX_INITIALIZER};
    memset(made->sockets, -1, sizeof made->sockets);
    return made;
}

static void give_handle(struct handle **answer, struct communicator *communicator)
{
    struct handle *handle = sim_object_new(kind, sizeof *handle);
    handle->communicator = communicator;
    __atomic_store_n(answer, handle, __ATOMIC_RELEASE);
}

/* This runs on a thread of its own. */
static int start(struct communicator *made)
{
    return check_cuda(DRIVER(cuCtxSetCurrent, made->context))
               ?: mesh_connect(made)
               ?: check_cuda(reserve_for_handle(&made->memory, buffer_bytes)
                                 ?: DRIVER(cuEventCreate, &made->last_work, 0U));
}

static int run_init(struct setup *setup)
{
    return start(setup->communicator);
}

static int check_config(const struct config *config)
{
    if (config && config->magic != CONFIG_MAGIC)
        return fail(INVALID_ARGUMENT, "ncclConfig_t argument not initialized via NCCL_CONFIG_INITIALIZER");
    return SUCCESS;
}

static int init_rank(struct handle **answer, int size, const struct unique_id *id, int rank,
                     const struct config *config)
{
    void *context = NULL;
    int device = 0;
    int result = check_cuda(start_context() ?: DRIVER(cuCtxGetCurrent, &context) ?: DRIVER(cuCtxGetDevice, &device))
                     ?: check_config(config);
    if (!result && (!answer || !id || size < 1 || size > MAX_RANKS || rank < 0 || rank >= size))
        result = fail(INVALID_ARGUMENT, "Invalid rank requested : %d/%d", rank, size);
    if (result)
        return group_note(result);
    /* All of the id counts, so that a preload which passes on only a part of it is found out. */
    uint64_t name = 0;
    for (size_t i = 0; i < COUNT(id->words); i++)
        name = mix(name, id->words[i]);
    struct communicator *made = communicator_new(name, context, device, !config || config->blocking);
    made->rank = rank;
    made->size = size;
    give_handle(answer, made);
    struct setup *setup = sim_allocate(sizeof *setup);
    *setup = (struct setup){.run = run_init, .communicator = made, .blocks = made->blocks};
    return group_add_setup(setup);
}

static int make_id(struct unique_id *id)
{
    if (!id)
        return fail(INVALID_ARGUMENT, "GetUniqueId : out argument is NULL");
    return syscall(SYS_getrandom, id, sizeof *id, 0) == sizeof *id ? SUCCESS : SYSTEM_ERROR;
}

static int init_all(struct handle **answers, int count, const int *devices)
{
    struct unique_id id;
    void *previous = NULL;
    int result = check_cuda(start_driver() ?: DRIVER(cuCtxGetCurrent, &previous)) ?: make_id(&id);
    if (!result && (!answers || count < 0))
        result = fail(INVALID_ARGUMENT, "Invalid device count requested : %d", count);
    if (result)
        return result;
    group_start();
    for (int i = 0; i < count && !result; i++)
        result = group_note(check_cuda(use_device(devices ? devices[i] : i)))
                     ?: init_rank(&answers[i], count, &id, i, NULL);
    DRIVER(cuCtxSetCurrent, previous);
    return group_end();
}

/* One that is made from another has no handle until it is ready. */
static int run_child(struct setup *setup)
{
    struct making *making = (struct making *)setup;
    int result = start(making->made);
    if (!result)
        give_handle(making->answer, making->made);
    return result;
}

static bool share_memberships(struct communicator *parent, struct membership *memberships)
{
    struct link links[MAX_RANKS];
    size_t count = 0;
    for (int peer = 0; peer < parent->size; peer++)
        if (peer != parent->rank)
            links[count++] = (struct link){.peer = peer,
                                           .socket = parent->sockets[peer][FOR_SPLITS],
                                           .own = {.kind = SPLIT},
                                           .out = {(char *)&memberships[parent->rank], sizeof *memberships},
                                           .in = {(char *)&memberships[peer], sizeof *memberships}};
    return exchange(parent, links, count);
}

static int run_split(struct setup *setup)
{
    struct making *making = (struct making *)setup;
    struct communicator *parent = setup->communicator;
    struct membership own = making->membership, all[MAX_RANKS];
    all[parent->rank] = own;
    if (!share_memberships(parent, all))
        return fail(INTERNAL_ERROR, "the communicator was aborted during a split");
    if (own.colour == NO_COLOUR)
        return SUCCESS;
    for (int rank = 0; rank < parent->size; rank++) {
        if (all[rank].colour != own.colour)
            continue;
        making->made->size++;
        making->made->rank += all[rank].key < own.key || (all[rank].key == own.key && rank < parent->rank);
    }
    return run_child(setup);
}

static struct making *making_new(struct communicator *parent, uint64_t name, struct handle **answer,
                                 const struct config *config)
{
    struct making *making = sim_allocate(sizeof *making);
    bool blocks = config ? config->blocking : parent->blocks;
    *making = (struct making){.setup = {.run = run_child, .communicator = parent, .blocks = parent->blocks},
                              .made = communicator_new(name, parent->context, parent->device, blocks),
                              .answer = answer};
    *answer = NULL;
    return making;
}

static int split(void *handle, struct membership membership, struct handle **answer,
                 const struct config *config)
{
    struct communicator *parent;
    int result = use_communicator(handle, &parent) ?: check_config(config);
    if (result || !answer)
        return group_note(result ?: fail(INVALID_ARGUMENT, "CommSplit : newcomm argument is NULL"));
    uint64_t name = mix(mix(parent->name, ++parent->splits), membership.colour);
    struct making *making = making_new(parent, name, answer, config);
    making->setup.run = run_split;
    making->membership = membership;
    return group_add_setup(&making->setup);
}

static int shrink(void *handle, const int *excluded, int count, struct handle **answer,
                  const struct config *config)
{
    struct communicator *parent;
    int result = find_communicator(handle, &parent) ?: check_config(config);
    if (result || !answer || !excluded || count < 1 || count >= parent->size)
        return group_note(result ?: fail(INVALID_ARGUMENT, "CommShrink : invalid list of ranks"));
    struct making *making = making_new(parent, mix(~parent->name, ++parent->shrinks), answer, config);
    making->made->size = parent->size - count;
    making->made->rank = parent->rank;
    for (int i = 0; i < count; i++)
        making->made->rank -= excluded[i] < parent->rank;
    return group_add_setup(&making->setup);
}

static int finalize(struct communicator *communicator)
{
    return communicator->last_work ? check_cuda(DRIVER(cuEventSynchronize, communicator->last_work))
                                   : SUCCESS;
}

static int revoke_work(struct communicator *communicator)
{
    communicator->aborted = true;
    eventfd_write(communicator->abort_event, 1);
    return SUCCESS;
}

static int destroy(void *handle, bool aborts)
{
    struct communicator *communicator;
    if (!handle)
        return SUCCESS;
    int result = find_communicator(handle, &communicator);
    if (result)
        return result;
    if (aborts)
        revoke_work(communicator);
    else
        result = finalize(communicator);
    sim_object_delete(handle, kind);
    communicator_release(communicator);
    return result;
}

/* --fail gives the communicator that error, and the query itself succeeds. */
static int get_async_error(struct communicator *communicator, int *answer, int injected)
{
    if (injected)
        communicator->state = fail_as_injected(injected);
    return STORE_OR(INVALID_ARGUMENT, answer, communicator->state);
}

/* Evaluates its last argument with `found` set. */
#define WITH(look_up, handle, ...)              \
    ({                                          \
        struct communicator *found;             \
        look_up(handle, &found) ?: __VA_ARGS__; \
    })

ENTRY(ncclGetUniqueId, (struct unique_id * id), make_id(id));
ENTRY(ncclCommInitRank, (void *answer, int size, struct unique_id id, int rank),
      init_rank(answer, size, &id, rank, NULL));
ENTRY(ncclCommInitRankConfig, (void *answer, int size, struct unique_id id, int rank, void *config),
      init_rank(answer, size, &id, rank, config));
ENTRY(ncclCommInitRankScalable,
      (void *answer, int size, int rank, IGNORED int id_count, void *ids, void *config),
      init_rank(answer, size, ids, rank, config));
ENTRY(ncclCommInitAll, (void *answers, int count, const int *devices), init_all(answers, count, devices));
ENTRY(ncclCommSplit, (void *handle, int colour, int key, void *answer, void *config),
      split(handle, (struct membership){colour, key}, answer, config));
ENTRY(ncclCommShrink, (void *handle, const int *excluded, int count, void *answer, void *config),
      shrink(handle, excluded, count, answer, config));
ENTRY(ncclCommFinalize, (void *handle), WITH(use_communicator, handle, finalize(found)));
ENTRY(ncclCommRevoke, (void *handle), WITH(find_communicator, handle, revoke_work(found)));
ENTRY(ncclCommDestroy, (void *handle), destroy(handle, false));
ENTRY(ncclCommAbort, (void *handle), destroy(handle, true));
TRACED_ENTRY(ncclCommGetAsyncError, (void *handle, int *answer),
             WITH(find_communicator, handle, get_async_error(found, answer, call.injected)));
ENTRY(ncclCommCount, (void *handle, int *size),
      WITH(use_communicator, handle, STORE_OR(INVALID_ARGUMENT, size, found->size)));
ENTRY(ncclCommUserRank, (void *handle, int *rank),
      WITH(use_communicator, handle, STORE_OR(INVALID_ARGUMENT, rank, found->rank)));
ENTRY(ncclCommCuDevice, (void *handle, int *device),
      WITH(use_communicator, handle, STORE_OR(INVALID_ARGUMENT, device, found->device)));
ENTRY(ncclMemAlloc, (void **address, size_t size),
      check_cuda(start_context() ?: DRIVER(cuMemAlloc, address, size)));
ENTRY(ncclMemFree, (void *address), check_cuda(start_context() ?: DRIVER(cuMemFree, address)));
