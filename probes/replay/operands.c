#include "probes/replay/operands.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/reference/numbers.h"
#include "record/text.h"

#define MATRIX_ALIGNMENT 16
#define SMALL_BUFFER 4096
#define REFERENCE_MEMORY ((size_t)256 << 20)

/* A made-up address is the operand's number plus one, a bit that marks its array of pointers, and an offset.
 */
#define OPERAND_SHIFT 58
#define IN_POINTERS (UINT64_C(1) << (OPERAND_SHIFT - 1))

static int64_t operand_type(const struct call *call, enum operand operand)
{
    if (call->kind == CALL_COPY)
        return operand <= OPERAND_B ? TYPE_U8 : TYPE_NONE;
    if (operand == OPERAND_WORKSPACE)
        return TYPE_NONE;
    if (operand == OPERAND_BIAS)
        return call->bias;
    if (operand == OPERAND_ALPHA || operand == OPERAND_BETA)
        return call_scalar_type(call);
    if (operand >= OPERAND_SCALE_A)
        return call_extent(call, operand) ? TYPE_F32 : TYPE_NONE;
    if (call->kind == CALL_GEMM)
        return gemm_matrix(&call->gemm, operand)->type;
    const struct tensor *tensor = conv_tensor(&call->conv, operand);
    return tensor->rank ? tensor->type : TYPE_NONE;
}

const char *operand_label(const struct call *call, enum operand operand)
{
    static const char *const gemm[OPERAND_COUNT] = {"A",       "B",       "C",       "workspace",
                                                    "addend",  "bias",    "alpha",   "beta",
                                                    "scale_a", "scale_b", "scale_c", "scale_addend"};
    static const char *const conv[] = {"x", "w", "y", "workspace", "z"};
    if (call->kind == CALL_COPY)
        return operand == OPERAND_A ? "source" : "destination";
    return call->kind == CALL_CONV && operand < COUNT_OF(conv) ? conv[operand] : gemm[operand];
}

static bool is_on_host(const struct call *call, enum operand operand)
{
    if (call->kind != CALL_COPY)
        return (operand == OPERAND_ALPHA || operand == OPERAND_BETA) &&
               !(call->kind == CALL_GEMM && call->gemm.device_scalars);
    int64_t kind = call->copy.kind;
    if (operand == OPERAND_A)
        return kind == COPY_H2H || kind == COPY_H2D || kind == COPY_INFERRED;
    return kind == COPY_H2H || kind == COPY_D2H;
}

/* A type without a name here is given room for the widest that there is. */
static int64_t room_for(int64_t type)
{
    return type_size(type) ? type_size(type) : type_size(TYPE_C64);
}

static void lay_out_matrices(const struct gemm *gemm, enum operand operand, struct buffer *buffer)
{
    int64_t stride = gemm_matrix(gemm, operand)->stride, element = room_for(buffer->type);
    int64_t span = saturated_product(gemm_span(gemm, operand), element);
    int64_t later = gemm->batch > 1 ? gemm->batch - 1 : 0;
    if (span <= 0)
        span = element;
    if (gemm->batching == BATCHING_POINTERS) {
        buffer->pitch = saturated_sum(span, MATRIX_ALIGNMENT - 1) / MATRIX_ALIGNMENT * MATRIX_ALIGNMENT;
        buffer->size = saturated_product(buffer->pitch, later + 1);
        return;
    }
    int64_t rest = saturated_product(saturated_product(saturated_abs(stride), element), later);
    buffer->size = saturated_sum(span, rest);
    buffer->lead = stride < 0 ? rest : 0;
}

struct buffer buffer_of(const struct call *call, enum operand operand)
{
    struct buffer buffer = {.type = operand_type(call, operand), .on_host = is_on_host(call, operand)};
    if (buffer.type == TYPE_NONE)
        return buffer;
    if (call->kind == CALL_GEMM && operand <= OPERAND_ADDEND) {
        lay_out_matrices(&call->gemm, operand, &buffer);
        return buffer;
    }
    buffer.size = call_extent(call, operand);
    if (buffer.size < 0 && call->kind == CALL_CONV)
        buffer.size =
            saturated_product(tensor_elements(conv_tensor(&call->conv, operand)), room_for(buffer.type));
    if (buffer.size <= 0)
        buffer.size = SMALL_BUFFER;
    return buffer;
}

/* For zero and the normal numbers that the narrower format holds exactly. */
static uint32_t narrowed(float value, int exponent_bits, int mantissa_bits)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t rebias = (127 - ((1U << (exponent_bits - 1)) - 1)) << 23;
    uint32_t magnitude = value == 0 ? 0 : ((bits & INT32_MAX) - rebias) >> (23 - mantissa_bits);
    return (bits >> 31) << (exponent_bits + mantissa_bits) | magnitude;
}

/* For the integers, and the floats that C has no type for. */
static uint32_t bits_of(int64_t type, double value)
{
    switch (type) {
    case TYPE_F16:
        return narrowed((float)value, 5, 10);
    case TYPE_BF16:
        return narrowed((float)value, 8, 7);
    case TYPE_F8_E4M3:
        return narrowed((float)value, 4, 3);
    case TYPE_F8_E5M2:
        return narrowed((float)value, 5, 2);
    default:
        return (uint32_t)(int32_t)value;
    }
}

