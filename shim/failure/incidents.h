/* The table of a process's incidents: which failures are saved, and which fold into an earlier one. */
#ifndef SHIM_FAILURE_INCIDENTS_H
#define SHIM_FAILURE_INCIDENTS_H

#include "record/text.h"
#include "shim/hooks/handler.h"
#include "shim/recorder/process.h"
#include "shim/thread.h"

struct failure {
    const struct event *event;
    const struct call *call;
    const char *line;
    struct status status;
    struct record record;
    uint64_t seq;
    int64_t deadline;
    int sync_status; /* the fault that was met in waiting for a call that had succeeded */
    bool loud;
    bool sticky; /* as far as is known, the context is dead */
    /* For a call that succeeded with bad numbers: facts about them, and what its repeats have in common. */
    const char *findings;
    uint64_t key;
    /* PyTorch's allocator has given up on a request: facts about that. See failure_of_pool. */
    const char *pool_facts;
    uint64_t pool_request; /* CUDA may have refused only the last page of it */
    bool is_unbound; /* the loader may be at work, so the driver must not be asked: see failure_of_binding */
    bool is_of_unseen_origin;  /* a check returned an error that no call was seen to fail with */
    bool found_nothing;        /* it succeeded: see failure_of_search */
    bool is_probe;             /* jobs make such calls to find out what is there: see routine.c */
    bool lacks_context;        /* the driver said that the thread has none */
    struct last_error ignored; /* the earlier call whose error this check returned: see left_over.h */
};

enum admission { ADMITTED, FOLDED, FIRST_REFUSED, REFUSED };

/* Counts the failure into an incident that it repeats, or else gives it a new number. */
enum admission incidents_admit(struct process *process, const struct failure *failure, uint32_t *number);

/* Every later failure folds into this one, until the job has a new context. */
void incidents_mark_sticky(struct process *process, uint32_t number);
void incidents_mark_printed(struct process *process, uint32_t number);

void incident_add_folder(struct text *path, const struct process *process, uint32_t number);

#endif
