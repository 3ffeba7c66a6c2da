/* Collectives, sends and receives. Each batch is three pieces of work on its stream: a kernel that reads the
 * inputs, a host function that waits for the other members, and a kernel that writes the outputs. */
#include "nccl/nccl.h"

#include <stdlib.h>
#include <string.h>

struct batch {
    struct operation *operations;
    struct communicator *communicator;
    bool is_captured; /* a graph may run it again, so it is never freed */
    bool is_exchanged;
};

static bool is_transfer(const struct operation *operation)
{
    return operation->intent.kind == SEND || operation->intent.kind == RECEIVE;
}

static struct buffer new_input(struct operation *operation, int rank, size_t size)
{
    free(operation->inputs[rank].bytes);
    return operation->inputs[rank] = (struct buffer){sim_allocate(size), size};
}

static int read_inputs(const struct kernel_run *run)
{
    const struct batch *batch = *(struct batch **)run->parameters[0];
    int rank = batch->communicator->rank;
    for (struct operation *operation = batch->operations; operation; operation = operation->next) {
        struct buffer input = new_input(operation, rank, input_size(operation, rank));
        const void *source = input.size ? run->reach(operation->input, input.size) : "";
        if (!source)
            return CU_ILLEGAL_ADDRESS;
        memcpy(input.bytes, source, input.size);
    }
    return 0;
}

static struct link transfer_link(struct operation *operation)
{
    const struct communicator *communicator = operation->communicator;
    int peer = operation->intent.root, rank = communicator->rank;
    bool sends = operation->intent.kind == SEND;
    bool goes_up = sends ? peer >= rank : peer < rank;
    struct link link = {.peer = peer,
                        .socket = communicator->sockets[peer][goes_up ? TO_HIGHER_RANK : TO_LOWER_RANK],
                        .own = {.count = operation->intent.count, .type = operation->intent.type}};
    if (sends)
        link.out = operation->inputs[rank];
    else
        link.in = new_input(operation, peer, output_size(operation));
    return link;
}

static size_t add_links(struct operation *operation, struct link *links)
{
    const struct communicator *communicator = operation->communicator;
    if (is_transfer(operation)) {
        links[0] = transfer_link(operation);
        return 1;
    }
    size_t count = 0;
    for (int peer = 0; peer < communicator->size; peer++)
        if (peer != communicator->rank)
            links[count++] = (struct link){.peer = peer,
                                           .socket = communicator->sockets[peer][FOR_COLLECTIVES],
                                           .own = operation->intent,
                                           .out = operation->inputs[communicator->rank],
                                           .in = new_input(operation, peer, input_size(operation, peer))};
    return count;
}

static void wait_for_members(void *data)
{
    struct batch *batch = data;
    size_t count = 0;
    for (const struct operation *operation = batch->operations; operation; operation = operation->next)
        count += batch->communicator->size;
    struct link *links = sim_allocate(count * sizeof *links);
    count = 0;
    for (struct operation *operation = batch->operations; operation; operation = operation->next)
        count += add_links(operation, links + count);
    pthread_mutex_lock(&batch->communicator->exchanging);
    batch->is_exchanged = exchange(batch->communicator, links, count);
    pthread_mutex_unlock(&batch->communicator->exchanging);
    free(links);
    if (!batch->is_captured)
        communicator_release(batch->communicator);
}

static void free_batch(struct batch *batch)
{
    for (struct operation *operation; (operation = batch->operations); free(operation)) {
        batch->operations = operation->next;
        for (int rank = 0; rank < MAX_RANKS; rank++)
            free(operation->inputs[rank].bytes);
    }
    free(batch);
}

static int write_outputs(const struct kernel_run *run)
{
    struct batch *batch = *(struct batch **)run->parameters[0];
    for (struct operation *operation = batch->operations; operation; operation = operation->next) {
        if (!batch->is_exchanged || !output_size(operation))
            continue;
        char *output = run->reach(operation->output, output_size(operation));
        if (!output)
            return CU_ILLEGAL_ADDRESS;
        compute_output(operation, output);
    }
    if (!batch->is_captured)
        free_batch(batch);
    return 0;
}

