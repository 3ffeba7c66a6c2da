/* The attributes of tensors, operations and variant packs. */
#include <string.h>

#include "shim/hooks/backend.h"
#include "shim/hooks/vendor_enums.h"

int64_t attribute_integer(const struct attribute *attribute, int64_t index)
{
    if (index >= attribute->count)
        return 0;
    switch (attribute->type) {
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
        return ((const int64_t *)attribute->values)[index];
    case CUDNN_TYPE_INT32:
    case CUDNN_TYPE_DATA_TYPE:
    case CUDNN_TYPE_CONVOLUTION_MODE:
    case CUDNN_TYPE_POINTWISE_MODE:
    case CUDNN_TYPE_TENSOR_REORDERING_MODE:
        return ((const int32_t *)attribute->values)[index];
    case CUDNN_TYPE_BOOLEAN:
        return ((const uint8_t *)attribute->values)[index];
    default:
        return 0;
    }
}

static enum gap read_real(const struct attribute *attribute, double *value)
{
    if (attribute->count > 0 && attribute->type == CUDNN_TYPE_FLOAT)
        *value = *(const float *)attribute->values;
    else if (attribute->count > 0 && attribute->type == CUDNN_TYPE_DOUBLE)
        *value = *(const double *)attribute->values;
    else
        return GAP_UNKNOWN_ATTRIBUTE;
    return GAP_NONE;
}

static enum gap read_type(const struct attribute *attribute, int64_t *type)
{
    *type = type_from_cudnn(attribute_integer(attribute, 0));
    return IS_FOREIGN(*type) ? GAP_UNKNOWN_TYPE : GAP_NONE;
}

static int64_t count_within(const struct attribute *attribute, int capacity)
{
    if (attribute->count < 0)
        return 0;
    return attribute->count > capacity ? capacity : attribute->count;
}

static enum gap read_list(const struct attribute *attribute, int64_t *list, int capacity)
{
    for (int i = 0; i < capacity; i++)
        list[i] = attribute_integer(attribute, i);
    return attribute->count > capacity ? GAP_UNKNOWN_ATTRIBUTE : GAP_NONE;
}

static enum gap set_tensor(struct backend_tensor *tensor, const struct attribute *attribute)
{
    int64_t value = attribute_integer(attribute, 0);
    switch (attribute->name) {
    case CUDNN_ATTR_TENSOR_DATA_TYPE:
        return read_type(attribute, &tensor->shape.type);
    case CUDNN_ATTR_TENSOR_DIMENSIONS:
        tensor->shape.rank = count_within(attribute, TENSOR_MAX_RANK);
        return read_list(attribute, tensor->shape.dims, TENSOR_MAX_RANK);
    case CUDNN_ATTR_TENSOR_STRIDES:
        return read_list(attribute, tensor->shape.strides, TENSOR_MAX_RANK);
    case CUDNN_ATTR_TENSOR_UNIQUE_ID:
        tensor->uid = value;
        return GAP_NONE;
    case CUDNN_ATTR_TENSOR_IS_VIRTUAL:
        tensor->is_virtual = value;
        return GAP_NONE;
    case CUDNN_ATTR_TENSOR_IS_BY_VALUE:
        tensor->is_by_value = value;
        return GAP_NONE;
    case CUDNN_ATTR_TENSOR_VECTOR_COUNT:
        return value > 1 ? GAP_VECTORISED : GAP_NONE;
    case CUDNN_ATTR_TENSOR_REORDERING_MODE:
        return value ? GAP_REORDERED : GAP_NONE;
    case CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT:
    case CUDNN_ATTR_TENSOR_VECTORIZED_DIMENSION:
        return GAP_NONE;
    default:
        return GAP_UNKNOWN_ATTRIBUTE;
    }
}

static enum gap set_convolution(struct backend_convolution *convolution, const struct attribute *attribute)
{
    int64_t value = attribute_integer(attribute, 0);
    switch (attribute->name) {
    case CUDNN_ATTR_CONVOLUTION_COMP_TYPE:
        return read_type(attribute, &convolution->compute);
    case CUDNN_ATTR_CONVOLUTION_CONV_MODE:
        convolution->flip = flip_from_cudnn(value);
        return GAP_NONE;
    case CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS:
        convolution->rank = value >= 0 && value <= CONV_MAX_SPATIAL ? value : 0;
        return convolution->rank == value ? GAP_NONE : GAP_UNKNOWN_ATTRIBUTE;
    case CUDNN_ATTR_CONVOLUTION_DILATIONS:
        return read_list(attribute, convolution->dilation, CONV_MAX_SPATIAL);
    case CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES:
        return read_list(attribute, convolution->stride, CONV_MAX_SPATIAL);
    case CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS:
        return read_list(attribute, convolution->pad, CONV_MAX_SPATIAL);
    case CUDNN_ATTR_CONVOLUTION_POST_PADDINGS:
        return read_list(attribute, convolution->pad_end, CONV_MAX_SPATIAL);
    default:
        return GAP_UNKNOWN_ATTRIBUTE;
    }
}

