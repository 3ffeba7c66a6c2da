#include "shim/failure/helper.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/log/protocol.h"
#include "shim/failure/incidents.h"
#include "shim/failure/spawn.h"
#include "shim/host/io.h"
#include "shim/host/settings.h"
#include "shim/modes/verify.h"
#include "shim/recorder/mapping.h"

struct session {
    struct process *process;
    struct inquiry *inquiry;
    int socket;
    int64_t deadline;
    char program[PATH_MAX], library[PATH_MAX], milliseconds[24];
    char buffer[REQUEST_MAX_SIZE];
};

static void note_library_path(const struct objects *objects, void *context)
{
    struct session *session = context;
    struct text path = TEXT_OVER(session->library);
    if (objects->shim->path[0] != '/')
        text_printf(&path, "%s/", settings.first_directory);
    text_add(&path, objects->shim->path);
}

static bool find_beside(struct session *session, const char *library)
{
    static const char *const places[] = {"cutriage", "../bin/cutriage"};
    const char *slash = strrchr(library, '/');
    for (size_t i = 0; slash && i < COUNT_OF(places); i++) {
        struct text path = TEXT_OVER(session->program);
        text_add_bytes(&path, library, (size_t)(slash + 1 - library));
        text_add(&path, places[i]);
        if (!path.truncated && access(session->program, X_OK) == 0)
            return true;
    }
    return false;
}

static bool find_program(struct session *session)
{
    objects_visit(note_library_path, session);
    return find_beside(session, session->library) ||
           (realpath(session->library, session->buffer) && find_beside(session, session->buffer));
}

static char **environment_without_preload(void)
{
    char **variables = environ;
    size_t count = 0, kept = 0;
    while (variables && variables[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count && variables[i]; i++)
        if (!text_starts_with(variables[i], "LD_PRELOAD=") && !text_starts_with(variables[i], "LD_AUDIT="))
            copy[kept++] = variables[i];
    return copy;
}

static bool transfer(const struct session *session, void *bytes, size_t size, bool sending)
{
    for (size_t done = 0; done < size;) {
        if (!time_left(session->deadline) ||
            !descriptor_wait(session->socket, sending ? POLLOUT : POLLIN, session->deadline))
            return false;
        char *at = (char *)bytes + done;
        ssize_t moved = sending ? send(session->socket, at, size - done, MSG_DONTWAIT | MSG_NOSIGNAL)
                                : recv(session->socket, at, size - done, MSG_DONTWAIT);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

static bool answer_read(struct session *session, const struct request *request)
{
    const void *data = NULL;
    /* A read that hangs must leave the helper time to give its verdict. */
    int64_t read_deadline = clock_now() + time_left(session->deadline) / 2;
    if (request->kind == REQUEST_READ_HOST)
        data = memory_read(session->buffer, request->address, request->size) ? session->buffer : NULL;
    else if (session->inquiry)
        data = inquiry_read(session->inquiry, request->address, request->size, read_deadline);
    if (data && request->kind == REQUEST_READ_DEVICE && session->process->verification)
        data = keep_restore(&session->process->verification->keep, request->address,
                            memcpy(session->buffer, data, request->size), request->size);
    char found = (char)(data != NULL);
    return transfer(session, &found, 1, true) &&
           (!data || transfer(session, (void *)data, request->size, true));
}

static bool answer_print(struct session *session, const struct request *request)
{
    if (!transfer(session, session->buffer, request->size, false))
        return false;
    if (print_to_job(session->buffer, request->size, clock_now() + time_left(session->deadline) / 2))
        incidents_mark_printed(session->process, (uint32_t)request->address);
    return true;
}

static bool take_check(struct session *session, const struct request *request)
{
    struct verification *verification = session->process->verification;
    if (!verification || request->size >= sizeof verification->facts || request->address >= CHECK_COUNT ||
        !transfer(session, verification->facts, request->size, false))
        return false;
    verification->outcome = (enum check)request->address;
    return true;
}

static bool serve(struct session *session)
{
    struct request request;
    while (transfer(session, &request, sizeof request, false) && request.size <= REQUEST_MAX_SIZE) {
        if (request.kind >= REQUEST_DONE)
            return request.kind == REQUEST_DONE;
        if (!(request.kind == REQUEST_PRINT     ? answer_print(session, &request)
              : request.kind == REQUEST_CHECKED ? take_check(session, &request)
                                                : answer_read(session, &request)))
            return false;
    }
    return false;
}

static bool run(struct session *session, const char *mode, const char *folder, char *const *environment)
{
    int ends[2];
    if (!environment || !find_program(session) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    session->socket = descriptor_lift(ends[0]);
    int far_end = descriptor_lift(ends[1]);
    struct text budget = TEXT_OVER(session->milliseconds);
    text_add_int(&budget, time_left(session->deadline) / MILLISECOND);
    const char *const arguments[] = {session->program, HELPER_COMMAND,        mode,
                                     folder,           session->milliseconds, NULL};

    bool has_socket = session->socket >= 0 && far_end >= 0;
    struct child *child =
        has_socket ? spawn_start((char *const *)arguments, environment, far_end, session->deadline) : NULL;
    close(far_end);
    bool done = child && serve(session);
    close(session->socket);
    if (child)
        spawn_finish(child);
    return done;
}

bool helper_run(struct process *process, const char *mode, const char *folder, struct inquiry *inquiry,
                int64_t deadline)
{
    struct session *session = time_left(deadline) ? map_private(sizeof *session) : NULL;
    if (!session)
        return false;
    session->process = process;
    session->inquiry = inquiry;
    session->deadline = deadline;
    char **environment = environment_without_preload();
    bool done = run(session, mode, folder, environment);
    free(environment);
    munmap(session, sizeof *session);
    return done;
}
