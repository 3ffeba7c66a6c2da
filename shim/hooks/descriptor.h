/* cuDNN's legacy descriptors, shadowed as they are set. The getters are slow, and crash on a wild one. */
#ifndef SHIM_HOOKS_DESCRIPTOR_H
#define SHIM_HOOKS_DESCRIPTOR_H

#include "record/vendor/abi/cudnn.h"
#include "shim/hooks/handler.h"
#include "shim/hooks/shadow.h"

/* In the vendor's terms, and zero where unused, so that the bytes can be hashed. */
struct tensor_settings {
    int32_t type;
    int32_t rank;
    int32_t format; /* FORMAT_STRIDED where `strides` holds */
    int32_t dims[TENSOR_MAX_RANK];
    int32_t strides[TENSOR_MAX_RANK];
};

struct convolution_settings {
    int32_t type;
    int32_t rank;
    int32_t mode;
    int32_t pads[CONV_MAX_SPATIAL], strides[CONV_MAX_SPATIAL], dilations[CONV_MAX_SPATIAL];
    int32_t groups; /* 0 until it is set */
    int32_t math;
};

enum { FORMAT_STRIDED = -1, FORMAT_NCHW = CUDNN_TENSOR_NCHW, FORMAT_NHWC = CUDNN_TENSOR_NHWC };

struct descriptor {
    uint64_t key;
    union {
        struct tensor_settings tensor;
        struct convolution_settings convolution;
        int32_t activation;
    };
};

HIDDEN extern const struct shadow_map descriptors;

/* False if it was never set. */
bool tensor_from_settings(const struct tensor_settings *settings, struct tensor *tensor);

/* Begins the model of a setter that failed: the one part of a convolution that it was given. */
void describe_one_descriptor(struct call *call);

/* These mark the call as unmodelled where they must. */
void describe_tensor(const struct tensor_settings *settings, struct tensor *tensor, struct call *call);
void describe_convolution(const struct convolution_settings *settings, struct call *call);

#endif
