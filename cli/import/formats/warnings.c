/* Warnings that hold a failed call's status, after which the framework tries another way. */
#include "cli/import/formats.h"

/* TensorFlow and XLA ask for less and less until the driver agrees. Any other status is a real failure. */
static bool read_allocation(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {.standing = STANDING_RETRIED};
    if (!status_follows(match, &failure) || failure.status.cuda_code != CODE_OUT_OF_MEMORY)
        return false;
    /* The words after the name must not count as a second failure. */
    follows(match, ": out of memory");
    reading_tell(reading, &failure);
    return true;
}

/* PyTorch goes on to the convolution's next plan. */
static bool read_plan(struct reading *reading, const struct format *format, struct match *match)
{
    (void)format;
    struct failure failure = {.standing = STANDING_RETRIED};
    if (!status_follows(match, &failure))
        return false;
    if (failure.library == LIBRARY_CUDNN)
        failure.kind = CALL_CONV;
    reading_tell(reading, &failure);
    return true;
}

const struct format warning_formats[] = {
    {"failed to allocate .{0,60}? from device: (?: RESOURCE_EXHAUSTED: :? )?", read_allocation, 0, NULL},
    {"Plan failed with a cudnnException: .{0,400}? cudnn_status:", read_plan, 0, NULL},
    {"Plan failed with a CuDNNError: .{0,400}? cuDNN error:", read_plan, 0, NULL},
    {"Plan failed with an OutOfMemoryError: .{0,400}? CUDA", read_plan, 0, NULL},
    {0},
};
