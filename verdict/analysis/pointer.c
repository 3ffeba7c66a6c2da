#include "verdict/analysis/pointer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "verdict/analysis/tensor_place.h"
#include "verdict/rules/rules.h"

/* A null base plus the offset of a slice. No allocation lies this low. */
#define NULL_PAGE_END 65536

struct pointer pointer_of(const struct logged_call *call, const struct call *model, enum operand operand,
                          uint64_t address)
{
    static const char *const array_names[] = {
        [OPERAND_A] = "the array of pointers to A",
        [OPERAND_B] = "the array of pointers to B",
        [OPERAND_C] = "the array of pointers to the results",
    };
    bool is_array = is_pointer_batch(model) && operand <= OPERAND_C;
    return (struct pointer){
        .call = call,
        .model = model,
        .operand = operand,
        .name = is_array ? array_names[operand] : call_operand_name(model, operand),
        .address = address,
        .extent = call_extent(model, operand),
        .seq = call->seq,
    };
}

static bool is_device_end_of_copy(int64_t kind, enum operand operand)
{
    if (kind == COPY_D2H)
        return operand == OPERAND_A;
    if (kind == COPY_H2D)
        return operand != OPERAND_A;
    return kind == COPY_D2D || kind == COPY_PEER;
}

bool pointer_must_be_on_device(const struct pointer *pointer)
{
    const struct call *model = pointer->model;
    if (model->kind == CALL_COPY)
        return is_device_end_of_copy(model->copy.kind, pointer->operand);
    if (pointer->operand == OPERAND_ALPHA || pointer->operand == OPERAND_BETA)
        return model->kind == CALL_GEMM && model->gemm.device_scalars;
    return true;
}

bool pointer_is_left_out(const struct pointer *pointer)
{
    bool is_optional = pointer->operand >= OPERAND_SCALE_A || pointer->operand == OPERAND_ADDEND;
    return is_optional && !pointer->address;
}

/* Mapped chunks that follow each other are one buffer. */
uint64_t pointer_reach(const struct log *log, const struct pointer *pointer, const struct ledger_entry *block)
{
    uint64_t end = block->address + block->size;
    if (block->kind != MEMORY_MAPPED)
        return end;
    for (size_t steps = 0; steps < log->ledger_count; steps++) {
        if (end - pointer->address >= (uint64_t)pointer->extent)
            break;
        const struct ledger_entry *next = ledger_place(log, end, pointer->seq);
        if (!next || next->kind != MEMORY_MAPPED || ledger_was_freed(next, pointer->seq))
            break;
        end = next->address + next->size;
    }
    return end;
}

bool finding_set(struct finding *finding, enum cause cause, enum confidence confidence, const char *id,
                 const char *format, ...)
{
    *finding = (struct finding){.cause = cause, .confidence = confidence, .id = id};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->text, sizeof finding->text, format, arguments);
    va_end(arguments);
    return true;
}

bool check_null(const struct pointer *pointer, struct finding *finding)
{
    if (pointer->address >= NULL_PAGE_END || pointer_is_left_out(pointer) || pointer->extent < 0)
        return false;
    if (!pointer->address)
        return finding_set(finding, CAUSE_NULL_POINTER, CONFIRMED, "operand-null", "%s is a null pointer",
                           pointer->name);
    return finding_set(finding, CAUSE_NULL_POINTER, LIKELY, "operand-null",
                       "%s is 0x%" PRIx64 ", which looks like a null pointer plus an offset", pointer->name,
                       pointer->address);
}

/* 0 if it is not known. */
static int64_t element_size(const struct pointer *pointer)
{
    const struct call *model = pointer->model;
    if (pointer->operand > OPERAND_C || !is_computation(model))
        return 0;
    if (model->kind == CALL_CONV)
        return type_size(conv_tensor(&model->conv, pointer->operand)->type);
    if (is_pointer_batch(model))
        return sizeof(uint64_t);
    return type_size(gemm_matrix(&model->gemm, pointer->operand)->type);
}

bool check_alignment(const struct pointer *pointer, struct finding *finding)
{
    int64_t size = element_size(pointer);
    if (size <= 0 || pointer->address % (uint64_t)size == 0)
        return false;
    return finding_set(finding, CAUSE_MISALIGNED, LIKELY, "operand-misaligned",
                       "%s (0x%" PRIx64 ") is not a multiple of its elements' %" PRId64 " bytes",
                       pointer->name, pointer->address, size);
}

