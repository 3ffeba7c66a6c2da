/* How the free memory of PyTorch's pool lies in its segments. */
#ifndef VERDICT_ANALYSIS_FRAGMENTS_H
#define VERDICT_ANALYSIS_FRAGMENTS_H

#include "record/log/python_stacks.h"

/* Only segments with a live tensor count. PyTorch gives the others back before it fails, if it may. */
struct fragments {
    int64_t free, pieces, largest;
    bool is_expandable; /* the segments are mapped page by page */
    /* The line whose tensors lie in the segments with the most free memory; null if none is known. */
    const struct python_frame *pinning_line;
    int64_t pinned; /* the free memory of those segments */
};

/* False unless every tensor and every segment of that GPU is known. */
bool fragments_find(const struct log *log, int device, struct fragments *fragments);

#endif
