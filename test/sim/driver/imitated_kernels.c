/* Host versions of the few framework kernels that stand between a library call and its result. */
#include "common/kernel.h"
#include "driver/driver.h"

#include <string.h>

#define PARAMETER(run, index, type) (*(type *)(run)->parameters[index])

/* TensorFlow's ShuffleInTensor3Simple<float, P0, P1, P2>(count, input, sizes[3], output). */
static int shuffle_tensor(const struct kernel_run *run, const int order[3])
{
    size_t count = PARAMETER(run, 0, int), shape[3];
    const float *input = run->reach(PARAMETER(run, 1, void *), count * sizeof(float));
    const int *sizes = run->parameters[2];
    float *output = run->reach(PARAMETER(run, 3, void *), count * sizeof(float));
    if (!input || !output)
        return CU_ILLEGAL_ADDRESS;
    for (int axis = 0; axis < 3; axis++)
        shape[order[axis]] = sizes[axis];
    for (size_t i = 0; i < count; i++) {
        size_t at[] = {i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]};
        output[i] = input[(at[order[0]] * sizes[1] + at[order[1]]) * sizes[2] + at[order[2]]];
    }
    return 0;
}

static int swap_outer_axes(const struct kernel_run *run)
{
    return shuffle_tensor(run, (const int[]){2, 1, 0});
}

static int swap_inner_axes(const struct kernel_run *run)
{
    return shuffle_tensor(run, (const int[]){0, 2, 1});
}

/* darknet's fill_kernel(count, value, array, increment). */
static int fill(const struct kernel_run *run)
{
    size_t count = PARAMETER(run, 0, int), increment = PARAMETER(run, 3, int);
    float *array = run->reach(PARAMETER(run, 2, void *), ((count - 1) * increment + 1) * sizeof(float));
    if (count && !array)
        return CU_ILLEGAL_ADDRESS;
    for (size_t i = 0; i < count; i++)
        array[i * increment] = PARAMETER(run, 1, float);
    return 0;
}

/* darknet's add_bias_kernel(output, biases, batch, channels, pixels). */
static int add_bias(const struct kernel_run *run)
{
    size_t channels = PARAMETER(run, 3, int), pixels = PARAMETER(run, 4, int);
    size_t count = PARAMETER(run, 2, int) * channels * pixels;
    float *output = run->reach(PARAMETER(run, 0, void *), count * sizeof(float));
    const float *biases = run->reach(PARAMETER(run, 1, void *), channels * sizeof(float));
    if (!output || !biases)
        return CU_ILLEGAL_ADDRESS;
    for (size_t i = 0; i < count; i++)
        output[i] += biases[i / pixels % channels];
    return 0;
}

/* darknet's im2col_gpu_kernel(count, image, height, width, size, pad, stride, rows, columns, output). */
static int unfold_image(const struct kernel_run *run)
{
    int64_t height = PARAMETER(run, 2, int), width = PARAMETER(run, 3, int), size = PARAMETER(run, 4, int);
    int64_t pad = PARAMETER(run, 5, int), stride = PARAMETER(run, 6, int), columns = PARAMETER(run, 8, int);
    int64_t pixels = PARAMETER(run, 7, int) * columns, channels = PARAMETER(run, 0, int) / pixels;
    int64_t count = channels * size * size * pixels;
    const float *image = run->reach(PARAMETER(run, 1, void *), channels * height * width * sizeof(float));
    float *output = run->reach(PARAMETER(run, 9, void *), count * sizeof(float));
    if (!image || !output)
        return CU_ILLEGAL_ADDRESS;
    for (int64_t i = 0; i < count; i++) {
        int64_t pixel = i % pixels, tap = i / pixels % (size * size), channel = i / pixels / (size * size);
        int64_t y = pixel / columns * stride - pad + tap / size,
                x = pixel % columns * stride - pad + tap % size;
        bool inside = y >= 0 && y < height && x >= 0 && x < width;
        output[i] = inside ? image[(channel * height + y) * width + x] : 0;
    }
    return 0;
}

/* The scenarios' follow_label(truth, label), whose fault depends on what has run before it. */
static int follow_label(const struct kernel_run *run)
{
    const int64_t *label = run->reach(PARAMETER(run, 1, void *), sizeof *label);
    float *truth = label ? run->reach(PARAMETER(run, 0, float *) + *label, sizeof *truth) : NULL;
    if (!truth)
        return CU_ILLEGAL_ADDRESS;
    *truth = 1;
    return 0;
}

/* A row's name is a part of the mangled name. */
static const struct kernel kernels[] = {
    {"ShuffleInTensor3SimpleIfLi2ELi1ELi0E", swap_outer_axes, {4, 8, 12, 8}, false},
    {"ShuffleInTensor3SimpleIfLi0ELi2ELi1E", swap_inner_axes, {4, 8, 12, 8}, false},
    {"_Z12follow_labelPfPKx", follow_label, {8, 8}, false},
    {"_Z13wait_for_host", NULL, {8}, true},
    {"_Z11fill_kernelifPfi", fill, {4, 4, 8, 4}, false},
    {"_Z15add_bias_kernelPfS_iii", add_bias, {8, 8, 4, 4, 4}, false},
    {"_Z17im2col_gpu_kerneliPKfiiiiiiiPf", unfold_image, {4, 8, 4, 4, 4, 4, 4, 4, 4, 8}, false},
};

const struct kernel *imitated_kernel(const char *name)
{
    for (size_t i = 0; i < COUNT(kernels); i++)
        if (strstr(name, kernels[i].name))
            return &kernels[i];
    return NULL;
}
