/* Writes an incident's folder from what the shim knows already, before anything that could hang. */
#ifndef SHIM_FAILURE_SAVE_H
#define SHIM_FAILURE_SAVE_H

#include "record/call/spec.h"
#include "shim/failure/incidents.h"

struct saved {
    uint32_t number;
    uint64_t addresses[OPERAND_COUNT];
    char folder[PATH_MAX]; /* empty if it could not be made */
    char draft[PATH_MAX];
    char facts[4 * SPEC_SIZE];
};

/* `number` comes in; the rest is filled. */
bool save_incident(struct process *process, const struct failure *failure, struct saved *saved);

/* `addresses` has OPERAND_COUNT zeros, which stay for operands that the call lacks. */
void operands_locate(const struct event *event, const struct call *call, uint64_t *addresses);

#endif
