/* NCCL's internals. The members of a communicator are joined by Unix sockets, and really wait for each other.
 * As with the real one, a member that is missing, dead or of another mind makes the others wait for ever. */
#ifndef SIM_NCCL_NCCL_H
#define SIM_NCCL_NCCL_H

#include "common/driver_link.h"

#include <pthread.h>

enum result {
    SUCCESS,
    UNHANDLED_CUDA_ERROR,
    SYSTEM_ERROR,
    INTERNAL_ERROR,
    INVALID_ARGUMENT,
    INVALID_USAGE,
    REMOTE_ERROR,
    IN_PROGRESS
};

enum { MAX_RANKS = 64 };

/* Two members have a socket for each, so that the kinds of traffic do not wait for each other. */
enum channel { FOR_COLLECTIVES, FOR_SPLITS, TO_HIGHER_RANK, TO_LOWER_RANK, CHANNELS };

struct communicator {
    uint64_t name; /* the same in all members */
    int rank, size, device;
    void *context, *memory;
    bool blocks;
    _Atomic int state; /* what ncclCommGetAsyncError gives */
    _Atomic bool aborted;
    int abort_event;   /* a descriptor that becomes readable when it is aborted */
    _Atomic int users; /* its handle, its threads and its queued work. The last one closes the sockets */
    int splits, shrinks;
    /* With itself, a member sends on TO_HIGHER_RANK and receives on TO_LOWER_RANK. */
    int sockets[MAX_RANKS][CHANNELS];
    pthread_mutex_t exchanging;
    /* Its work runs in order even when it is given to different streams. */
    void *last_stream, *last_work;
};

/* errors.c */

/* Gives RESULT, and keeps the text for ncclGetLastError. */
#define fail(result, ...) (keep_last_error(__VA_ARGS__), (result))
__attribute__((format(printf, 1, 2))) void keep_last_error(const char *format, ...);
int fail_as_injected(int result);
/* Turns the driver's status into a result. */
int check_cuda(int status);

/* communicator.c */

int find_communicator(const void *handle, struct communicator **communicator);
/* Also requires that it can take work. */
int use_communicator(const void *handle, struct communicator **communicator);
void communicator_release(struct communicator *communicator);

/* mesh.c */

/* Returns once every member has called it. */
int mesh_connect(struct communicator *communicator);
void mesh_close(struct communicator *communicator);
/* Sleeps, and returns whether the communicator was aborted. -1 waits for that. */
bool wait_for_abort(const struct communicator *communicator, int milliseconds);

/* exchange.c */

struct buffer {
    char *bytes;
    size_t size;
};

/* What both ends of a socket must be doing. */
struct intent {
    uint64_t count;
    int32_t kind, type, reduction, root;
};

/* Each end sends its intent and `out`, and receives the other's. */
struct link {
    int peer, socket;
    struct intent own, other;
    struct buffer out, in;
    size_t sent, received;
};

/* Runs the links side by side, those of one socket in order. False if it was aborted first. */
bool exchange(struct communicator *communicator, struct link *links, size_t count);

/* operations.c */

enum kind {
    ALL_REDUCE,
    BROADCAST,
    REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    ALL_TO_ALL,
    GATHER,
    SCATTER,
    SEND,
    RECEIVE,
    SPLIT
};

enum reduction { SUM, PRODUCT, MAXIMUM, MINIMUM, AVERAGE, REDUCTIONS };

struct operation {
    struct operation *next;
    struct communicator *communicator;
    void *stream;
    struct intent intent; /* `root` is the peer of a send or a receive */
    const void *input;
    void *output;
    /* On the host while it runs: the input of each member that has one. */
    struct buffer inputs[MAX_RANKS];
};

/* Queues a list of operations that have one communicator and one stream, and takes it. */
int queue_operations(struct operation *operations);

/* data.c */

/* 0 for an unknown type. */
size_t element_size(int type);
size_t input_size(const struct operation *operation, int rank);
size_t output_size(const struct operation *operation);
/* From `inputs`. */
void compute_output(const struct operation *operation, char *output);

/* group.c */

/* The making of a communicator, which waits for the other members. */
struct setup {
    struct setup *next;
    int (*run)(struct setup *setup);
    struct communicator *communicator; /* whose state shows the progress; the setup holds it */
    bool blocks;
    pthread_t thread;
    int result;
};

/* Each takes its argument, and runs it when the thread's group ends. Without a group that is now. */
int group_add_setup(struct setup *setup);
int group_add_operation(struct operation *operation);
int group_start(void);
int group_end(void);
/* Returns RESULT. A failure also fails the open group. */
int group_note(int result);

#endif
