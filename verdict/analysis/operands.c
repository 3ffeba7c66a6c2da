#include "verdict/analysis/operands.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "record/log/sides.h"
#include "verdict/analysis/placement.h"

/* A null base plus the offset of a slice. No allocation lies this low. */
#define NULL_PAGE_END 65536

struct pointer {
    const struct call *model;
    enum operand operand;
    const char *name;
    uint64_t address;
    int64_t extent;
    uint64_t seq;
    const struct logged_call *call;
};

static __attribute__((format(printf, 5, 6))) bool find(struct finding *finding, enum cause cause,
                                                       enum confidence confidence, const char *id,
                                                       const char *format, ...)
{
    *finding = (struct finding){.cause = cause, .confidence = confidence, .id = id};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->text, sizeof finding->text, format, arguments);
    va_end(arguments);
    return true;
}

static bool must_be_on_device(const struct call *model, enum operand operand)
{
    if (model->kind == CALL_COPY) {
        int64_t kind = model->copy.kind;
        return kind == COPY_D2D || kind == COPY_PEER || kind == (operand == OPERAND_A ? COPY_D2H : COPY_H2D);
    }
    if (operand == OPERAND_ALPHA || operand == OPERAND_BETA)
        return model->kind == CALL_GEMM && model->gemm.device_scalars;
    return true;
}

static bool is_null(const struct pointer *pointer, struct finding *finding)
{
    bool optional = pointer->operand >= OPERAND_SCALE_A || pointer->operand == OPERAND_ADDEND;
    if (pointer->address >= NULL_PAGE_END || (optional && !pointer->address) || pointer->extent < 0)
        return false;
    if (!pointer->address)
        return find(finding, CAUSE_NULL_POINTER, CONFIRMED, "operand-null", "%s is a null pointer",
                    pointer->name);
    return find(finding, CAUSE_NULL_POINTER, LIKELY, "operand-null",
                "%s is 0x%" PRIx64 ", which looks like a null pointer plus an offset", pointer->name,
                pointer->address);
}

static bool is_freed(const struct log *log, const struct pointer *pointer, enum confidence confidence,
                     struct finding *finding)
{
    const struct ledger_entry *block = ledger_place(log, pointer->address, pointer->seq);
    if (!block || !ledger_was_freed(block, pointer->seq))
        return false;
    char buffer[48] = "at the start of";
    if (pointer->address > block->address)
        snprintf(buffer, sizeof buffer, "%s into",
                 size_text((int64_t)(pointer->address - block->address)).string);
    return find(finding, CAUSE_FREED_BUFFER, confidence, "operand-freed", "%s is %s %s", pointer->name,
                buffer, block_text(log, block, pointer->seq).string);
}

static bool is_just_past(const struct log *log, const struct pointer *pointer, struct finding *finding)
{
    const struct ledger_entry *block = ledger_just_before(log, pointer->address, pointer->seq);
    return block && find(finding, CAUSE_BUFFER_TOO_SHORT, LIKELY, "operand-past-block",
                         "%s begins %s past the end of %s", pointer->name,
                         size_text((int64_t)(pointer->address - block->address - block->size)).string,
                         block_text(log, block, pointer->seq).string);
}

static bool overruns(const struct log *log, const struct pointer *pointer, uint64_t end,
                     enum confidence confidence, struct finding *finding)
{
    if (end < pointer->address || pointer->extent <= 0 || (uint64_t)pointer->extent <= end - pointer->address)
        return false;
    const struct ledger_entry *block = ledger_place(log, end - 1, pointer->seq),
                              *next = ledger_place(log, end, pointer->seq);
    if (block && next && block->kind == MEMORY_MAPPED && next->kind == MEMORY_MAPPED &&
        ledger_was_freed(next, pointer->seq))
        return find(finding, CAUSE_FREED_BUFFER, LIKELY, "operand-unmapped", "%s reaches into %s",
                    pointer->name, block_text(log, next, pointer->seq).string);
    return find(finding, CAUSE_BUFFER_TOO_SHORT, confidence, "operand-overrun",
                "%s needs %" PRId64 " bytes and has %" PRIu64 ", so the call reaches %s past the end of %s",
                pointer->name, pointer->extent, end - pointer->address,
                size_text(pointer->extent - (int64_t)(end - pointer->address)).string,
                block ? block_text(log, block, pointer->seq).string : "its allocation");
}

/* Mapped chunks that follow each other are one buffer. */
static uint64_t reach(const struct log *log, const struct ledger_entry *block, const struct pointer *pointer)
{
    uint64_t end = block->address + block->size;
    for (size_t steps = 0; steps < log->ledger_count && block->kind == MEMORY_MAPPED &&
                           end - pointer->address < (uint64_t)pointer->extent;
         steps++) {
        block = ledger_place(log, end, pointer->seq);
        if (!block || block->kind != MEMORY_MAPPED || ledger_was_freed(block, pointer->seq))
            break;
        end = block->address + block->size;
    }
    return end;
}

