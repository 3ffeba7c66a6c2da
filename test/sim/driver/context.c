/* Contexts, and each thread's stack of them. They are never freed, so a stale handle is safe to read. */
#include "driver/driver.h"

enum { STACK_DEPTH = 64 };

static const size_t context_bytes = 300 * MIB;
static const char kind[] = "context";

static struct context *primaries[SIM_MAX_GPUS];
static _Thread_local struct context *stack[STACK_DEPTH];
static _Thread_local int depth;

struct context *current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

int need_context(void)
{
    if (need_driver() || !depth)
        return need_driver() ?: CU_INVALID_CONTEXT;
    return current_context()->active ? 0 : CU_CONTEXT_DESTROYED;
}

int need_healthy_context(void)
{
    return need_context() ?: current_context()->fault;
}

static int need_handle(const struct context *context)
{
    return need_driver() ?: sim_object_is(context, kind) ? 0 : CU_INVALID_CONTEXT;
}

static struct context *context_new(int device)
{
    struct context *context = sim_object_new(kind, sizeof *context);
    context->device = device;
    return context;
}

static struct context *primary(int device)
{
    if (!primaries[device])
        primaries[device] = context_new(device);
    return primaries[device];
}

static int activate(struct context *context)
{
    if (!context->active && !sim_ledger_charge(gpu_of(context->device), context_bytes))
        return CU_OUT_OF_MEMORY;
    context->active = true;
    return 0;
}

static int deactivate(struct context *context)
{
    if (!context || !context->active)
        return 0;
    run_context(context);
    for (struct stream *stream = streams; stream; stream = stream->next)
        stream->destroyed |= stream->context == context;
    for (struct region *region; (region = region_of_context(context));)
        release_region(region);
    sim_ledger_refund(gpu_of(context->device), context_bytes);
    *context = (struct context){.device = context->device, .references = context->references};
    return 0;
}

static int retain(struct context **answer, struct context *context)
{
    int status = activate(context) ?: STORE(answer, context);
    context->references += !status;
    return status;
}

static int release(struct context *context)
{
    if (!context->references)
        return CU_INVALID_CONTEXT;
    return --context->references ? 0 : deactivate(context);
}

/* Those who have retained the context go on using it. */
static int reset(struct context *context)
{
    return deactivate(context) ?: context->references ? activate(context) : 0;
}

static int push(struct context *context)
{
    if (depth == STACK_DEPTH)
        return CU_OUT_OF_MEMORY;
    stack[depth++] = context;
    return 0;
}

static int pop(struct context **answer)
{
    if (!depth)
        return CU_INVALID_CONTEXT;
    depth--;
    if (answer)
        *answer = stack[depth];
    return 0;
}

static int set_current(struct context *context)
{
    int status = context ? need_handle(context) : need_driver();
    if (status)
        return status;
    pop(NULL);
    return context ? push(context) : 0;
}

static int create(struct context **answer, unsigned flags, int device)
{
    struct context *context = context_new(device);
    context->flags = flags;
    return need_device(device) ?: activate(context) ?: STORE(answer, context) ?: push(context);
}

static int destroy(struct context *context)
{
    if (context == current_context())
        pop(NULL);
    return deactivate(context);
}

static int synchronize(struct context *context)
{
    return refuse_if_context_captures(context) ?: run_context(context);
}

static int set_peer_access(const struct context *peer, bool enable)
{
    int status = need_healthy_context() ?: need_handle(peer);
    if (status)
        return status;
    struct context *context = current_context();
    unsigned bit = 1U << peer->device;
    if (peer->device == context->device)
        return CU_INVALID_DEVICE;
    if (enable == ((context->peers & bit) != 0))
        return enable ? CU_PEER_ALREADY_ENABLED : CU_PEER_NOT_ENABLED;
    context->peers ^= bit;
    return 0;
}

static int get_priority_range(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -5;
    return 0;
}

/* By CUlimit: a thread's stack, printf's buffer and the kernels' heap. Setting one changes nothing here. */
static int get_limit(size_t *value, unsigned limit)
{
    static const size_t defaults[] = {1024, MIB, 8 * MIB};
    return limit < COUNT(defaults) ? STORE(value, defaults[limit]) : CU_UNSUPPORTED_LIMIT;
}

#define PRIMARY_ENTRIES(suffix)                                                                              \
    ENTRY(cuDevicePrimaryCtxRelease##suffix, (int device), need_device(device) ?: release(primary(device))); \
    ENTRY(cuDevicePrimaryCtxReset##suffix, (int device), need_device(device) ?: reset(primary(device)));     \
    ENTRY(cuDevicePrimaryCtxSetFlags##suffix, (int device, unsigned flags),                                  \
          need_device(device) ?: (primary(device)->flags = flags, 0))
PRIMARY_ENTRIES();
PRIMARY_ENTRIES(_v2);
ENTRY(cuDevicePrimaryCtxRetain, (struct context * *context, int device),
      need_device(device) ?: retain(context, primary(device)));
ENTRY(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *active),
      need_device(device) ?: STORE(flags, primary(device)->flags) ?: STORE(active, primary(device)->active));

ENTRY(cuCtxCreate_v2, (struct context * *context, unsigned flags, int device),
      create(context, flags, device));
ENTRY(cuCtxCreate_v3,
      (struct context * *context, IGNORED void *affinity, IGNORED int count, unsigned flags, int device),
      create(context, flags, device));
ENTRY(cuCtxCreate_v4, (struct context * *context, IGNORED void *parameters, unsigned flags, int device),
      create(context, flags, device));
ENTRY(cuCtxDestroy_v2, (struct context * context), need_handle(context) ?: destroy(context));
ENTRY(cuCtxGetCurrent, (struct context * *context), need_driver() ?: STORE(context, current_context()));
ENTRY(cuCtxSetCurrent, (struct context * context), set_current(context));
ENTRY(cuCtxPushCurrent_v2, (struct context * context), need_handle(context) ?: push(context));
ENTRY(cuCtxPopCurrent_v2, (struct context * *context), need_driver() ?: pop(context));
ENTRY(cuCtxGetDevice, (int *device), need_context() ?: STORE(device, current_context()->device));
ENTRY(cuCtxGetDevice_v2, (int *device, struct context *context),
      (context ? need_handle(context) : need_context())
          ?: STORE(device, (context ?: current_context())->device));
ENTRY(cuCtxSynchronize, (void), need_context() ?: synchronize(current_context()));
ENTRY(cuCtxSynchronize_v2, (struct context * context),
      (context ? need_handle(context) : need_context()) ?: synchronize(context ?: current_context()));
ENTRY(cuCtxGetFlags, (unsigned *flags), need_context() ?: STORE(flags, current_context()->flags));
ENTRY(cuCtxGetLimit, (size_t * value, unsigned limit), need_context() ?: get_limit(value, limit));
ENTRY(cuCtxGetStreamPriorityRange, (int *least, int *greatest),
      need_context() ?: get_priority_range(least, greatest));
ENTRY(cuCtxEnablePeerAccess, (struct context * peer), set_peer_access(peer, true));
ENTRY(cuCtxDisablePeerAccess, (struct context * peer), set_peer_access(peer, false));
