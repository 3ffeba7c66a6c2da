/* Carries a plan out on a GPU, in a fresh process. */
#ifndef PROBES_REPLAY_ATTEMPT_H
#define PROBES_REPLAY_ATTEMPT_H

#include "probes/numbers/compare.h"
#include "probes/replay/plan.h"
#include "probes/replay/vendor.h"
#include "record/log/incident.h"

/* What stays the same from one attempt to the next. */
struct rig {
    struct library_choice libraries;
    const char *uuid; /* of the GPU or MIG slice to use if it is here; else `device` is used */
    int device;
    int64_t time_limit; /* for a small call. A large one and starting up get more */
};

enum outcome {
    OUTCOME_NO_GPU,
    OUTCOME_NOT_RUN, /* a library or function is missing, or the operands do not fit */
    OUTCOME_WORKED,
    OUTCOME_FAILED,
    OUTCOME_WRONG_RESULT,
    OUTCOME_CRASHED,
    OUTCOME_HUNG,
};

struct attempt {
    enum outcome outcome;
    bool reached;       /* CUDA and the library started, so the outcome is about the call */
    bool lacks_library; /* it is not on the loader's path */
    char function[64];  /* the last that was called */
    enum library_kind function_library;
    int32_t status;
    char detail[512];
    int64_t workspace; /* the bytes that the call was given */
    int pid, device;
    struct comparison comparison;
    struct library_entry driver, library;
    char facts[20000]; /* about the driver and the GPU */
};

/* The numbers are checked for about `compare_seconds`, or not at all for 0. */
void attempt_run(const struct rig *rig, const struct plan *plan, double compare_seconds,
                 struct attempt *attempt);

static inline bool outcome_is_failure(enum outcome outcome)
{
    return outcome >= OUTCOME_FAILED;
}

/* A variation whose numbers were not compared says nothing about wrong ones. */
static inline bool attempt_evades(const struct attempt *attempt, const struct attempt *failure)
{
    return failure->outcome == OUTCOME_WRONG_RESULT && attempt->comparison.overlap != OVERLAP_NONE;
}

const char *outcome_name(enum outcome outcome);
/* The soname of the last function's library, and what its status means. */
const char *attempt_soname(const struct attempt *attempt);
struct status attempt_status(const struct attempt *attempt);
/* "works", "CUBLAS_STATUS_NOT_SUPPORTED (15)", "crashed in cublasSgemm_v2 (signal 11)". */
void attempt_describe(struct text *text, const struct plan *plan, const struct attempt *attempt);

/* As if a job had made the attempt, so that it can be judged and shown. With `of_the_step`, a failure to
 * start is about the function that failed, and otherwise about the plan's call. Null if out of memory. */
struct incident *attempt_as_incident(const struct plan *plan, const struct attempt *attempt,
                                     bool of_the_step);

#endif
