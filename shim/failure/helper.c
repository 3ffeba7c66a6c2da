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

#define VARIABLES_MAX 65536

struct session {
    struct process *process;
    struct inquiry *inquiry;
    int socket;
    int64_t deadline;
    char program[PATH_MAX], library[PATH_MAX], milliseconds[24];
    char buffer[REQUEST_MAX_SIZE];
    char *environment[VARIABLES_MAX + 1]; /* the job's, without its preloads */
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

/* Read through the kernel, since another thread's setenv may free the list or a variable meanwhile. */
static bool may_pass_on(const struct memory_reader *memory, const char *variable)
{
    static const char *const withheld[] = {"LD_PRELOAD=", "LD_AUDIT="};
    char start[16] = "";
    if (!memory_reader_copy(memory, start, (uintptr_t)variable, 1))
        return false;
    for (size_t i = 0; i < COUNT_OF(withheld) && start[0] == 'L'; i++) {
        size_t length = strlen(withheld[i]);
        if (memory_reader_copy(memory, start, (uintptr_t)variable, length) &&
            memcmp(start, withheld[i], length) == 0)
            return false;
    }
    return true;
}

static void copy_environment(struct session *session)
{
    struct memory_reader memory;
    if (!memory_reader_open(&memory))
        return;
    size_t kept = 0;
    char *variable;
    for (uintptr_t at = (uintptr_t)environ; kept < VARIABLES_MAX; at += sizeof variable) {
        if (!memory_reader_copy(&memory, (void *)&variable, at, sizeof variable) || !variable)
            break;
        if (may_pass_on(&memory, variable))
            session->environment[kept++] = variable;
    }
    memory_reader_close(&memory);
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
        if (moved > 0)
            done += (size_t)moved;
    }
    return true;
}

/* Null if the memory cannot be read. */
static const void *read_memory(struct session *session, const struct request *request)
{
    if (request->kind == REQUEST_READ_HOST)
        return memory_read(session->buffer, request->address, request->size) ? session->buffer : NULL;
    if (!session->inquiry)
        return NULL;
    /* A read that hangs must leave the helper time to give its verdict. */
    int64_t deadline = clock_now() + time_left(session->deadline) / 2;
    const void *data = inquiry_read(session->inquiry, request->address, request->size, deadline);
    const struct verification *verification = session->process->verification;
    if (!data || request->kind != REQUEST_READ_DEVICE || !verification)
        return data;
    memcpy(session->buffer, data, request->size);
    return keep_restore(&verification->keep, request->address, session->buffer, request->size);
}

static bool answer_read(struct session *session, const struct request *request)
{
    const void *data = read_memory(session, request);
    char found = (char)(data != NULL);
    if (!transfer(session, &found, 1, true))
        return false;
    return !data || transfer(session, (void *)data, request->size, true);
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

static bool answer(struct session *session, const struct request *request)
{
    switch (request->kind) {
    case REQUEST_PRINT:
        return answer_print(session, request);
    case REQUEST_CHECKED:
        return take_check(session, request);
    default:
        return answer_read(session, request);
    }
}

/* True if the helper said that it was done. */
static bool serve(struct session *session)
{
    struct request request;
    while (transfer(session, &request, sizeof request, false) && request.size <= REQUEST_MAX_SIZE) {
        if (request.kind >= REQUEST_DONE)
            return request.kind == REQUEST_DONE;
        if (!answer(session, &request))
            return false;
    }
    return false;
}

static bool run(struct session *session, const char *mode, const char *folder)
{
    int ends[2];
    if (!find_program(session) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    session->socket = descriptor_lift(ends[0]);
    int far_end = descriptor_lift(ends[1]);
    struct text budget = TEXT_OVER(session->milliseconds);
    text_add_int(&budget, time_left(session->deadline) / MILLISECOND);
    const char *const arguments[] = {session->program, HELPER_COMMAND,        mode,
                                     folder,           session->milliseconds, NULL};

    struct child *child = NULL;
    if (session->socket >= 0 && far_end >= 0)
        child = spawn_start((char *const *)arguments, session->environment, far_end, session->deadline);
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
    copy_environment(session);
    bool done = run(session, mode, folder);
    munmap(session, sizeof *session);
    return done;
}