static int submit_batch(struct batch *batch, void *stream)
{
    static struct library_kernel reader = LIBRARY_KERNEL("ncclDevKernel_Read", read_inputs, struct batch *);
    static struct library_kernel writer =
        LIBRARY_KERNEL("ncclDevKernel_Write", write_outputs, struct batch *);
    struct communicator *communicator = batch->communicator;
    int capture_status = 0, status = DRIVER(cuStreamIsCapturing, stream, &capture_status);
    bool is_captured = batch->is_captured = capture_status != 0;
    if (!status && !is_captured && stream != communicator->last_stream)
        status = DRIVER(cuStreamWaitEvent, stream, communicator->last_work, 0U);
    communicator->users++;
    status = status
                 ?: launch_library_kernel(&reader, stream, &batch)
                 ?: DRIVER(cuLaunchHostFunc, stream, wait_for_members, batch)
                 ?: launch_library_kernel(&writer, stream, &batch);
    if (status || is_captured)
        return status;
    communicator->last_stream = stream;
    return DRIVER(cuEventRecord, communicator->last_work, stream);
}

int queue_operations(struct operation *operations)
{
    struct batch *batch = sim_allocate(sizeof *batch);
    *batch = (struct batch){.operations = operations, .communicator = operations->communicator};
    int status = DRIVER(cuCtxPushCurrent, batch->communicator->context);
    if (status)
        return check_cuda(status);
    void *popped;
    status = submit_batch(batch, operations->stream);
    DRIVER(cuCtxPopCurrent, &popped);
    return check_cuda(status);
}

static int check_arguments(const struct operation *operation)
{
    const struct intent *intent = &operation->intent;
    const char *name = sim_current_call()->name + strlen("nccl");
    int size = operation->communicator->size;
    if (intent->root < 0 || intent->root >= size)
        return fail(INVALID_ARGUMENT, "%s : invalid root %d (root should be in the 0..%d range)", name,
                    intent->root, size);
    if (!element_size(intent->type))
        return fail(INVALID_ARGUMENT, "%s : invalid type %d", name, intent->type);
    if ((unsigned)intent->reduction >= REDUCTIONS)
        return fail(INVALID_ARGUMENT, "%s : invalid reduction operation %d", name, intent->reduction);
    return SUCCESS;
}

static int enqueue(const void *input, void *output, struct intent intent, void *handle, void *stream)
{
    struct operation operation = {.stream = stream, .intent = intent, .input = input, .output = output};
    int result = use_communicator(handle, &operation.communicator) ?: check_arguments(&operation);
    if (result)
        return group_note(result);
    /* An empty collective is dropped, so it matches nothing. */
    if (!intent.count && !is_transfer(&operation))
        return SUCCESS;
    return group_add_operation(memcpy(sim_allocate(sizeof operation), &operation, sizeof operation));
}

#define ENQUEUE(kind, input, output, reduction, root) \
    enqueue(input, output, (struct intent){count, kind, type, reduction, root}, handle, stream)
#define UNPACK(...) __VA_ARGS__

/* A collective, and its twin that also takes hints. EXTRA is what comes between the type and the handle. */
#define COLLECTIVE(name, kind, extra, reduction, root)                                                       \
    ENTRY(                                                                                                   \
        name,                                                                                                \
        (const void *input, void *output, size_t count, int type, UNPACK extra void *handle, void *stream),  \
        ENQUEUE(kind, input, output, reduction, root));                                                      \
    ENTRY(name##Config,                                                                                      \
          (const void *input, void *output, size_t count, int type, UNPACK extra void *handle, void *stream, \
           IGNORED const void *hints),                                                                       \
          ENQUEUE(kind, input, output, reduction, root))

COLLECTIVE(ncclAllReduce, ALL_REDUCE, (int reduction, ), reduction, 0);
COLLECTIVE(ncclReduceScatter, REDUCE_SCATTER, (int reduction, ), reduction, 0);
COLLECTIVE(ncclReduce, REDUCE, (int reduction, int root, ), reduction, root);
COLLECTIVE(ncclBroadcast, BROADCAST, (int root, ), SUM, root);
COLLECTIVE(ncclGather, GATHER, (int root, ), SUM, root);
COLLECTIVE(ncclScatter, SCATTER, (int root, ), SUM, root);
COLLECTIVE(ncclAllGather, ALL_GATHER, (), SUM, 0);
COLLECTIVE(ncclAlltoAll, ALL_TO_ALL, (), SUM, 0);
ENTRY(ncclBcast, (void *buffer, size_t count, int type, int root, void *handle, void *stream),
      ENQUEUE(BROADCAST, buffer, buffer, SUM, root));
ENTRY(ncclSend, (const void *input, size_t count, int type, int peer, void *handle, void *stream),
      ENQUEUE(SEND, input, NULL, SUM, peer));
ENTRY(ncclRecv, (void *output, size_t count, int type, int peer, void *handle, void *stream),
      ENQUEUE(RECEIVE, NULL, output, SUM, peer));
