/* cuDNN's backend descriptors, whose getters do not give back a graph or its pointers. Attaching one to
 * another copies its values, since a child may be destroyed, and its address reused, while the parent lives.
 */
#ifndef SHIM_HOOKS_BACKEND_H
#define SHIM_HOOKS_BACKEND_H

#include "record/vendor/abi/cudnn.h"
#include "shim/hooks/handler.h"

#define PACK_CAPACITY 12

/* Why a descriptor does not fit the model. A parent takes on its children's. */
enum gap {
    GAP_NONE,
    GAP_VECTORISED,
    GAP_REORDERED,
    GAP_SCATTERED_GROUPS,
    GAP_FUSION,
    GAP_DYNAMIC_SHAPES,
    GAP_POINTWISE,
    GAP_REDUCTION,
    GAP_POOLING,
    GAP_NORMALISATION,
    GAP_MATMUL,
    GAP_ATTENTION,
    GAP_SERIALISED_PLAN,
    GAP_UNKNOWN_POINTERS,
    GAP_UNKNOWN_TYPE,
    GAP_UNKNOWN_ATTRIBUTE,
    GAP_UNKNOWN_OPERATION,
    GAP_UNKNOWN_DESCRIPTOR,
    GAP_COUNT
};

/* The later of two gaps says more. */
static inline void widen_gap(uint8_t *gap, enum gap other)
{
    *gap = other > *gap ? other : *gap;
}

struct backend_tensor {
    struct tensor shape;
    int64_t uid;
    bool is_virtual, is_by_value;
};

struct backend_convolution {
    int64_t compute, flip, rank;
    int64_t pad[CONV_MAX_SPATIAL], pad_end[CONV_MAX_SPATIAL];
    int64_t stride[CONV_MAX_SPATIAL], dilation[CONV_MAX_SPATIAL];
};

struct backend_pointwise {
    int64_t mode;
    double lower_clip, upper_clip, lower_slope;
};

/* A pointwise operation computes tensors[C] from alpha tensors[A] and beta tensors[B]. */
struct backend_operation {
    struct backend_tensor tensors[OPERAND_C + 1];
    double alpha, beta;
    union {
        struct backend_convolution convolution;
        struct backend_pointwise pointwise;
    };
};

/* In the type that cuDNN's legacy API would take. */
union host_scalar {
    float narrow;
    double wide;
};

/* What an operation graph computes. */
struct backend_graph {
    uint64_t key;
    struct graph_shape {
        int64_t kind, compute, bias, activation;
        struct conv conv;
    } shape;
    unsigned packed_operands; /* a bit for each one that the variant pack gives */
    int64_t uids[OPERAND_ALPHA + 1];
    union host_scalar alpha, beta;
};

static inline bool graph_is_packed(const struct backend_graph *graph, enum operand operand)
{
    return graph->packed_operands >> operand & 1;
}

/* A graph on its way through heuristics, an engine and its configuration to a plan. */
struct backend_choice {
    struct backend_graph graph;
    int64_t engine, workspace;
    bool sums_directly; /* the job has read its numerical notes, and they show no FFT, Winograd or the like */
    /* A job learns which engine the heuristics chose only after it has made the plan. These lead from the
     * engine that it asks to that plan; copies of one choice have the same serial number. */
    uint64_t serial, filled_from, attached_to;
};

enum part_kind {
    PART_TENSOR,
    PART_CONVOLUTION,
    PART_POINTWISE,
    PART_OPERATION,
    PART_CHOICE,
    PART_OTHER,
    PART_ANY
};

/* Any descriptor but a variant pack. */
struct backend_part {
    int32_t type;
    uint8_t kind, gap;
    union {
        struct backend_tensor tensor;
        struct backend_convolution convolution;
        struct backend_pointwise pointwise;
        struct backend_operation operation;
        struct backend_choice choice;
    };
};

/* Made anew for every execution, so it is kept apart and small. */
struct backend_pack {
    uint8_t gap, uid_count, pointer_count;
    uint64_t workspace;
    int64_t uids[PACK_CAPACITY], pointers[PACK_CAPACITY];
};

/* The values of a SetAttribute or GetAttribute call that succeeded. */
struct attribute {
    int32_t name, type;
    int64_t count;
    const void *values;
};

/* backend.c. Null unless it is a live descriptor of that kind. */
struct backend_part *backend_find(uint64_t address, enum part_kind kind);
const struct backend_pack *backend_find_pack(uint64_t address);

/* backend_attributes.c. An element that is absent, or of a type that we cannot read, is 0. */
int64_t attribute_integer(const struct attribute *attribute, int64_t index);
void backend_set_part(struct backend_part *part, const struct attribute *attribute);
void backend_set_pack(struct backend_pack *pack, const struct attribute *attribute);

/* backend_choice.c */
void backend_set_choice(struct backend_part *part, uint64_t address, const struct attribute *attribute);
void backend_get_choice(struct backend_part *part, uint64_t address, const struct attribute *attribute);
/* All of an engine's numerical notes. */
void backend_learn_notes(struct backend_choice *engine, const int32_t *notes, int64_t count);

/* backend_graph.c. Both return what the graph lacks. */
enum gap backend_lower_graph(struct backend_graph *graph, const struct attribute *operations);
enum gap backend_lower_operation(struct graph_shape *shape, const struct backend_part *operation);

void backend_lower_settings(struct conv *conv, const struct backend_convolution *convolution);

/* backend_call.c */
void backend_describe_finalise(const struct event *event, struct call *call);
bool backend_sums_directly(const struct event *execution);
void backend_describe_query(const struct event *event, struct call *call);
void backend_describe_setter(const struct event *event, struct call *call);

#endif
