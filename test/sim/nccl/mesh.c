/* Joins each member to every other. The sockets' names are abstract, so a kill leaves nothing behind. */
#include "nccl/nccl.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { RETRY_MILLISECONDS = 10, GREETING = -1 };

/* What a member says first on each socket that it connects. */
struct hello {
    int rank, channel;
};

/* What all members tell each other once they are joined. */
struct member {
    int64_t machine; /* each sim-run is one */
    unsigned char gpu[16];
    int size;
};

bool wait_for_abort(const struct communicator *communicator, int milliseconds)
{
    struct pollfd event = {.fd = communicator->abort_event, .events = POLLIN};
    while (poll(&event, 1, milliseconds) < 0 && errno == EINTR)
        continue;
    return communicator->aborted;
}

static int system_error(const char *function)
{
    return fail(SYSTEM_ERROR, "Call to %s failed : %s", function, strerror(errno));
}

static int give_up(void)
{
    return fail(INTERNAL_ERROR, "the communicator was aborted during its set-up");
}

static struct sockaddr_un address_of(const struct communicator *communicator, int rank)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "sim-nccl-%" PRIx64 "-%d", communicator->name,
             rank);
    return address;
}

static int call_member(struct communicator *communicator, int peer, enum channel channel)
{
    struct sockaddr_un address = address_of(communicator, peer);
    int own = communicator->sockets[peer][channel] = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (own < 0)
        return system_error("socket");
    while (connect(own, (struct sockaddr *)&address, sizeof address) != 0)
        if (wait_for_abort(communicator, RETRY_MILLISECONDS))
            return give_up();
    /* If the peer has died since, the exchange that follows finds out. */
    send(own, &(struct hello){communicator->rank, channel}, sizeof(struct hello), MSG_NOSIGNAL);
    return SUCCESS;
}

static int answer_member(struct communicator *communicator, int listener)
{
    struct pollfd events[] = {{listener, POLLIN, 0}, {communicator->abort_event, POLLIN, 0}};
    while (poll(events, COUNT(events), -1) < 0)
        continue;
    if (communicator->aborted)
        return give_up();
    int accepted = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (accepted < 0)
        return system_error("accept");
    struct hello hello;
    bool is_member = TEMP_FAILURE_RETRY(recv(accepted, &hello, sizeof hello, MSG_WAITALL)) == sizeof hello &&
                     hello.rank > communicator->rank && hello.rank < communicator->size &&
                     (unsigned)hello.channel < CHANNELS;
    if (!is_member) {
        close(accepted);
        return fail(INTERNAL_ERROR, "Bootstrap Root : mismatch in rank count from procs");
    }
    communicator->sockets[hello.rank][hello.channel] = accepted;
    return SUCCESS;
}

/* A member calls those below it, and answers those above. */
static int join_members(struct communicator *communicator, int listener)
{
    struct sockaddr_un address = address_of(communicator, communicator->rank);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0)
        return fail(INTERNAL_ERROR, "Bootstrap Root : rank %d of %d ranks has already checked in",
                    communicator->rank, communicator->size);
    int result = listen(listener, MAX_RANKS * CHANNELS) ? system_error("listen") : SUCCESS;
    for (int i = 0; i < communicator->rank * CHANNELS && !result; i++)
        result = call_member(communicator, i / CHANNELS, i % CHANNELS);
    for (int i = (communicator->rank + 1) * CHANNELS; i < communicator->size * CHANNELS && !result; i++)
        result = answer_member(communicator, listener);
    return result;
}

static int check_members(const struct communicator *communicator, const struct member *members)
{
    for (int i = 0; i < communicator->size; i++) {
        if (members[i].size != communicator->size)
            return fail(INTERNAL_ERROR, "Bootstrap Root : mismatch in rank count from procs %d : %d",
                        communicator->size, members[i].size);
        for (int j = 0; j < i; j++)
            if (members[i].machine == members[j].machine &&
                !memcmp(members[i].gpu, members[j].gpu, sizeof members[i].gpu))
                return fail(INVALID_USAGE,
                            "Duplicate GPU detected : rank %d and rank %d both on CUDA device %d", j, i,
                            communicator->device);
    }
    return SUCCESS;
}

static int greet_members(struct communicator *communicator)
{
    struct member members[MAX_RANKS] = {0}, *own = &members[communicator->rank];
    *own = (struct member){.machine = sim_settings.run, .size = communicator->size};
    DRIVER(cuDeviceGetUuid, own->gpu, communicator->device);
    struct link links[MAX_RANKS];
    size_t count = 0;
    for (int peer = 0; peer < communicator->size; peer++)
        if (peer != communicator->rank)
            links[count++] = (struct link){.peer = peer,
                                           .socket = communicator->sockets[peer][FOR_SPLITS],
                                           .own = {.kind = GREETING},
                                           .out = {(char *)own, sizeof *own},
                                           .in = {(char *)&members[peer], sizeof *own}};
    return exchange(communicator, links, count) ? check_members(communicator, members) : give_up();
}

int mesh_connect(struct communicator *communicator)
{
    _Static_assert(TO_LOWER_RANK == TO_HIGHER_RANK + 1, "they are a pair");
    int *with_itself = &communicator->sockets[communicator->rank][TO_HIGHER_RANK];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, with_itself) != 0)
        return system_error("socketpair");
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return system_error("socket");
    int result = join_members(communicator, listener);
    close(listener);
    return result ?: greet_members(communicator);
}

void mesh_close(struct communicator *communicator)
{
    for (int peer = 0; peer < MAX_RANKS; peer++)
        for (int channel = 0; channel < CHANNELS; channel++)
            if (communicator->sockets[peer][channel] >= 0)
                close(communicator->sockets[peer][channel]);
}