/* 1 if the CPU could read there, 0 if not, FACT_UNKNOWN if that was not tried. */
static int64_t is_readable(const struct facts *facts, uint64_t address)
{
    for (const struct fact_line *line = facts->lines; line < facts->lines + facts->count; line++)
        if (line->fact == FACT_STRAY_ADDRESS && fact_at(facts, line->fact, line->index) == (int64_t)address)
            return fact_at(facts, FACT_STRAY_READABLE, line->index);
    return FACT_UNKNOWN;
}

static bool check_stray(const struct incident *incident, const struct pointer *pointer,
                        struct finding *finding)
{
    int64_t readable = is_readable(&incident->facts, pointer->address);
    bool may_be_legal = fact_value(&incident->facts, FACT_GPU_PAGEABLE_ACCESS) == 1;
    if (readable == 1)
        return !may_be_legal && find(finding, CAUSE_HOST_POINTER, LIKELY, "operand-host",
                                     "%s (0x%" PRIx64 ") is ordinary CPU memory, which this GPU cannot reach",
                                     pointer->name, pointer->address);
    if (incident->log.header.dropped_allocations || !incident->log.ledger_count)
        return false;
    bool is_wild = readable == 0 || may_be_legal;
    return is_just_past(&incident->log, pointer, finding) ||
           find(finding, is_wild ? CAUSE_EARLIER_MEMORY_FAULT : CAUSE_HOST_POINTER, POSSIBLE,
                "operand-unallocated",
                "%s (0x%" PRIx64 ") is in none of the GPU allocations that the job was seen to make",
                pointer->name, pointer->address);
}

/* Pools and mapped ranges are shared between GPUs by calls that are not watched. */
static bool is_across_devices(const struct incident *incident, const struct ledger_entry *block,
                              const struct pointer *pointer, struct finding *finding)
{
    int64_t peer_access = fact_value(&incident->facts, FACT_PEER_ACCESS);
    return block->kind == MEMORY_DEVICE && pointer->model->kind != CALL_COPY &&
           pointer->call->record.device >= 0 && block->device >= 0 &&
           block->device != pointer->call->record.device && peer_access != 1 &&
           find(finding, CAUSE_WRONG_DEVICE, peer_access == 0 ? LIKELY : POSSIBLE, "operand-device",
                "%s is on GPU %d, and the call ran on GPU %d", pointer->name, block->device,
                pointer->call->record.device);
}

/* Only a plain free waits for the GPU. An event, which is not logged, may have made this one safe. */
static bool was_freed_meanwhile(const struct log *log, const struct ledger_entry *block,
                                const struct pointer *pointer, struct finding *finding)
{
    if (!block->freed_seq || (block->kind != MEMORY_POOL && block->kind != MEMORY_MAPPED))
        return false;
    for (const struct logged_call *call = log->calls; call < log->calls + log->call_count; call++) {
        if (call->seq != block->freed_seq || call_class(call) != CLASS_FREE)
            continue;
        bool may_overtake =
            block->kind == MEMORY_MAPPED ||
            (call_does(call, ACTION_FREE_IN_STREAM) && call->record.stream != pointer->call->record.stream);
        return may_overtake &&
               find(finding, CAUSE_FREED_BUFFER, POSSIBLE, "operand-freed-meanwhile",
                    "%s was then freed by %s (call %" PRIu64 "), which does not wait for this call's stream",
                    pointer->name, call->shape->api, call->seq);
    }
    return false;
}

/* The ledger misses memory that was shared by another process, is part of a module, or came from a call
 * that is not hooked. So it supports no more than `likely`. */
static bool check_by_ledger(const struct incident *incident, const struct pointer *pointer,
                            struct finding *finding)
{
    const struct log *log = &incident->log;
    if (!must_be_on_device(pointer->model, pointer->operand) || !pointer->address)
        return false;
    const struct ledger_entry *block = ledger_place(log, pointer->address, pointer->seq);
    if (!block)
        return check_stray(incident, pointer, finding);
    if (ledger_was_freed(block, pointer->seq))
        return !log->header.dropped_allocations && is_freed(log, pointer, LIKELY, finding);
    return overruns(log, pointer, reach(log, block, pointer), LIKELY, finding) ||
           is_across_devices(incident, block, pointer, finding) ||
           (pointer->call != &incident->call && was_freed_meanwhile(log, block, pointer, finding));
}

