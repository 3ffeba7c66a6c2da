/* What is known about NVIDIA's releases, GPUs and libraries. The rows are in verdict/tables/.
 * A toolkit is major * 10 + minor, and a capability 86 for sm_86. */
#ifndef VERDICT_TABLES_TABLES_H
#define VERDICT_TABLES_TABLES_H

#include <stddef.h>

#include "record/call/call.h"
#include "record/text.h"
#include "record/vendor/status.h"

/* A row that is not verified was recalled or inferred. It may be cited, but decides nothing alone. */
struct provenance {
    const char *source;
    bool verified;
};

/* Negative, 0 or positive. Parts that either lacks are not compared. */
int version_compare(struct version a, struct version b);

struct release {
    int toolkit;
    const char *driver;       /* that it shipped with */
    const char *least_driver; /* that can run it: from 11 on, the floor of its major */
    struct provenance provenance;
};

/* Null if there is no such release. For an unknown minor, the major's first. */
const struct release *release_find(struct version toolkit);

/* The toolkit that shipped a cuBLAS. Its minor is -1 where that cannot be told. */
struct version toolkit_of_cublas(struct version cublas);

/* A bound of 0 is none. */
struct bound {
    int value;
    struct provenance provenance;
};

struct generation {
    int capability; /* the row covers this one and those up to the next row's */
    const char *name;
    struct bound first_toolkit, last_toolkit;
    struct bound first_cudnn, last_cudnn; /* major * 100 + minor */
    /* The first toolkit whose binaries it is believed to run, though that was released before it. */
    int first_compatible_toolkit;
};

const struct generation *generation_find(int64_t capability);
/* The highest first cuDNN that is documented for this generation or an older one. 0 if there is none. */
int generation_documented_cudnn(const struct generation *generation);

/* The capability of the model whose name `text` begins with, or 0. `name`, unless it is null, gets the name
 * in its usual spelling and without its brand: "RTX 3060". */
int gpu_identify(const char *text, struct text *name);

enum symptom {
    SYMPTOM_REFUSAL = 1, /* NOT_SUPPORTED or a bad value */
    SYMPTOM_FAILURE = 2, /* any other status */
    SYMPTOM_BAD_ADDRESS = 4,
    SYMPTOM_MISALIGNED_ADDRESS = 8,
    SYMPTOM_WRONG_RESULT = 16,
    SYMPTOM_CRASH_OR_HANG = 32,
    SYMPTOM_SIGFPE = 64,
};

struct defect {
    enum library_kind library; /* cuBLAS's rows cover cuBLASLt too */
    struct version from, before;
    int first_capability, last_capability;
    unsigned symptoms;
    bool (*is_triggered_by)(const struct call *call); /* null if the trigger is not known, or not visible */
    const char *text;
    struct provenance provenance;
};

extern const struct defect defects[];
extern const size_t defect_count;

/* False unless the version is known well enough to be sure. An unknown capability is 0 or less. */
bool defect_is_in(const struct defect *defect, enum library_kind library, struct version version,
                  int64_t capability);

/* One of cuDNN's legacy convolution algorithms, and its limits in two dimensions. 0 is no limit. */
struct algorithm {
    const char *name;
    int numbers[3]; /* by enum conv_direction; -1 where there is none */
    bool not_implemented, needs_workspace, dilates, needs_nchw, needs_pad_below_filter;
    unsigned compute_types;  /* a bit for each enum data_type */
    unsigned square_filters; /* a bit for each size */
    int max_stride, max_filter, max_padded_input;
    struct provenance provenance;
};

const struct algorithm *algorithm_find(int64_t direction, int64_t number);

enum xid_blame { XID_APPLICATION, XID_HARDWARE, XID_FIRMWARE, XID_NOTHING };

/* An error that the kernel module writes to the kernel's log. */
struct xid {
    int number;
    enum xid_blame blame;
    const char *meaning;
    struct provenance provenance;
};

const struct xid *xid_find(int64_t number);

#endif