static enum gap set_pointwise(struct backend_pointwise *pointwise, const struct attribute *attribute)
{
    switch (attribute->name) {
    case CUDNN_ATTR_POINTWISE_MODE:
        pointwise->mode = attribute_integer(attribute, 0);
        return GAP_NONE;
    case CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP:
        return read_real(attribute, &pointwise->lower_clip);
    case CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP:
        return read_real(attribute, &pointwise->upper_clip);
    case CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE:
        return read_real(attribute, &pointwise->lower_slope);
    case CUDNN_ATTR_POINTWISE_MATH_PREC:
    case CUDNN_ATTR_POINTWISE_NAN_PROPAGATION:
    case CUDNN_ATTR_POINTWISE_ELU_ALPHA ... CUDNN_ATTR_POINTWISE_AXIS:
        return GAP_NONE;
    default:
        return GAP_UNKNOWN_ATTRIBUTE;
    }
}

static enum gap attach(const struct attribute *attribute, enum part_kind kind, void *copy, size_t size)
{
    const struct backend_part *child = backend_find((uint64_t)attribute_integer(attribute, 0), kind);
    if (!child)
        return GAP_UNKNOWN_DESCRIPTOR;
    /* Every member of the union starts where the tensor does. */
    memcpy(copy, &child->tensor, size);
    return child->gap;
}

static enum gap attach_tensor(struct backend_operation *operation, enum operand operand,
                              const struct attribute *attribute)
{
    return attach(attribute, PART_TENSOR, &operation->tensors[operand], sizeof *operation->tensors);
}

static enum gap set_operation(struct backend_operation *operation, const struct attribute *attribute)
{
    switch (attribute->name) {
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA:
    case CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1:
        return read_real(attribute, &operation->alpha);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA:
    case CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2:
        return read_real(attribute, &operation->beta);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X:
    case CUDNN_ATTR_OPERATION_POINTWISE_XDESC:
        return attach_tensor(operation, OPERAND_A, attribute);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW:
    case CUDNN_ATTR_OPERATION_POINTWISE_BDESC:
        return attach_tensor(operation, OPERAND_B, attribute);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY:
    case CUDNN_ATTR_OPERATION_POINTWISE_YDESC:
        return attach_tensor(operation, OPERAND_C, attribute);
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC:
        return attach(attribute, PART_CONVOLUTION, &operation->convolution, sizeof operation->convolution);
    case CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR:
        return attach(attribute, PART_POINTWISE, &operation->pointwise, sizeof operation->pointwise);
    case CUDNN_ATTR_OPERATION_POINTWISE_DXDESC ... CUDNN_ATTR_OPERATION_POINTWISE_TDESC:
        return GAP_FUSION;
    default:
        return GAP_UNKNOWN_ATTRIBUTE;
    }
}

void backend_set_part(struct backend_part *part, const struct attribute *attribute)
{
    if (part->kind == PART_TENSOR)
        widen_gap(&part->gap, set_tensor(&part->tensor, attribute));
    else if (part->kind == PART_CONVOLUTION)
        widen_gap(&part->gap, set_convolution(&part->convolution, attribute));
    else if (part->kind == PART_POINTWISE)
        widen_gap(&part->gap, set_pointwise(&part->pointwise, attribute));
    else if (part->kind == PART_OPERATION)
        widen_gap(&part->gap, set_operation(&part->operation, attribute));
}

static uint8_t read_pack_list(struct backend_pack *pack, const struct attribute *attribute, int64_t *list)
{
    int64_t count = count_within(attribute, PACK_CAPACITY);
    for (int i = 0; i < count; i++)
        list[i] = attribute_integer(attribute, i);
    if (count < attribute->count)
        widen_gap(&pack->gap, GAP_UNKNOWN_POINTERS);
    return (uint8_t)count;
}

void backend_set_pack(struct backend_pack *pack, const struct attribute *attribute)
{
    switch (attribute->name) {
    case CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS:
        pack->uid_count = read_pack_list(pack, attribute, pack->uids);
        break;
    case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
        pack->pointer_count = read_pack_list(pack, attribute, pack->pointers);
        break;
    case CUDNN_ATTR_VARIANT_PACK_WORKSPACE:
        pack->workspace = (uint64_t)attribute_integer(attribute, 0);
        break;
    case CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS ... CUDNN_ATTR_VARIANT_PACK_OVERRIDE_STRIDES:
        widen_gap(&pack->gap, attribute->count ? GAP_DYNAMIC_SHAPES : GAP_NONE);
        break;
    case CUDNN_ATTR_VARIANT_PACK_INTERMEDIATES:
        break;
    default:
        widen_gap(&pack->gap, GAP_UNKNOWN_ATTRIBUTE);
    }
}