static bool is_misaligned(const struct pointer *pointer, struct finding *finding)
{
    const struct call *model = pointer->model;
    if (pointer->operand > OPERAND_C || (model->kind != CALL_GEMM && model->kind != CALL_CONV))
        return false;
    int64_t size = model->kind == CALL_CONV ? type_size(conv_tensor(&model->conv, pointer->operand)->type)
                   : model->gemm.batching == BATCHING_POINTERS
                       ? (int64_t)sizeof(uint64_t)
                       : type_size(gemm_matrix(&model->gemm, pointer->operand)->type);
    return size > 0 && pointer->address % (uint64_t)size &&
           find(finding, CAUSE_MISALIGNED, LIKELY, "operand-misaligned",
                "%s (0x%" PRIx64 ") is not a multiple of its elements' %" PRId64 " bytes", pointer->name,
                pointer->address, size);
}

static struct pointer pointer_of(const struct call *model, enum operand operand, uint64_t address,
                                 const struct logged_call *call)
{
    static const char *const arrays[] = {"the array of pointers to A", "the array of pointers to B",
                                         "the array of pointers to the results"};
    bool is_array =
        model->kind == CALL_GEMM && model->gemm.batching == BATCHING_POINTERS && operand <= OPERAND_C;
    return (struct pointer){model,
                            operand,
                            is_array ? arrays[operand] : call_operand_name(model, operand),
                            address,
                            call_extent(model, operand),
                            call->seq,
                            call};
}

static void note_use(struct finding *finding, const struct pointer *pointer)
{
    finding->extent = pointer->extent;
    finding->seq = pointer->seq;
    /* The backend takes no size for its workspace, so the buffer alone says how much the job gave. */
    finding->is_plans_workspace =
        pointer->operand == OPERAND_WORKSPACE && call_does(pointer->call, ACTION_BACKEND);
}

void operands_check_queued(const struct incident *incident, const struct logged_call *call, uint64_t seq,
                           struct finding *finding)
{
    *finding = (struct finding){0};
    /* The driver checks a copy's ranges before it queues it, but not again when a graph repeats it. */
    bool is_replayed_copy = call->shape->kind == CALL_COPY && seq != call->seq;
    if (call->shape->kind != CALL_GEMM && call->shape->kind != CALL_CONV && !is_replayed_copy)
        return;
    struct call model;
    shape_model(call->shape, &model);
    struct sides sides;
    unsigned used = sides_used(&model);
    unsigned known = used && sides_find(&incident->facts, call->record.tick, &sides) ? used << FIRST_SIDE : 0;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        bool is_side = known >> operand & 1;
        if (operand >= RECORD_OPERANDS && !is_side)
            continue;
        uint64_t address = is_side ? sides.addresses[operand - FIRST_SIDE] : call->record.operands[operand];
        struct pointer pointer = pointer_of(&model, operand, address, call);
        struct finding found;
        pointer.seq = seq;
        /* A library may not need the workspace that it was promised. */
        if (pointer.extent <= 0 || (operand == OPERAND_WORKSPACE && !pointer.address))
            continue;
        if (!is_null(&pointer, &found) && !check_by_ledger(incident, &pointer, &found) &&
            !is_misaligned(&pointer, &found))
            continue;
        note_use(&found, &pointer);
        if (finding->cause == CAUSE_UNKNOWN || found.confidence > finding->confidence)
            *finding = found;
    }
    finding->lacks_sides = used && !known;
}

static bool check_unknown_to_driver(const struct incident *incident, const struct pointer *pointer,
                                    struct finding *finding)
{
    bool on_device = must_be_on_device(pointer->model, pointer->operand);
    bool readable = fact_is_at(&incident->facts, FACT_OPERAND_MEMORY, pointer->operand, "host");
    if ((on_device || !readable) && is_freed(&incident->log, pointer, readable ? LIKELY : CONFIRMED, finding))
        return true;
    if (!readable)
        return is_just_past(&incident->log, pointer, finding) ||
               find(finding, CAUSE_BAD_ARGUMENT, LIKELY, "operand-wild",
                    "%s (0x%" PRIx64 ") points to no memory, on the GPU or the CPU", pointer->name,
                    pointer->address);
    /* Some GPUs can compute on ordinary host memory. */
    int64_t pageable_access = fact_value(&incident->facts, FACT_GPU_PAGEABLE_ACCESS);
    bool is_copy = pointer->model->kind == CALL_COPY,
         computes = !is_copy && pointer->model->kind != CALL_OTHER;
    return on_device && (!computes || pageable_access != 1) &&
           find(finding, CAUSE_HOST_POINTER, !computes || pageable_access == 0 ? CONFIRMED : LIKELY,
                "operand-host", "%s (0x%" PRIx64 ") is ordinary CPU memory, but %s GPU memory there",
                pointer->name, pointer->address,
                is_copy ? "the copy's direction says that there is" : "the call needs");
}

