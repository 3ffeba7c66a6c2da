/* The chain of exported functions that a thread is inside. Only the outermost is the client's own. */
#include "core/sim.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static _Thread_local struct sim_call *current;
static _Atomic uint64_t client_calls;

uint64_t sim_client_calls(void)
{
    return client_calls;
}

void sim_call_begin(struct sim_call *call, const char *name, bool per_thread_stream)
{
    if (sim_function_injection(SIM_HANG, name))
        for (;;)
            pause();
    if (sim_settings.lag && !current)
        client_calls++;
    call->outer = current;
    call->name = name;
    call->injected = sim_function_injection(SIM_FAIL, name);
    call->corrupts = sim_function_injection(SIM_CORRUPT, name) ?: current ? current->corrupts : 0;
    call->per_thread_stream = per_thread_stream;
    call->traced = sim_settings.trace && !current;
    call->shape[0] = '\0';
    current = call;
}

static void write_trace(const struct sim_call *call, int status)
{
    char line[sizeof call->shape + 160];
    int length = snprintf(line, sizeof line, "{\"pid\": %d, \"api\": \"%s\", \"status\": %d%s}\n", getpid(),
                          call->name, status, call->shape);
    int file = open(sim_settings.trace, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || write(file, line, length) != length)
        perror("SIM_TRACE");
    if (file >= 0)
        close(file);
}

int sim_call_end(struct sim_call *call, int status)
{
    if (call->shape[0])
        write_trace(call, status);
    current = call->outer;
    return status;
}

const struct sim_call *sim_current_call(void)
{
    return current;
}

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
    if (!current->traced)
        return;
    size_t used = strlen(current->shape);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current->shape + used, sizeof current->shape - used, format, arguments);
    va_end(arguments);
}

int sim_trace_copy(size_t bytes)
{
    note(", \"bytes\": %zu", bytes);
    return current->injected;
}

int sim_trace_gemm(int64_t m, int64_t n, int64_t k, int64_t batch)
{
    note(", \"m\": %" PRId64 ", \"n\": %" PRId64 ", \"k\": %" PRId64 ", \"batch\": %" PRId64, m, n, k, batch);
    return current->injected;
}

static void note_dimensions(const char *key, int rank, const int64_t *dimensions)
{
    note(", \"%s\": [", key);
    for (int i = 0; i < rank; i++)
        note("%s%" PRId64, i ? ", " : "", dimensions[i]);
    note("]");
}

int sim_trace_convolution(int rank, const int64_t *x, const int64_t *w, const int64_t *y)
{
    note_dimensions("x", rank, x);
    note_dimensions("w", rank, w);
    note_dimensions("y", rank, y);
    return current->injected;
}
