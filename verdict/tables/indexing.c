#include "verdict/tables/indexing.h"

#include <string.h>

#include "record/text.h"

/* Parts of names in PyTorch and its compiler, TensorFlow, XLA, Paddle, CuPy, llama.cpp and vLLM. */
static const char *const indexing[] = {
    "gather",          "scatter",           "embedding", "lookup",  "get_rows", "set_rows", "nll_loss",
    "crossentropy",    "cross_entropy",     "xent",      "one_hot", "onehot",   "take",     "put_kernel",
    "multinomial",     "ctc_loss",          "margin",    "unpool",  "segment",  "bincount", "histogram",
    "paged_attention", "reshape_and_cache", "index",
};

/* These have such a part for another reason: they count, or they move a collective's data. */
static const char *const others[] = {"elementwise_kernel_with_index", "nccl", "IndexList", "IndexPair"};

static bool has_any(const char *name, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(name, parts[i]))
            return true;
    return false;
}

bool kernel_indexes(const char *name)
{
    return has_any(name, indexing, COUNT_OF(indexing)) && !has_any(name, others, COUNT_OF(others));
}
