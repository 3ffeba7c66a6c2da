/* Messages that point to a cause by themselves. */
#include <stdio.h>

#include "cli/import/formats.h"

static bool read_hint(struct reading *reading, const struct format *format, const char **at)
{
    (void)at;
    reading_message(reading, format->detail, "", "");
    return true;
}

/* TensorFlow and JAX refuse to go on. Paddle only warns. */
static bool read_cudnn_versions(struct reading *reading, const struct format *format, const char **at)
{
    struct version loaded, built;
    if (format->detail == LIKELY ? !scan(at, "%v", &loaded) || !seek(at, 80, "was compiled with: %v", &built)
                                 : !scan(at, "%v, but CUDNN version in your machine is %v", &built, &loaded))
        return false;
    reading_version(reading, PART_CUDNN, loaded, BASIS_LOADED);
    reading_message(reading,
                    format->detail == LIKELY ? MESSAGE_OTHER_CUDNN_REFUSED : MESSAGE_OTHER_CUDNN_TOLERATED,
                    version_text(loaded).text, version_text(built).text);
    return true;
}

static bool read_no_blas(struct reading *reading, const struct format *format, const char **at)
{
    (void)format, (void)at;
    struct failure failure = {0};
    failure_set_api(&failure, "cublasCreate");
    reading_tell(reading, &failure);
    return true;
}

/* The framework tried every way to do a convolution, and kept none of the statuses. */
static bool read_no_algorithm(struct reading *reading, const struct format *format, const char **at)
{
    reading_tell(reading, &(struct failure){.library = LIBRARY_CUDNN, .kind = CALL_CONV});
    return read_hint(reading, format, at);
}

static bool read_mismatched_product(struct reading *reading, const struct format *format, const char **at)
{
    struct numbers a, b;
    if (!scan(at, "(%l and %l)", &a, &b))
        return false;
    reading_message(reading, format->detail, numbers_text(&a).text, numbers_text(&b).text);
    return true;
}

static bool read_large_kernel(struct reading *reading, const struct format *format, const char **at)
{
    struct numbers input, kernel;
    if (!scan(at, "%l. Kernel size: %l", &input, &kernel))
        return false;
    reading_message(reading, format->detail, numbers_text(&input).text, numbers_text(&kernel).text);
    return true;
}

/* Fortran's numbering holds for the plain GEMMs only. */
static bool read_illegal_parameter(struct reading *reading, const struct format *format, const char **at)
{
    static const char *const names[] = {
        [1] = " (transa)", [2] = " (transb)", [3] = " (m)",    [4] = " (n)",
        [5] = " (k)",      [8] = " (lda)",    [10] = " (ldb)", [13] = " (ldc)"};
    struct word routine;
    int64_t number;
    if (!ahead(*at, 0, "%w", &routine) || !seek(at, 80, "parameter number %d had an illegal value", &number))
        return false;
    *(strstr(routine.text, "parameter") ?: strchr(routine.text, '\0')) = '\0';
    bool is_plain =
        routine.text[0] && strcmp(routine.text + 1, "GEMM") == 0 && (uint64_t)number < COUNT_OF(names);
    char parameter[64];
    snprintf(parameter, sizeof parameter, "%" PRId64 "%s", number,
             is_plain && names[number] ? names[number] : "");
    reading_message(reading, format->detail, parameter, routine.text);
    return true;
}

static void add_up_to(struct text *text, const char *at, const char *end, const char *ending)
{
    for (; at < end && !ahead(at, 0, ending); at++)
        if (!scan_is_blank(*at))
            text_add_char(text, *at);
}

static bool read_node(struct reading *reading, const struct format *format, const char **at)
{
    (void)format;
    const char *end = *at;
    if (!seek(&end, 80, "node."))
        return false;
    struct text node = TEXT_OVER(reading->node.text);
    add_up_to(&node, *at, end, "node.");
    text_add(&node, " node");
    *at = end;
    /* The name leads to the shapes in the model. */
    if (scan(at, "Name:") && seek(&end, 200, "Status Message:")) {
        text_add(&node, " ");
        add_up_to(&node, *at, end, "Status Message:");
    }
    return true;
}