bool check_freed(const struct log *log, const struct pointer *pointer, enum confidence confidence,
                 struct finding *finding)
{
    const struct ledger_entry *block = ledger_place(log, pointer->address, pointer->seq);
    if (!block || !ledger_was_freed(block, pointer->seq))
        return false;
    const struct block_entry *tensor = place_address(log, pointer->address, pointer->call).tensor;
    if (tensor && tensor->allocated_tick > block->allocated_tick &&
        tensor->allocated_tick < block->freed_tick) {
        /* A graph's call was captured before the tensor was freed. */
        const struct logged_call after_all = {.record.tick = UINT64_MAX};
        return finding_set(finding, CAUSE_FREED_BUFFER, confidence, "operand-freed",
                           "%s is in %s, whose memory PyTorch then gave back (call %" PRIu64 ")",
                           pointer->name, tensor_text(log, tensor, &after_all).string, block->freed_seq);
    }
    char place[48] = "at the start of";
    if (pointer->address > block->address)
        snprintf(place, sizeof place, "%s into",
                 size_text((int64_t)(pointer->address - block->address)).string);
    return finding_set(finding, CAUSE_FREED_BUFFER, confidence, "operand-freed", "%s is %s %s", pointer->name,
                       place, block_text(log, block, pointer->seq).string);
}

bool check_just_past_block(const struct log *log, const struct pointer *pointer, struct finding *finding)
{
    const struct ledger_entry *block = ledger_just_before(log, pointer->address, pointer->seq);
    if (!block)
        return false;
    int64_t distance = (int64_t)(pointer->address - block->address - block->size);
    return finding_set(finding, CAUSE_BUFFER_TOO_SHORT, LIKELY, "operand-past-block",
                       "%s begins %s past the end of %s", pointer->name, size_text(distance).string,
                       block_text(log, block, pointer->seq).string);
}

static bool is_mapped(const struct ledger_entry *block)
{
    return block && block->kind == MEMORY_MAPPED;
}

bool check_overrun(const struct log *log, const struct pointer *pointer, uint64_t end,
                   enum confidence confidence, struct finding *finding)
{
    uint64_t available = end - pointer->address;
    if (end < pointer->address || pointer->extent <= 0 || (uint64_t)pointer->extent <= available)
        return false;
    const struct ledger_entry *block = ledger_place(log, end - 1, pointer->seq);
    const struct ledger_entry *next = ledger_place(log, end, pointer->seq);
    if (is_mapped(block) && is_mapped(next) && ledger_was_freed(next, pointer->seq))
        return finding_set(finding, CAUSE_FREED_BUFFER, LIKELY, "operand-unmapped", "%s reaches into %s",
                           pointer->name, block_text(log, next, pointer->seq).string);
    struct block_text described = {"its allocation"};
    if (block)
        described = block_text(log, block, pointer->seq);
    return finding_set(finding, CAUSE_BUFFER_TOO_SHORT, confidence, "operand-overrun",
                       "%s needs %" PRId64 " bytes and has %" PRIu64
                       ", so the call reaches %s past the end of %s",
                       pointer->name, pointer->extent, available,
                       size_text(pointer->extent - (int64_t)available).string, described.string);
}

/* 1 if the CPU could read there, 0 if not, FACT_UNKNOWN if that was not tried. */
static int64_t cpu_can_read(const struct facts *facts, uint64_t address)
{
    for (size_t i = 0; i < facts->count; i++) {
        const struct fact_line *line = &facts->lines[i];
        if (line->fact == FACT_STRAY_ADDRESS && fact_at(facts, line->fact, line->index) == (int64_t)address)
            return fact_at(facts, FACT_STRAY_READABLE, line->index);
    }
    return FACT_UNKNOWN;
}

/* The pointer is in no block of the ledger. */
static bool check_unallocated(const struct incident *incident, const struct pointer *pointer,
                              struct finding *finding)
{
    int64_t readable = cpu_can_read(&incident->facts, pointer->address);
    bool gpu_reads_host_memory = fact_value(&incident->facts, FACT_GPU_PAGEABLE_ACCESS) == 1;
    if (readable == 1 && gpu_reads_host_memory)
        return false;
    if (readable == 1)
        return finding_set(finding, CAUSE_HOST_POINTER, LIKELY, "operand-host",
                           "%s (0x%" PRIx64 ") is ordinary CPU memory, which this GPU cannot reach",
                           pointer->name, pointer->address);
    if (incident->log.header.dropped_allocations || !incident->log.ledger_count)
        return false;
    if (check_just_past_block(&incident->log, pointer, finding))
        return true;
    enum cause cause = CAUSE_HOST_POINTER;
    if (readable == 0 || gpu_reads_host_memory)
        cause = CAUSE_EARLIER_MEMORY_FAULT;
    return finding_set(finding, cause, POSSIBLE, "operand-unallocated",
                       "%s (0x%" PRIx64 ") is in none of the GPU allocations that the job was seen to make",
                       pointer->name, pointer->address);
}

