/* The library's version and its error texts. */
#include "nccl/nccl.h"

#include <stdarg.h>
#include <stdio.h>

/* One for the process, which later successes leave as it is. */
static char last_error[1024];

void keep_last_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
}

int fail_as_injected(int result)
{
    if (sim_settings.nccl_says)
        return fail(result, "%s", sim_settings.nccl_says);
    return fail(result, "%s was made to fail", sim_current_call()->name);
}

int check_cuda(int status)
{
    const struct sim_status *row = sim_status_find("cuda", status, false);
    return status ? fail(UNHANDLED_CUDA_ERROR, "Cuda failure %d '%s'", status, row ? row->text : "")
                  : SUCCESS;
}

void library_enter(void)
{
}

int library_leave(int status)
{
    const struct sim_call *call = sim_current_call();
    if (status && status == call->injected && status != IN_PROGRESS)
        fail_as_injected(status);
    return status;
}

const char *EXPORT(ncclGetErrorString)(int result)
{
    const struct sim_status *row = sim_status_find("nccl", result, false);
    return row ? row->text : "unknown result code";
}

const char *EXPORT(ncclGetLastError)(IGNORED void *communicator)
{
    return last_error;
}

ENTRY(ncclGetVersion, (int *version),
      STORE_OR(INVALID_ARGUMENT, version,
               library_release.major * 10000 + library_release.minor * 100 + library_release.patch));