/* clang-format off */
const struct format message_formats[] = {
    {"Loaded runtime CuDNN library:", read_cudnn_versions, LIKELY, NULL},
    {"Paddle is compiled with CUDNN", read_cudnn_versions, POSSIBLE, NULL},
    {"without BLAS support", read_no_blas, 0, NULL},
    {"mat1 and mat2 shapes cannot be multiplied", read_mismatched_product, MESSAGE_PRODUCT_MISMATCH, NULL},
    {"Calculated padded input size per channel:", read_large_kernel, MESSAGE_FILTER_TOO_LARGE, NULL},
    {"On entry to", read_illegal_parameter, MESSAGE_ILLEGAL_PARAMETER, NULL},
    {"Non-zero status code returned while running", read_node, 0, NULL},

    {"Unable to load any of {libcudnn", read_hint, MESSAGE_CUDNN_PART_NOT_LOADED, NULL},
    {"Could not locate cudnn_", read_hint, MESSAGE_CUDNN_PART_NOT_FOUND, NULL},
    {"Could not locate zlibwapi", read_hint, MESSAGE_ZLIB_NOT_FOUND, NULL},
    {"cuDNN version incompatibility", read_hint, MESSAGE_OTHER_CUDNN_THAN_PYTORCHS, NULL},
    {"possibly insufficient driver version", read_hint, MESSAGE_DRIVER_SUSPECTED, NULL},
    {"NVIDIA driver on your system is too old", read_hint, MESSAGE_DRIVER_TOO_OLD, NULL},
    {"Found no NVIDIA driver", read_hint, MESSAGE_NO_DRIVER, NULL},
    {"Driver/library version mismatch", read_hint, MESSAGE_NVML_MISMATCH, NULL},
    {"No CUDA GPUs are available", read_hint, MESSAGE_NO_GPU, NULL},
    {"is not compatible with the current PyTorch installation", read_hint, MESSAGE_NOT_BUILT_FOR_GPU, NULL},
    {"Cannot re-initialize CUDA in forked subprocess", read_hint, MESSAGE_FORKED, NULL},
    {"CUDA out of memory", read_hint, MESSAGE_ALLOCATOR_FULL, NULL},
    {"OOM when allocating tensor", read_hint, MESSAGE_ALLOCATOR_FULL, NULL},
    {"Out of memory allocating", read_hint, MESSAGE_ALLOCATOR_FULL, NULL},
    {"Out of memory while trying to allocate", read_hint, MESSAGE_ALLOCATOR_FULL, NULL},
    {"Out of memory error on GPU #", read_hint, MESSAGE_ALLOCATOR_FULL, NULL},
    {"Assertion srcIndex < srcSelectDimSize failed", read_hint, MESSAGE_INDEX_ASSERTION, NULL},
    {"Assertion t >= 0 && t < n_classes failed", read_hint, MESSAGE_LABEL_ASSERTION, NULL},
    {"has fallen off the bus", read_hint, MESSAGE_OFF_THE_BUS, NULL},
    {"Expected all tensors to be on the same device", read_hint, MESSAGE_MIXED_DEVICES, NULL},
    {"No valid execution plans", read_hint, MESSAGE_NO_PLAN, NULL},
    {"No execution plans support the graph", read_hint, MESSAGE_NO_PLAN, NULL},
    {"Failed to get convolution algorithm", read_hint, MESSAGE_NO_ALGORITHM_LISTED, NULL},
    {"Unable to find a valid cuDNN algorithm", read_hint, MESSAGE_EVERY_ALGORITHM_FAILED, NULL},
    {"Failed to allocate memory for requested buffer", read_hint, MESSAGE_ARENA_FULL, NULL},
    {"No algorithm worked!", read_no_algorithm, MESSAGE_EVERY_ALGORITHM_FAILED, NULL},
    {"was unable to find an engine to execute this computation", read_no_algorithm, MESSAGE_EVERY_ENGINE_FAILED, NULL},
    {0},
};
/* clang-format on */
