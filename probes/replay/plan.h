/* One call to make on a GPU: the model, and what the model leaves open. */
#ifndef PROBES_REPLAY_PLAN_H
#define PROBES_REPLAY_PLAN_H

#include "record/log/incident.h"

/* What an allocator guarantees, and so the most that a library can ask for. */
#define FULL_ALIGNMENT 256

struct saved;

struct plan {
    struct call call;
    const struct function *entry;
    int64_t misalignment[OPERAND_COUNT]; /* bytes past a multiple of FULL_ALIGNMENT */
    bool asks_for_workspace;             /* it takes what cuDNN says that it needs, not the call's */
    const struct saved *saved;           /* null: the operands are generated */
};

/* The entry point is the usual one for such a call. `plan_obstacle` says why if there is none. */
struct plan plan_of(const struct call *call);
/* With the job's entry point where that can be used, and its pointers' alignment. */
struct plan plan_of_incident(const struct incident *incident);
/* The job's pointer, or 0 if it was not recorded. */
uint64_t incident_address(const struct incident *incident, enum operand operand);
/* Null if the plan can be carried out. */
const char *plan_obstacle(const struct plan *plan);

bool entry_fits(const struct function *entry, const struct call *call);
/* The first that fits, other than `except` and its twins. Null if none does. */
const struct function *entry_for(const struct call *call, const struct function *except);

bool conv_is_fused(const struct call *call);
bool tensor_is_packed(const struct tensor *tensor, bool channels_last);

/* A small, ordinary call that any working installation of this library can do. */
struct plan plan_control(enum library_kind library);

#endif