/* Only plain allocations count: pools and mapped ranges are shared between GPUs by calls that we miss. */
static bool check_device(const struct incident *incident, const struct pointer *pointer,
                         const struct ledger_entry *block, struct finding *finding)
{
    int64_t peer_access = fact_value(&incident->facts, FACT_PEER_ACCESS);
    int call_device = pointer->call->record.device;
    if (block->kind != MEMORY_DEVICE || pointer->model->kind == CALL_COPY || peer_access == 1)
        return false;
    if (call_device < 0 || block->device < 0 || block->device == call_device)
        return false;
    return finding_set(finding, CAUSE_WRONG_DEVICE, peer_access == 0 ? LIKELY : POSSIBLE, "operand-device",
                       "%s is on GPU %d, and the call ran on GPU %d", pointer->name, block->device,
                       call_device);
}

/* A plain free waits for the GPU, and an asynchronous one for its own stream. Unmapping waits for nothing. */
static bool may_overtake(const struct logged_call *freeing, const struct ledger_entry *block,
                         const struct logged_call *user)
{
    if (block->kind == MEMORY_MAPPED)
        return true;
    return block->kind == MEMORY_POOL && call_does(freeing, ACTION_FREE_IN_STREAM) &&
           freeing->record.stream != user->record.stream;
}

/* Only `possible`, since an event, which is not logged, may have made the free safe. */
static bool check_freed_while_queued(const struct log *log, const struct pointer *pointer,
                                     const struct ledger_entry *block, struct finding *finding)
{
    if (!block->freed_seq || (block->kind != MEMORY_POOL && block->kind != MEMORY_MAPPED))
        return false;
    const struct logged_call *freeing = ledger_freeing_call(log, block);
    if (!freeing || call_class(freeing) != CLASS_FREE || !may_overtake(freeing, block, pointer->call))
        return false;
    return finding_set(finding, CAUSE_FREED_BUFFER, POSSIBLE, "operand-freed-meanwhile",
                       "%s was then freed by %s (call %" PRIu64
                       "), which does not wait for this call's stream",
                       pointer->name, freeing->shape->api, freeing->seq);
}

/* A graph's launch allocates its blocks again, whatever has freed them, and other graphs may use the same
 * addresses in between. So only the size counts, of the block that the call itself was made with. */
static bool check_in_graph_memory(const struct log *log, const struct pointer *pointer,
                                  struct finding *finding)
{
    struct pointer as_made = *pointer;
    as_made.seq = pointer->call->seq;
    const struct ledger_entry *block = ledger_place(log, as_made.address, as_made.seq);
    if (!block || ledger_was_freed(block, as_made.seq))
        return false;
    return check_overrun(log, &as_made, block->address + block->size, LIKELY, finding);
}

static bool may_be_imported(const struct incident *incident, const struct pointer *pointer)
{
    return cpu_can_read(&incident->facts, pointer->address) != 1 &&
           ledger_may_be_imported(&incident->log, pointer->address, pointer->seq);
}

/* The ledger misses memory that is part of a module, or came from a call that is not hooked. So it supports
 * no more than `likely`. */
bool check_by_ledger(const struct incident *incident, const struct pointer *pointer, struct finding *finding)
{
    const struct log *log = &incident->log;
    if (!pointer_must_be_on_device(pointer) || !pointer->address)
        return false;
    const struct ledger_entry *block = ledger_place(log, pointer->address, pointer->seq);
    if (block && block->kind == MEMORY_GRAPH)
        return check_in_graph_memory(log, pointer, finding);
    bool is_live = block && !ledger_was_freed(block, pointer->seq);
    if (!is_live && may_be_imported(incident, pointer))
        return false;
    if (!block)
        return check_unallocated(incident, pointer, finding);
    /* An allocation that the ledger had no room for may have taken the freed block's place. */
    if (!is_live)
        return !log->header.dropped_allocations && check_freed(log, pointer, LIKELY, finding);
    if (check_overrun(log, pointer, pointer_reach(log, pointer, block), LIKELY, finding))
        return true;
    if (check_device(incident, pointer, block, finding))
        return true;
    bool was_queued = pointer->call != &incident->call;
    return was_queued && check_freed_while_queued(log, pointer, block, finding);
}
