/* Lists of sizes, on their way from a message to a SPEC. */
#ifndef CLI_IMPORT_SHAPES_H
#define CLI_IMPORT_SHAPES_H

#include "record/call/call.h"

struct numbers {
    int count;
    int64_t items[TENSOR_MAX_RANK];
};

/* "4x3x32x32", as a value to pass straight to a printf. */
struct numbers_text {
    char text[TENSOR_MAX_RANK * 21];
};
struct numbers_text numbers_text(const struct numbers *numbers);

/* Moves the last axis to second place: NHWC to NCHW. */
void numbers_channels_first(struct numbers *dims);

/* The number of groups in which a filter fits an input, or 1 if there is none. */
int64_t groups_that_fit(const struct numbers *x, const struct numbers *w);

const char *layout_name(bool channels_last);

#endif
