/* Moves bytes between members, sleeping while there are none to move. */
#include "nccl/nccl.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { INTENT_SIZE = sizeof(struct intent) };

static bool is_sending(const struct link *link)
{
    return link->sent < INTENT_SIZE + link->out.size;
}

static bool disagrees(const struct link *link)
{
    return link->received >= INTENT_SIZE && memcmp(&link->own, &link->other, INTENT_SIZE) != 0;
}

static bool is_receiving(const struct link *link)
{
    return link->received < INTENT_SIZE + link->in.size;
}

static bool is_finished(const struct link *link)
{
    return !is_sending(link) && !is_receiving(link) && !disagrees(link);
}

/* What is left of an intent or, after that, of its data. */
static struct buffer remainder_of(struct intent *intent, struct buffer data, size_t done)
{
    if (done < INTENT_SIZE)
        return (struct buffer){(char *)intent + done, INTENT_SIZE - done};
    return (struct buffer){data.bytes + (done - INTENT_SIZE), data.size - (done - INTENT_SIZE)};
}

/* Adds what a send or a receive moved to DONE. False if the other end is gone. */
static bool advance(size_t *done, ssize_t moved)
{
    if (moved > 0)
        *done += moved;
    return moved > 0 || (moved < 0 && (errno == EAGAIN || errno == EINTR));
}

static bool move_bytes(struct link *link)
{
    bool is_alive = true;
    if (is_sending(link)) {
        struct buffer rest = remainder_of(&link->own, link->out, link->sent);
        is_alive =
            advance(&link->sent, send(link->socket, rest.bytes, rest.size, MSG_DONTWAIT | MSG_NOSIGNAL));
    }
    if (is_alive && is_receiving(link) && !disagrees(link)) {
        struct buffer rest = remainder_of(&link->other, link->in, link->received);
        is_alive = advance(&link->received, recv(link->socket, rest.bytes, rest.size, MSG_DONTWAIT));
    }
    return is_alive;
}

static bool has_its_turn(const struct link *links, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (links[i].socket == links[index].socket && !is_finished(&links[i]))
            return false;
    return true;
}

/* A negative descriptor is not waited for. */
static struct pollfd event_of(const struct link *links, size_t index)
{
    const struct link *link = &links[index];
    struct pollfd event = {.fd = link->socket};
    if (is_sending(link))
        event.events |= POLLOUT;
    if (is_receiving(link) && !disagrees(link))
        event.events |= POLLIN;
    if (!event.events || !has_its_turn(links, index))
        event.fd = -1;
    return event;
}

/* Over NVLink or shared memory nothing notices. Either way the work goes on waiting. */
static void lose_peer(struct communicator *communicator, struct link *link)
{
    link->socket = -1;
    if (sim_settings.network)
        communicator->state =
            fail(REMOTE_ERROR, "socketProgress: Connection closed by remote peer (rank %d)", link->peer);
}

static bool all_finished(const struct link *links, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_finished(&links[i]))
            return false;
    return true;
}

bool exchange(struct communicator *communicator, struct link *links, size_t count)
{
    struct pollfd *events = sim_allocate((count + 1) * sizeof *events);
    events[count] = (struct pollfd){.fd = communicator->abort_event, .events = POLLIN};
    while (!communicator->aborted && !all_finished(links, count)) {
        for (size_t i = 0; i < count; i++)
            events[i] = event_of(links, i);
        poll(events, count + 1, -1);
        for (size_t i = 0; i < count; i++)
            if (events[i].revents && !move_bytes(&links[i]))
                lose_peer(communicator, &links[i]);
    }
    free(events);
    return !communicator->aborted;
}
