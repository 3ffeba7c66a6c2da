#include "verdict/analysis/operands.h"

#include <inttypes.h>
#include <string.h>

#include "record/log/sides.h"
#include "verdict/analysis/kernel_pointers.h"
#include "verdict/analysis/placement.h"
#include "verdict/analysis/pointer.h"
#include "verdict/analysis/tensor_operands.h"

static void note_use(struct finding *finding, const struct pointer *pointer)
{
    finding->extent = pointer->extent;
    finding->seq = pointer->seq;
    /* The backend takes no size for its workspace, so the buffer alone says how much the job gave. */
    finding->is_plans_workspace =
        pointer->operand == OPERAND_WORKSPACE && call_does(pointer->call, ACTION_BACKEND);
}

/* Replaces `surest` if more is wrong with this pointer. */
static void check_queued_pointer(const struct incident *incident, const struct pointer *pointer,
                                 struct finding *surest)
{
    /* A library may not need the workspace that it was promised. */
    if (pointer->extent <= 0 || (pointer->operand == OPERAND_WORKSPACE && !pointer->address))
        return;
    struct finding found;
    bool is_bad = check_null(pointer, &found) || check_by_ledger(incident, pointer, &found) ||
                  check_alignment(pointer, &found) || check_against_tensors(&incident->log, pointer, &found);
    if (!is_bad)
        return;
    note_use(&found, pointer);
    if (surest->cause == CAUSE_UNKNOWN || found.confidence > surest->confidence)
        *surest = found;
}

void operands_check_queued(const struct incident *incident, const struct logged_call *call, uint64_t seq,
                           struct finding *finding)
{
    *finding = (struct finding){0};
    if (call->shape->kind == CALL_LAUNCH)
        kernel_pointers_check(incident, call, seq, finding);
    /* The driver checks a copy's ranges before it queues it, but not again when a graph repeats it. */
    bool is_replayed_copy = call->shape->kind == CALL_COPY && seq != call->seq;
    if (call->shape->kind != CALL_GEMM && call->shape->kind != CALL_CONV && !is_replayed_copy)
        return;
    struct call model;
    shape_model(call->shape, &model);
    struct sides sides;
    unsigned used = sides_used(&model);
    bool has_sides = used && sides_read(call->entries, &sides);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        uint64_t address;
        if (operand < RECORD_OPERANDS)
            address = call->record.operands[operand];
        else if (has_sides && (used << FIRST_SIDE) & (1U << operand))
            address = sides.addresses[operand - FIRST_SIDE];
        else
            continue;
        struct pointer pointer = pointer_of(call, &model, operand, address);
        pointer.seq = seq;
        check_queued_pointer(incident, &pointer, finding);
    }
    finding->lacks_sides = used && !has_sides;
}

/* What the driver said that an operand of the failing call points to. */
static bool memory_is(const struct incident *incident, const struct pointer *pointer, const char *kind)
{
    return fact_is_at(&incident->facts, FACT_OPERAND_MEMORY, pointer->operand, kind);
}

/* Neither the driver nor the CPU knows the address. */
static bool check_wild(const struct log *log, const struct pointer *pointer, struct finding *finding)
{
    if (check_freed(log, pointer, CONFIRMED, finding) || check_just_past_block(log, pointer, finding))
        return true;
    return finding_set(finding, CAUSE_BAD_ARGUMENT, LIKELY, "operand-wild",
                       "%s (0x%" PRIx64 ") points to no memory, on the GPU or the CPU", pointer->name,
                       pointer->address);
}

/* The CPU can read the address, and the driver does not know it. */
static bool check_on_host(const struct incident *incident, const struct pointer *pointer,
                          struct finding *finding)
{
    if (!pointer_must_be_on_device(pointer))
        return false;
    if (check_freed(&incident->log, pointer, LIKELY, finding))
        return true;
    /* Some GPUs can compute on ordinary host memory. Copies, memsets and frees never accept it. */
    enum call_kind kind = pointer->model->kind;
    int64_t may_use_host = 0;
    if (kind != CALL_COPY && kind != CALL_OTHER)
        may_use_host = fact_value(&incident->facts, FACT_GPU_PAGEABLE_ACCESS);
    if (may_use_host == 1)
        return false;
    const char *demand = kind == CALL_COPY ? "the copy's direction says that there is" : "the call needs";
    return finding_set(finding, CAUSE_HOST_POINTER, may_use_host == 0 ? CONFIRMED : LIKELY, "operand-host",
                       "%s (0x%" PRIx64 ") is ordinary CPU memory, but %s GPU memory there", pointer->name,
                       pointer->address, demand);
}

/* A copy may cross GPUs, so that counts only if a device-to-device one was refused as a bad value. */
static bool may_cross_devices(const struct incident *incident, const struct call *model)
{
    if (fact_value(&incident->facts, FACT_PEER_ACCESS) == 1)
        return true;
    if (model->kind != CALL_COPY)
        return false;
    return model->copy.kind != COPY_D2D || call_status(&incident->call).meaning != MEANING_BAD_VALUE;
}

