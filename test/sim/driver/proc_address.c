/* cuGetProcAddress: from a base name, a CUDA version and flags to one of the exports. */
#include "driver/driver.h"

#include <stdio.h>
#include <string.h>

enum query_result { FOUND, SYMBOL_NOT_FOUND };
enum { FIRST_V2 = 3020 };

/* The linker gathers a row for every export. */
extern struct export_row entries_start[] __asm__("__start_sim_entries");
extern struct export_row entries_end[] __asm__("__stop_sim_entries");

/* When a suffix took over, in rising order. For a name that is not here, a _v2 dates from FIRST_V2. */
static const struct revision {
    const char *name;
    int since;
    const char *suffix;
} revisions[] = {
    {"cuCtxCreate", 3020, "_v2"},
    {"cuCtxCreate", 11040, "_v3"},
    {"cuCtxCreate", 12050, "_v4"},
    {"cuCtxGetDevice", 13000, "_v2"},
    {"cuCtxSynchronize", 13000, "_v2"},
    {"cuDeviceGetUuid", 11040, "_v2"},
    {"cuDevicePrimaryCtxRelease", 11000, "_v2"},
    {"cuDevicePrimaryCtxReset", 11000, "_v2"},
    {"cuDevicePrimaryCtxSetFlags", 11000, "_v2"},
    {"cuEventElapsedTime", 12080, "_v2"},
    {"cuGetProcAddress", 12000, "_v2"},
    {"cuMemcpy3DBatchAsync", 13000, "_v2"},
    {"cuMemcpyBatchAsync", 13000, "_v2"},
    {"cuStreamBeginCapture", 10010, "_v2"},
    {"cuStreamGetCaptureInfo", 11030, "_v2"},
    {"cuStreamGetCaptureInfo", 12030, "_v3"},
    {"cuStreamGetCtx", 12050, "_v2"},
    {"cuStreamWriteValue32", 11070, "_v2"},
};

static void *find(const char *name, const char *revision, const char *stream_suffix)
{
    char wanted[128];
    snprintf(wanted, sizeof wanted, "%s%s%s", name, revision, stream_suffix);
    for (const struct export_row *entry = entries_start; entry < entries_end; entry++)
        if (!strcmp(entry->name, wanted))
            return entry->address;
    return NULL;
}

static const char *revision_for(const char *name, int version)
{
    const char *suffix = NULL;
    for (const struct revision *row = revisions; row < revisions + COUNT(revisions); row++)
        if (!strcmp(row->name, name))
            suffix = version >= row->since ? row->suffix : suffix ?: "";
    if (suffix)
        return suffix;
    return version >= FIRST_V2 && find(name, "_v2", "") ? "_v2" : "";
}

static int look_up(const char *name, void **address, int version, uint64_t flags, int *result)
{
    if (!name || !address || flags > PROC_PER_THREAD_STREAM)
        return CU_INVALID_VALUE;
    const char *revision = revision_for(name, version);
    *address = NULL;
    if (flags == PROC_PER_THREAD_STREAM)
        *address = find(name, revision, "_ptds") ?: find(name, revision, "_ptsz");
    *address = *address ?: find(name, revision, "");
    if (!has_error_log() && !strncmp(name, "cuLogs", strlen("cuLogs")))
        *address = NULL;
    if (result)
        *result = *address ? FOUND : SYMBOL_NOT_FOUND;
    return 0;
}

ENTRY(cuGetProcAddress, (const char *name, void **address, int version, uint64_t flags),
      look_up(name, address, version, flags, NULL)
          ?: *address ? 0
                      : CU_NOT_FOUND);
ENTRY(cuGetProcAddress_v2, (const char *name, void **address, int version, uint64_t flags, int *result),
      look_up(name, address, version, flags, result));