void encode_number(int64_t type, const double parts[2], unsigned char *to)
{
    if (type == TYPE_F64 || type == TYPE_C64) {
        memcpy(to, parts, type_size(type));
    } else if (type == TYPE_F32 || type == TYPE_C32) {
        const float floats[2] = {(float)parts[0], (float)parts[1]};
        memcpy(to, floats, type_size(type));
    } else {
        uint32_t bits = bits_of(type, parts[0]);
        memcpy(to, &bits, type_size(type));
    }
}

int generated_scalar(const struct call *call, enum operand operand)
{
    return operand == OPERAND_ALPHA || operand_type(call, OPERAND_ADDEND) != TYPE_NONE;
}

static bool generate(struct operands *operands, enum operand operand)
{
    const struct call *call = &operands->plan->call;
    const struct buffer *buffer = &operands->buffers[operand];
    int64_t element = room_for(buffer->type), count = (buffer->size - 1) / element + 1;
    count = MIN(count, GENERATED_PERIOD);
    unsigned char *bytes = calloc(count, element);
    operands->contents[operand] = (struct contents){bytes, count * element};
    for (int64_t i = 0; bytes && type_size(buffer->type) && i < count; i++) {
        double parts[2] = {0, 0};
        if (operand == OPERAND_ALPHA || operand == OPERAND_BETA)
            parts[0] = generated_scalar(call, operand);
        else
            numbers_generate(buffer->type, GENERATED_SEED + operand, i, 0, (struct destination){parts, 1, 1});
        encode_number(buffer->type, parts, bytes + i * element);
    }
    return bytes != NULL;
}

void contents_read(const struct contents *contents, int64_t offset, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t start = (size_t)(offset + (int64_t)done) % (size_t)contents->period;
        size_t part = MIN(size - done, (size_t)contents->period - start);
        memcpy((char *)to + done, contents->bytes + start, part);
        done += part;
    }
}

static uint64_t made_up_address(enum operand operand, int64_t offset)
{
    return ((uint64_t)(operand + 1) << OPERAND_SHIFT) + (uint64_t)offset;
}

int64_t operands_offset(uint64_t address)
{
    return address & IN_POINTERS ? -1 : (int64_t)(address & (IN_POINTERS - 1));
}

static bool read_made_up(void *context, enum memory_space space, uint64_t address, void *to, size_t size)
{
    (void)space;
    const struct operands *operands = context;
    uint64_t operand = (address >> OPERAND_SHIFT) - 1;
    if (operand >= OPERAND_COUNT || !operands->contents[operand].bytes)
        return false;
    if (!(address & IN_POINTERS)) {
        contents_read(&operands->contents[operand], operands_offset(address), to, size);
        return true;
    }
    int64_t first = operands_offset(address - IN_POINTERS) / (int64_t)sizeof(uint64_t);
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)to)[i] =
            made_up_address(operand, (first + (int64_t)i) * operands->buffers[operand].pitch);
    return true;
}

static bool is_saved(const struct plan *plan, enum operand operand)
{
    return plan->saved && plan->saved->operands[operand].bytes;
}

bool operands_open(struct operands *operands, const struct plan *plan)
{
    *operands = (struct operands){.plan = plan, .reader = {read_made_up, operands}};
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        /* A scale that is left out means 1. */
        if (operand >= OPERAND_SCALE_A && !is_saved(plan, operand))
            continue;
        operands->buffers[operand] = buffer_of(&plan->call, operand);
        if (is_saved(plan, operand))
            operands->contents[operand] = plan->saved->operands[operand];
        else if (operands->buffers[operand].size && !generate(operands, operand))
            return false;
    }
    return true;
}

void operands_close(struct operands *operands)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        if (!is_saved(operands->plan, operand))
            free(operands->contents[operand].bytes);
}

bool operand_is_read(const struct operands *operands, enum operand operand)
{
    if (operand != call_result_operand(&operands->plan->call))
        return true;
    double beta[2] = {0, 0};
    if (operands->buffers[OPERAND_BETA].size && !operands->buffers[OPERAND_ADDEND].size)
        numbers_decode(operands->buffers[OPERAND_BETA].type, operands->contents[OPERAND_BETA].bytes, 0,
                       (struct destination){beta, 1, 1});
    return beta[0] != 0 || beta[1] != 0;
}

struct reference_request operands_request(const struct operands *operands, double seconds)
{
    struct reference_request request = {.call = &operands->plan->call,
                                        .reader = &operands->reader,
                                        .seconds = seconds,
                                        .memory_limit = REFERENCE_MEMORY};
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        const struct buffer *buffer = &operands->buffers[operand];
        if (buffer->size)
            request.addresses[operand] =
                made_up_address(operand, buffer->pitch ? (int64_t)IN_POINTERS : buffer->lead);
    }
    return request;
}
