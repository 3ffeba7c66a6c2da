/* Memory of another process. The importer gets a range of the right size, but not the exporter's contents. */
#include "driver/driver.h"

#include <unistd.h>

static int export(struct ipc_handle *handle, char *address)
{
    const struct region *region = region_at(address);
    if (!region || region->kind != REGION_DEVICE || region->pool || region->is_imported)
        return CU_INVALID_VALUE;
    return STORE(handle, ((struct ipc_handle){.pid = (uint64_t)getpid(), .size = region->size}));
}

static int import(char **address, const struct ipc_handle *handle)
{
    if (!handle->pid || !handle->size)
        return CU_INVALID_VALUE;
    if (handle->pid == (uint64_t)getpid())
        return CU_INVALID_CONTEXT;
    struct context *context = current_context();
    const struct region *region = region_add((struct region){.size = handle->size,
                                                             .kind = REGION_DEVICE,
                                                             .context = context,
                                                             .device = context->device,
                                                             .is_imported = true},
                                             GPU_PAGE);
    return region ? STORE(address, region->start) : CU_OUT_OF_MEMORY;
}

static int close_import(char *address)
{
    struct region *region = region_at(address);
    if (!region || region->start != address || !region->is_imported)
        return CU_INVALID_VALUE;
    release_region(region);
    return 0;
}

ENTRY(cuIpcGetMemHandle, (struct ipc_handle * handle, char *address),
      need_healthy_context() ?: export(handle, address));
ENTRY(cuIpcOpenMemHandle_v2, (char **address, struct ipc_handle handle, IGNORED unsigned flags),
      need_healthy_context() ?: import(address, &handle));
ENTRY(cuIpcCloseMemHandle, (char *address), need_healthy_context() ?: close_import(address));