static bool check_on_other_device(const struct incident *incident, const struct pointer *pointer,
                                  struct finding *finding)
{
    int64_t device = fact_at(&incident->facts, FACT_OPERAND_DEVICE, pointer->operand);
    int64_t call_device = incident->call.record.device;
    if (device < 0 || call_device < 0 || device == call_device)
        return false;
    if (!memory_is(incident, pointer, "device") || may_cross_devices(incident, pointer->model))
        return false;
    bool is_unreachable =
        pointer->model->kind != CALL_COPY && fact_value(&incident->facts, FACT_PEER_ACCESS) == 0;
    return finding_set(finding, CAUSE_WRONG_DEVICE, is_unreachable ? LIKELY : POSSIBLE, "operand-device",
                       "%s is on GPU %" PRId64 ", and the call ran on GPU %" PRId64, pointer->name, device,
                       call_device);
}

static bool check_failing_pointer(const struct incident *incident, const struct pointer *pointer,
                                  struct finding *finding)
{
    if (check_null(pointer, finding))
        return true;
    /* To be missing from the ledger is too little to blame a call on. */
    bool driver_answered = fact_text_at(&incident->facts, FACT_OPERAND_MEMORY, pointer->operand) != NULL;
    if (!driver_answered)
        return check_by_ledger(incident, pointer, finding) && strcmp(finding->id, "operand-unallocated") != 0;
    if (memory_is(incident, pointer, "nothing"))
        return check_wild(&incident->log, pointer, finding);
    if (memory_is(incident, pointer, "host"))
        return check_on_host(incident, pointer, finding);
    int64_t end = fact_at(&incident->facts, FACT_OPERAND_END, pointer->operand);
    if (end != FACT_UNKNOWN && check_overrun(&incident->log, pointer, (uint64_t)end, CONFIRMED, finding))
        return true;
    return check_alignment(pointer, finding) || check_on_other_device(incident, pointer, finding);
}

/* A memset has no model, and a free uses its block without touching a byte. */
static void describe_unmodelled(const struct incident *incident, struct pointer *pointer)
{
    const struct logged_call *call = &incident->call;
    bool frees_device = call_class(call) == CLASS_FREE && !call_does(call, ACTION_FREE_PINNED);
    if (frees_device) {
        pointer->name = "the address";
        pointer->extent = pointer->address != 0;
    } else {
        pointer->name = "the destination";
        pointer->extent = fact_value(&incident->facts, FACT_LENGTH);
    }
}

static bool check_failing_against_tensors(const struct incident *incident, const struct pointer *pointer,
                                          struct finding *finding)
{
    return check_against_tensors(&incident->log, pointer, finding);
}

static void check_each_operand(const struct incident *incident, struct finding *finding,
                               bool (*check)(const struct incident *, const struct pointer *,
                                             struct finding *))
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t address = fact_at(&incident->facts, FACT_OPERAND_ADDRESS, operand);
        if (address == FACT_UNKNOWN)
            continue;
        struct pointer pointer = pointer_of(&incident->call, &incident->model, operand, (uint64_t)address);
        if (incident->model.kind == CALL_OTHER && operand == OPERAND_A)
            describe_unmodelled(incident, &pointer);
        if (pointer.extent > 0 && check(incident, &pointer, finding)) {
            note_use(finding, &pointer);
            return;
        }
    }
    *finding = (struct finding){0};
}

void operands_check(const struct incident *incident, struct finding *finding)
{
    check_each_operand(incident, finding, check_failing_pointer);
}

void operands_check_tensors(const struct incident *incident, struct finding *finding)
{
    check_each_operand(incident, finding, check_failing_against_tensors);
}

/* The driver is not asked about the operands of a quiet failure, so there the ledger answers. */
static int64_t end_of_memory(const struct incident *incident, const struct pointer *pointer)
{
    if (fact_value(&incident->facts, FACT_QUIET) != 1)
        return fact_at(&incident->facts, FACT_OPERAND_END, pointer->operand);
    const struct ledger_entry *block = ledger_place(&incident->log, pointer->address, pointer->seq);
    if (!block || ledger_was_freed(block, pointer->seq))
        return FACT_UNKNOWN;
    return (int64_t)pointer_reach(&incident->log, pointer, block);
}

bool operands_are_in_bounds(const struct incident *incident)
{
    bool any_checked = false;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t address = fact_at(&incident->facts, FACT_OPERAND_ADDRESS, operand);
        struct pointer pointer = pointer_of(&incident->call, &incident->model, operand, (uint64_t)address);
        if (!pointer.extent || pointer_is_left_out(&pointer))
            continue;
        int64_t end = end_of_memory(incident, &pointer);
        if (end == FACT_UNKNOWN && !pointer_must_be_on_device(&pointer))
            continue;
        bool is_known = pointer.extent > 0 && address != FACT_UNKNOWN && end != FACT_UNKNOWN;
        if (!is_known || (uint64_t)end - pointer.address < (uint64_t)pointer.extent)
            return false;
        any_checked = true;
    }
    return any_checked;
}
