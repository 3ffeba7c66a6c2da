/* Messages of the frameworks that say something by themselves. verdict/tables/messages.def has what. */
#include "cli/import/formats.h"

bool read_message(struct reading *reading, const struct format *format, struct match *match)
{
    reading_message(reading, format->detail, field_name(match, 1).text, field_name(match, 2).text);
    return true;
}

static bool read_two_shapes(struct reading *reading, const struct format *format, struct match *match)
{
    reading_message(reading, format->detail, field_dims(match, 1).text, field_dims(match, 2).text);
    return true;
}

/* TensorFlow and JAX name the loaded version first, and refuse to go on. Paddle names it last, and only
 * warns. */
static bool read_cudnn_versions(struct reading *reading, const struct format *format, struct match *match)
{
    int loaded = 1, built = 2;
    if (format->detail == MESSAGE_OTHER_CUDNN_TOLERATED) {
        loaded = 2;
        built = 1;
    }
    reading_version(reading, PART_CUDNN, field_version(match, loaded), BASIS_LOADED);
    reading_message(reading, format->detail, field_name(match, loaded).text, field_name(match, built).text);
    return true;
}

/* The framework tried every way to do a convolution, and kept none of the statuses. */
static bool read_no_algorithm(struct reading *reading, const struct format *format, struct match *match)
{
    reading_tell(reading, &(struct failure){.library = LIBRARY_CUDNN, .kind = CALL_CONV});
    return read_message(reading, format, match);
}

/* Fortran's numbering holds for the plain GEMMs only. */
static bool read_illegal_parameter(struct reading *reading, const struct format *format, struct match *match)
{
    static const char *const names[] = {[1] = "transa", [2] = "transb", [3] = "m",    [4] = "n",
                                        [5] = "k",      [8] = "lda",    [10] = "ldb", [13] = "ldc"};
    struct word routine = field_name(match, 1), parameter;
    int64_t number = field_number(match, 2);
    struct text text = TEXT_OVER(parameter.text);
    text_add_int(&text, number);
    bool is_plain_gemm = routine.text[0] && strcmp(routine.text + 1, "GEMM") == 0;
    if (is_plain_gemm && (uint64_t)number < COUNT_OF(names) && names[number])
        text_printf(&text, " (%s)", names[number]);
    reading_message(reading, format->detail, parameter.text, routine.text);
    return true;
}

/* ONNX Runtime names the node before the status. The name leads to the shapes in the model. */
static bool read_node(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct text node = TEXT_OVER(reading->node.text);
    text_printf(&node, "%s node", field_name(match, 1).text);
    if (has_field(match, 2))
        text_printf(&node, " %s", field_name(match, 2).text);
    return true;
}

static bool note_memory_pools(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format, (void)match;
    reading->uses_memory_pools = true;
    return false;
}

/* clang-format off */
const struct format message_formats[] = {
    {"Loaded runtime CuDNN library: " VERSION " .{0,80}? was compiled with: " VERSION, read_cudnn_versions, MESSAGE_OTHER_CUDNN_REFUSED, NULL},
    {"Paddle is compiled with CUDNN " VERSION ", but CUDNN version in your machine is " VERSION, read_cudnn_versions, MESSAGE_OTHER_CUDNN_TOLERATED, NULL},
    {"mat1 and mat2 shapes cannot be multiplied \\(" LIST " and " LIST "\\)", read_two_shapes, MESSAGE_PRODUCT_MISMATCH, NULL},
    {"Calculated padded input size per channel: " SHAPE "\\. Kernel size: " SHAPE, read_two_shapes, MESSAGE_FILTER_TOO_LARGE, NULL},
    {"On entry to " NAME " (?: \\(\\) )? parameter number " INNER " .{0,40}? had an illegal value", read_illegal_parameter, MESSAGE_ILLEGAL_PARAMETER, NULL},
    {"Non-zero status code returned while running (.{1,80}?) node\\. (?: Name: (.{0,200}?) Status Message: )?", read_node, 0, NULL},
    {"cudaMalloc (?:FromPool)? Async", note_memory_pools, 0, NULL},
    {"cuMemAlloc (?:FromPool)? Async", note_memory_pools, 0, NULL},
    {"cudaMemPool", note_memory_pools, 0, NULL},
    {"cuMemPool", note_memory_pools, 0, NULL},
    {"cudaDeviceGet (?:Default)? MemPool", note_memory_pools, 0, NULL},

    {"cuDNN version incompatibility", read_message, MESSAGE_OTHER_CUDNN_THAN_PYTORCHS, NULL},
    {"possibly insufficient driver version", read_message, MESSAGE_DRIVER_SUSPECTED, NULL},
    {"Cannot re-initialize CUDA in forked subprocess", read_message, MESSAGE_FORKED, NULL},
    {"CUDA out of memory", read_message, MESSAGE_ALLOCATOR_FULL, NULL},
    {"OOM when allocating tensor", read_message, MESSAGE_ALLOCATOR_FULL, NULL},
    {"Out of memory (?: allocating | while trying to allocate | error on GPU \\d )", read_message, MESSAGE_ALLOCATOR_FULL, NULL},
    {"Expected all tensors to be on the same device", read_message, MESSAGE_MIXED_DEVICES, NULL},
    {"No (?: valid execution plans | execution plans support the graph )", read_message, MESSAGE_NO_PLAN, NULL},
    {"Failed to get convolution algorithm", read_message, MESSAGE_NO_ALGORITHM_LISTED, NULL},
    {"Unable to find a valid cuDNN algorithm", read_message, MESSAGE_EVERY_ALGORITHM_FAILED, NULL},
    {"Failed to allocate memory for requested buffer", read_message, MESSAGE_ARENA_FULL, NULL},
    {"No algorithm worked!", read_no_algorithm, MESSAGE_EVERY_ALGORITHM_FAILED, NULL},
    {"was unable to find an engine to execute this computation", read_no_algorithm, MESSAGE_EVERY_ENGINE_FAILED, NULL},
    {0},
};
/* clang-format on */