/* Peer access makes another GPU's memory legal, and a copy may cross GPUs in any case. */
static bool is_on_other_device(const struct incident *incident, const struct pointer *pointer,
                               struct finding *finding)
{
    int64_t device = fact_at(&incident->facts, FACT_OPERAND_DEVICE, pointer->operand),
            current = incident->call.record.device;
    bool is_copy = pointer->model->kind == CALL_COPY;
    if (device < 0 || current < 0 || device == current ||
        fact_value(&incident->facts, FACT_PEER_ACCESS) == 1 ||
        !fact_is_at(&incident->facts, FACT_OPERAND_MEMORY, pointer->operand, "device") ||
        (is_copy && (pointer->model->copy.kind != COPY_D2D ||
                     call_status(&incident->call).meaning != MEANING_BAD_VALUE)))
        return false;
    return find(finding, CAUSE_WRONG_DEVICE,
                !is_copy && fact_value(&incident->facts, FACT_PEER_ACCESS) == 0 ? LIKELY : POSSIBLE,
                "operand-device", "%s is on GPU %" PRId64 ", and the call ran on GPU %" PRId64, pointer->name,
                device, current);
}

static bool check_one(const struct incident *incident, const struct pointer *pointer, struct finding *finding)
{
    const struct facts *facts = &incident->facts;
    enum operand operand = pointer->operand;
    if (is_null(pointer, finding))
        return true;
    if (!fact_text_at(facts, FACT_OPERAND_MEMORY, operand))
        return check_by_ledger(incident, pointer, finding) && strcmp(finding->id, "operand-unallocated") != 0;
    if (fact_is_at(facts, FACT_OPERAND_MEMORY, operand, "host") ||
        fact_is_at(facts, FACT_OPERAND_MEMORY, operand, "nothing"))
        return check_unknown_to_driver(incident, pointer, finding);
    int64_t end = fact_at(facts, FACT_OPERAND_END, operand);
    return (end != FACT_UNKNOWN && overruns(&incident->log, pointer, (uint64_t)end, CONFIRMED, finding)) ||
           is_misaligned(pointer, finding) || is_on_other_device(incident, pointer, finding);
}

/* A memset has no model, and a free uses its block without touching a byte. */
static void describe_unmodelled(const struct incident *incident, struct pointer *pointer)
{
    bool frees_device =
        call_class(&incident->call) == CLASS_FREE && !call_does(&incident->call, ACTION_FREE_PINNED);
    if (pointer->operand != OPERAND_A)
        return;
    pointer->name = frees_device ? "the address" : "the destination";
    pointer->extent = frees_device ? pointer->address != 0 : fact_value(&incident->facts, FACT_LENGTH);
}

void operands_check(const struct incident *incident, struct finding *finding)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t address = fact_at(&incident->facts, FACT_OPERAND_ADDRESS, operand);
        struct pointer pointer = pointer_of(&incident->model, operand, (uint64_t)address, &incident->call);
        if (incident->model.kind == CALL_OTHER)
            describe_unmodelled(incident, &pointer);
        if (address != FACT_UNKNOWN && pointer.extent > 0 && check_one(incident, &pointer, finding)) {
            note_use(finding, &pointer);
            return;
        }
    }
    *finding = (struct finding){0};
}

/* The driver is not asked about the operands of a quiet failure. */
static int64_t end_of(const struct incident *incident, const struct pointer *pointer)
{
    if (fact_value(&incident->facts, FACT_QUIET) != 1)
        return fact_at(&incident->facts, FACT_OPERAND_END, pointer->operand);
    const struct ledger_entry *block = ledger_place(&incident->log, pointer->address, pointer->seq);
    return block && !ledger_was_freed(block, pointer->seq) ? (int64_t)reach(&incident->log, block, pointer)
                                                           : FACT_UNKNOWN;
}

bool operands_are_in_bounds(const struct incident *incident)
{
    bool any = false;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t address = fact_at(&incident->facts, FACT_OPERAND_ADDRESS, operand);
        struct pointer pointer = pointer_of(&incident->model, operand, (uint64_t)address, &incident->call);
        int64_t end = end_of(incident, &pointer);
        bool is_absent = !address && (operand >= OPERAND_SCALE_A || operand == OPERAND_ADDEND);
        if (!pointer.extent || is_absent)
            continue;
        if (end == FACT_UNKNOWN && !must_be_on_device(&incident->model, operand))
            continue;
        if (pointer.extent < 0 || address == FACT_UNKNOWN || end == FACT_UNKNOWN ||
            (uint64_t)end - (uint64_t)address < (uint64_t)pointer.extent)
            return false;
        any = true;
    }
    return any;
}
