/* cuBLASLt's layouts and matmul descriptors, shadowed as they are set. */
#ifndef SHIM_HOOKS_LT_DESCRIPTOR_H
#define SHIM_HOOKS_LT_DESCRIPTOR_H

#include "record/vendor/abi/cublas.h"
#include "shim/hooks/handler.h"

#define LT_BIAS_TYPE_DEFAULT (-1)

struct lt_descriptor {
    uint64_t key; /* equal for equal attributes. Of a pointer it holds only whether it is null */
    bool has_unknown_attribute;
    uint32_t own_size;    /* where the job provides the storage, else 0 */
    uint64_t fingerprint; /* of that storage */
    int64_t values[];     /* by attribute id */
};

/* The call's argument in that role. Null unless we saw it made. */
const struct lt_descriptor *lt_find(enum lt_kind kind, const struct event *event, enum role role);

#endif
