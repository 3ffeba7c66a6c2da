#include "probes/replay/attempt.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/machine/nvml.h"
#include "probes/replay/child.h"
#include "probes/replay/device.h"
#include "probes/replay/operands.h"
#include "probes/replay/script.h"
#include "record/clock.h"

#define CHUNK ((int64_t)4 << 20)
/* Large operands must leave the library room to work, or its failure would be the replay's doing. */
#define LARGE_OPERANDS ((int64_t)256 << 20)
#define ROOM_TO_WORK ((int64_t)256 << 20)
/* A library that is older than its GPU compiles its kernels when it starts. */
#define START_TIME_FACTOR 6
/* Far below any GPU's speed, and any bus's. */
#define MULTIPLY_ADDS_PER_SECOND 2e8
#define BYTES_PER_SECOND 5e7
#define MOST_EXTRA_SECONDS 50

struct order {
    const struct rig *rig;
    const struct plan *plan;
    double compare_seconds;
};

struct performer {
    struct script script; /* first, so that its callbacks can find the rest */
    const struct order *order;
    struct device device;
    struct operands operands;
    uint64_t bases[OPERAND_COUNT];
    unsigned char *chunk;
};

static void allow(const struct performer *performer, double extra_seconds)
{
    child_allow(performer->order->rig->time_limit +
                (int64_t)(fmin(extra_seconds, MOST_EXTRA_SECONDS) * SECOND));
}

static double seconds_to_compute(const struct call *call)
{
    const struct gemm *gemm = &call->gemm;
    if (call->kind == CALL_COPY)
        return (double)copy_bytes(&call->copy) / BYTES_PER_SECOND;
    double work = call->kind == CALL_GEMM
                      ? (double)gemm->m * (double)gemm->n * (double)gemm->k * (double)gemm->batch
                      : (double)tensor_elements(&call->conv.y) * (double)tensor_elements(&call->conv.w) /
                            fmax((double)call->conv.w.dims[0], 1);
    return fmax(work, 0) / MULTIPLY_ADDS_PER_SECOND;
}

static void make_call(struct script *script, const char *name, const struct argument *arguments, size_t count)
{
    struct performer *performer = (struct performer *)script;
    struct device *device = &performer->device;
    const struct function *hooked = function_find(name);
    bool starts = hooked && hooked->class == CLASS_CREATE;
    uint64_t values[ARGUMENTS_MAX];
    void *function = dlsym(device->library, name);
    if (!device_begin(device, name, script->plan->entry->library, function != NULL))
        return;
    for (size_t i = 0; i < count; i++)
        values[i] = value_of(arguments[i]);
    if (starts)
        child_allow(performer->order->rig->time_limit * START_TIME_FACTOR);
    else
        allow(performer, seconds_to_compute(&script->plan->call));
    device->attempt->reached = !starts;
    device_end(device, vendor_call(function, name, values, count));
    /* A runtime starts in its first call, and may refuse the driver. */
    if (device->stopped && attempt_status(device->attempt).meaning == MEANING_NO_START)
        device->attempt->reached = false;
}

static uint64_t allocate_on_device(struct device *device, int64_t bytes, int64_t misalignment)
{
    uint64_t address = 0;
    if (DRIVER(device, cuMemAlloc_v2, &address, (size_t)saturated_sum(bytes, misalignment)))
        return address + (uint64_t)misalignment;
    if (device->attempt->status == CODE_OUT_OF_MEMORY && bytes > LARGE_OPERANDS)
        device_stop(device, OUTCOME_NOT_RUN, "the GPU has no room for a buffer of %s",
                    size_text(bytes).string);
    return 0;
}

static struct argument allocate(struct script *script, const char *name, struct argument bytes,
                                int64_t misalignment)
{
    struct device *device = &((struct performer *)script)->device;
    int64_t size = clamp_to_int64(value_of(bytes));
    if (device->stopped || !size)
        return NO_POINTER;
    device->attempt->reached = false;
    uint64_t address = allocate_on_device(device, size, misalignment);
    if (strcmp(name, "workspace") == 0)
        device->attempt->workspace = size;
    else if (address)
        (void)DRIVER(device, cuMemsetD8_v2, address, 0, (size_t)size);
    return spelled(address, "%s", name);
}

static bool has_room(struct performer *performer)
{
    const struct call *call = &performer->order->plan->call;
    int64_t needed[2] = {0, 0}, free_bytes = device_free_memory(&performer->device);
    int64_t host_limit = sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        const struct buffer *buffer = &performer->operands.buffers[operand];
        int64_t pointers = buffer->pitch ? saturated_product(call->gemm.batch, sizeof(uint64_t)) : 0;
        needed[buffer->on_host] =
            saturated_sum(needed[buffer->on_host], saturated_sum(buffer->size, pointers));
    }
    if (needed[0] > LARGE_OPERANDS && needed[0] > free_bytes - ROOM_TO_WORK)
        return device_stop(
            &performer->device, OUTCOME_NOT_RUN,
            "its operands need %s, and the limit is the GPU's %s free, less %s for the library",
            size_text(needed[0]).string, size_text(free_bytes).string, size_text(ROOM_TO_WORK).string);
    return needed[1] <= host_limit ||
           device_stop(&performer->device, OUTCOME_NOT_RUN,
                       "it needs %s of host memory, and the limit is a quarter of this machine's, %s",
                       size_text(needed[1]).string, size_text(host_limit).string);
}

