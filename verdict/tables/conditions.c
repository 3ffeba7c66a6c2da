#include "verdict/tables/conditions.h"

#include <ctype.h>
#include <fnmatch.h>

#include "record/text.h"

static const struct mistake bad_row = {
    "an index was out of range in a GPU kernel", "check-indices",
    "check that every token id, position or other index is at least 0 and below the size of the embedding or "
    "tensor that it picks from"};
static const struct mistake bad_index = {
    "an index was out of range in a GPU kernel", "check-indices",
    "check the smallest and the largest index against the size of the tensor that they index"};
static const struct mistake bad_label = {
    "a class label was out of range in a GPU kernel", "check-labels",
    "check that every label is at least 0 and below the number of outputs, or equals ignore_index; labels "
    "that count from 1, or are padded with -1, do this"};
static const struct mistake bad_target = {
    "a target of a binary loss was not between 0 and 1", "check-targets",
    "check that the targets are between 0 and 1; a mask that holds 255 does this"};
static const struct mistake bad_loss_input = {
    "an input of a binary loss was NaN, or not between 0 and 1", "check-probabilities",
    "look for NaN in the model's output; if it has no sigmoid, use the loss that takes logits"};
static const struct mistake bad_distribution = {
    "the probabilities to sample from were NaN, infinite, negative or all 0", "check-probabilities",
    "look for NaN or Inf in the logits, as from an overflow in float16, a temperature of 0, or a mask that "
    "leaves no choice"};
static const struct mistake bad_probability = {
    "a probability was out of range in a GPU kernel", "check-probabilities",
    "check that every probability is between 0 and 1, and is not NaN"};
static const struct mistake bad_count = {
    "a count or a size did not fit its data in a GPU kernel", "check-counts",
    "check that no count or offset is negative, and that they add up to the size of the data"};
static const struct mistake not_finite = {
    "a GPU kernel met NaN or Inf", "find-first-nan",
    "find the first step that gives NaN or Inf; --verify checks GEMMs and convolutions for that"};

/* The first that matches wins. The exact ones are PyTorch's, and the loose ones at the end anybody's. */
static const struct condition conditions[] = {
    {"*srcindex<srcselectdimsize*", &bad_row, "indexSelect"},
    {"*ind<ind_dim_size*", &bad_row, "vectorized_gather"},
    {"*dstindex<dst*dimsize*", &bad_index, NULL},
    {"*idx_dim<index_size*", &bad_index, "scatter_gather"},
    {"*index<sizes\\[i\\]*", &bad_index, "index_elementwise_kernel"},
    {"indexoutofbounds:*", &bad_index, "triton_"},
    {"*<n_classes*", &bad_label, NULL},
    {"*invalidtargetindex*", &bad_label, NULL},
    {"*target_val>=zero*", &bad_target, "binary_cross_entropy"},
    {"*input_val>=zero*", &bad_loss_input, "binary_cross_entropy"},
    {"*input>=0.&&*input<=1.*", &bad_loss_input, NULL},
    {"*probabilitytensorcontains*", &bad_distribution, "assert_async"},
    {"*invalidmultinomialdistribution*", &bad_distribution, NULL},
    {"*cumdist\\[*\\]>*", &bad_distribution, NULL},
    {"*sum>acczero*", &bad_distribution, NULL},
    {"0<=p*&&p*<=1", &bad_probability, "bernoulli"},
    {"*repeat>=0*", &bad_count, NULL},
    {"*result_size==cumsum_ptr*", &bad_count, NULL},
    {"*totalelements<=srcsize*", &bad_count, NULL},

    {"*label*[<>]*", &bad_label, NULL},
    {"*outofbound*", &bad_index, NULL},
    {"*index*outofrange*", &bad_index, NULL},
    {"*index*[<>]*", &bad_index, NULL},
    {"*indices*[<>]*", &bad_index, NULL},
    {"!*isnan(*", &not_finite, NULL},
    {"!*isinf(*", &not_finite, NULL},
    {"isfinite(*", &not_finite, NULL},
};

const struct condition *condition_find(const char *text)
{
    char buffer[1024];
    struct text plain = TEXT_OVER(buffer);
    for (const char *at = text; *at; at++)
        if (*at != ' ')
            text_add_char(&plain, (char)tolower((unsigned char)*at));
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        if (fnmatch(conditions[i].pattern, buffer, 0) == 0)
            return &conditions[i];
    return NULL;
}
