/* Whether the parts of an installation support each other. Every command asks here, so they cannot disagree.
 */
#ifndef VERDICT_ANALYSIS_SUPPORT_H
#define VERDICT_ANALYSIS_SUPPORT_H

#include "verdict/verdict.h"

/* A version with no major above 0, or a capability of 0, is not known. */
struct installation {
    int64_t capability;
    struct version toolkit, cudnn;
    struct version driver;      /* its release: 550.54.14 */
    struct version driver_cuda; /* the newest CUDA that it supports */
};

enum pairing { TOOLKIT_WITH_GPU, CUDNN_WITH_GPU, DRIVER_WITH_TOOLKIT, PAIRING_COUNT };

/* Of the first of a pairing, for the second. */
enum fit {
    FIT_UNKNOWN, /* a version is missing */
    FIT_GOOD,
    FIT_BY_FAMILY, /* it is older than the GPU, but its code for the GPU's family is believed to run */
    FIT_TOO_OLD,
    FIT_TOO_NEW,
};

struct support {
    enum pairing pairing;
    enum fit fit;
    bool is_verified; /* the table's row for the bound that was passed */
    const char *id;   /* of the note */
    char text[256];   /* the versions that were compared */
    char needed[32];  /* "9.10 or earlier", where a GPU's bound was passed */
};

struct support support_of(const struct installation *installation, enum pairing pairing);

/* Too old or too new, by a verified row. */
bool support_is_lacking(const struct support *support);

#endif