static int64_t chunk_at(int64_t offset, int64_t size)
{
    return MIN(size - offset, CHUNK);
}

static uint64_t upload_pointers(struct performer *performer, enum operand operand)
{
    const struct buffer *buffer = &performer->operands.buffers[operand];
    int64_t size = buffer->size / buffer->pitch * (int64_t)sizeof(uint64_t);
    uint64_t array = allocate_on_device(&performer->device, size, 0), next = performer->bases[operand];
    for (int64_t offset = 0; offset < size; offset += CHUNK) {
        uint64_t *pointers = (uint64_t *)performer->chunk;
        for (size_t i = 0; i < (size_t)chunk_at(offset, size) / sizeof *pointers; i++, next += buffer->pitch)
            pointers[i] = next;
        allow(performer, 0);
        if (!DRIVER(&performer->device, cuMemcpyHtoD_v2, array + offset, pointers, chunk_at(offset, size)))
            break;
    }
    return array;
}

/* The child's memory lasts until it exits. */
static uint64_t allocate_on_host(struct device *device, int64_t bytes, int64_t misalignment)
{
    char *memory = calloc(1, (size_t)(bytes + misalignment));
    if (!memory)
        device_stop(device, OUTCOME_NOT_RUN, "the host has no room for %s", size_text(bytes).string);
    return (uintptr_t)memory + (uint64_t)misalignment; /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void place(struct performer *performer, enum operand operand)
{
    struct device *device = &performer->device;
    const struct buffer *buffer = &performer->operands.buffers[operand];
    uint64_t base = performer->bases[operand] = (buffer->on_host ? allocate_on_host : allocate_on_device)(
        device, buffer->size, performer->order->plan->misalignment[operand]);
    int64_t filled = operand_is_read(&performer->operands, operand) ? buffer->size : 0;
    for (int64_t offset = 0; offset < filled && !device->stopped; offset += CHUNK) {
        size_t size = (size_t)chunk_at(offset, filled);
        void *to = buffer->on_host ? (void *)(base + offset) : performer->chunk;
        allow(performer, 0);
        contents_read(&performer->operands.contents[operand], offset, to, size);
        if (!buffer->on_host)
            (void)DRIVER(device, cuMemcpyHtoD_v2, base + offset, to, size);
    }
    performer->script.operands[operand].value =
        buffer->pitch ? upload_pointers(performer, operand) : base + buffer->lead;
}

static bool read_back(struct performer *performer, int64_t offset, void *to, size_t size)
{
    enum operand result = call_result_operand(&performer->order->plan->call);
    uint64_t address = performer->bases[result] + offset;
    if (!performer->operands.buffers[result].on_host)
        return performer->device.driver.cuMemcpyDtoH_v2(to, address, size) == 0;
    memcpy(to, (void *)address, size);
    return true;
}

static bool read_result(void *context, enum memory_space space, uint64_t address, void *to, size_t size)
{
    struct performer *performer = context;
    int64_t offset = operands_offset(address);
    return offset < 0 ? performer->operands.reader.read(&performer->operands, space, address, to, size)
                      : read_back(performer, offset, to, size);
}

static int64_t row_start(const struct copy *copy, int64_t row, int64_t pitch, int64_t rows)
{
    return (row / copy->height * rows + row % copy->height) * pitch;
}

static void compare_copy(struct performer *performer, int64_t deadline, struct comparison *comparison)
{
    const struct copy *copy = &performer->order->plan->call.copy;
    unsigned char *sent = performer->chunk, *arrived = sent + CHUNK;
    int64_t total = copy_bytes(copy);
    while (comparison->compared < total && (!comparison->compared || time_left(deadline))) {
        int64_t row = comparison->compared / copy->width, column = comparison->compared % copy->width;
        int64_t size = chunk_at(column, copy->width);
        int64_t from = row_start(copy, row, copy->source_pitch, copy->source_rows) + column;
        int64_t to = row_start(copy, row, copy->destination_pitch, copy->destination_rows) + column;
        contents_read(&performer->operands.contents[OPERAND_A], from, sent, (size_t)size);
        if (!read_back(performer, to, arrived, (size_t)size))
            break;
        for (int64_t i = 0; i < size; i++)
            if (sent[i] != arrived[i] && !comparison->wrong++)
                snprintf(comparison->detail, sizeof comparison->detail, "byte %" PRId64 " is %d, not %d",
                         to + i, arrived[i], sent[i]);
        comparison->compared += size;
    }
    comparison->share = total ? (double)comparison->compared / (double)total : 0;
    if (comparison->wrong)
        comparison->agreement = DIFFERS;
    else if (comparison->compared)
        comparison->agreement = AGREES;
    else
        comparison->agreement = NOT_COMPARED;
}

static void compare(struct performer *performer)
{
    double seconds = performer->order->compare_seconds;
    struct attempt *attempt = performer->device.attempt;
    struct reference_request request = operands_request(&performer->operands, seconds);
    struct call call = performer->order->plan->call;
    if (call.kind == CALL_CONV)
        call.algo = (int32_t)value_of(performer->script.algo);
    request.call = &call;
    device_begin(&performer->device, "cuMemcpyDtoH_v2", LIBRARY_DRIVER, true);
    allow(performer, MOST_EXTRA_SECONDS);
    if (call.kind == CALL_COPY)
        compare_copy(performer, clock_now() + (int64_t)(seconds * SECOND), &attempt->comparison);
    else
        compare_result(&request, &(struct memory_reader){read_result, performer}, &attempt->comparison);
    if (attempt->comparison.agreement == DIFFERS)
        device_stop(&performer->device, OUTCOME_WRONG_RESULT,
                    "%" PRId64 " of the %" PRId64 " compared are wrong: %s", attempt->comparison.wrong,
                    attempt->comparison.compared, attempt->comparison.detail);
}

static void perform(struct performer *performer)
{
    const struct plan *plan = performer->order->plan;
    struct device *device = &performer->device;
    performer->chunk = malloc(2 * CHUNK);
    if (!performer->chunk || !operands_open(&performer->operands, plan))
        device_stop(device, OUTCOME_NOT_RUN, "the host has too little memory for it");
    if (device->stopped || !has_room(performer))
        return;
    for (enum operand operand = 0; operand < OPERAND_COUNT && !device->stopped; operand++)
        if (performer->operands.buffers[operand].size)
            place(performer, operand);
    device_free_memory(device);
    performer->script.major = version_parse(device->attempt->library.version).major;
    performer->script.device = device->attempt->device;
    script_perform(&performer->script);
    allow(performer, seconds_to_compute(&plan->call));
    if (DRIVER(device, cuCtxSynchronize) && performer->order->compare_seconds > 0)
        compare(performer);
    if (device->stopped && device->attempt->outcome != OUTCOME_WRONG_RESULT)
        return;
    device->attempt->outcome = device->stopped ? OUTCOME_WRONG_RESULT : OUTCOME_WORKED;
    device->stopped = false;
    device_begin(device, plan->entry->name, plan->entry->library, true);
    device_end(device, 0);
}

static void ask_who_holds_memory(struct device *device)
{
    struct facts facts = {0};
    facts_parse(&facts, device->facts.data);
    nvml_probe(&device->facts, fact_text(&facts, FACT_GPU_UUID), clock_now() + 3 * SECOND);
    facts_free(&facts);
}

static void work(const void *context, void *result)
{
    static struct performer performer;
    struct attempt *attempt = result;
    const struct order *order = context;
    performer = (struct performer){
        .script = {.plan = order->plan, .call = make_call, .allocate = allocate},
        .order = order,
        .device = {.attempt = attempt, .facts = TEXT_OVER(attempt->facts)},
    };
    attempt->pid = getpid();
    if (device_open(&performer.device, order->rig, order->plan->entry->library))
        perform(&performer);
    if (!attempt->reached && attempt->driver.path[0] && attempt->outcome != OUTCOME_NOT_RUN) {
        allow(&performer, MOST_EXTRA_SECONDS);
        ask_who_holds_memory(&performer.device);
    }
}

static enum outcome outcome_of_early_end(const struct child_end *end)
{
    if (end->how == CHILD_HUNG)
        return OUTCOME_HUNG;
    if (end->how == CHILD_CRASHED)
        return OUTCOME_CRASHED;
    return OUTCOME_NOT_RUN;
}

void attempt_run(const struct rig *rig, const struct plan *plan, double compare_seconds,
                 struct attempt *attempt)
{
    *attempt = (struct attempt){.outcome = OUTCOME_NOT_RUN};
    struct text detail = TEXT_OVER(attempt->detail);
    const char *obstacle = plan_obstacle(plan);
    if (obstacle) {
        text_add(&detail, obstacle);
        return;
    }
    struct child_end end = child_run(work, &(struct order){rig, plan, compare_seconds}, attempt,
                                     sizeof *attempt, rig->time_limit * START_TIME_FACTOR);
    if (end.how == CHILD_FINISHED)
        return;
    detail = TEXT_OVER(attempt->detail);
    attempt->status = STATUS_NEVER_RETURNED;
    attempt->outcome = outcome_of_early_end(&end);
    if (end.how == CHILD_NOT_STARTED)
        text_add(&detail, "no process could be started for it");
    else if (end.how == CHILD_HUNG)
        text_printf(&detail, "%s did not return within %.3g s", attempt->function,
                    (double)end.limit / SECOND);
    else if (WIFSIGNALED(end.wait_status))
        text_printf(&detail, "%s crashed the process: %s", attempt->function,
                    strsignal(WTERMSIG(end.wait_status)));
    else
        text_printf(&detail, "%s ended the process, with status %d", attempt->function,
                    WEXITSTATUS(end.wait_status));
}
