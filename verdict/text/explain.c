#include "verdict/text/explain.h"

struct explanation cause_explanation(enum cause cause)
{
    static const struct explanation explanations[CAUSE_COUNT] = {
#define EXPLAIN(cause, meaning, evidence) [CAUSE_##cause] = {meaning, evidence},
#include "verdict/text/explain.def"
#undef EXPLAIN
    };
    return explanations[cause];
}

enum key { CUDA, CUDNN, LIBRARY_MEANING, ANY_MEANING };

static const struct {
    enum key key;
    int first, last;
    struct status_explanation explanation;
} statuses[] = {
#define STATUS(key, first, last, meaning, causes) {key, first, last, {meaning, causes}},
#include "verdict/text/explain_statuses.def"
#undef STATUS
};

struct status_explanation status_explanation(struct status status)
{
    const int values[] = {
        [CUDA] = status.cuda_code,
        [CUDNN] = status.cudnn_code,
        [LIBRARY_MEANING] = status.cuda_code == CODE_NONE ? (int)status.meaning : CODE_NONE,
        [ANY_MEANING] = (int)status.meaning,
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (values[statuses[i].key] >= statuses[i].first && values[statuses[i].key] <= statuses[i].last)
            return statuses[i].explanation;
    return (struct status_explanation){
        "The call failed. cutriage has no more to say about this status by itself.", ""};
}
