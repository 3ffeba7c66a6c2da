/* The addresses that a kernel was given under --marks, looked up in the ledger. A parameter has no type, and
 * says nothing of how far the kernel reads or whether it reads at all. So only two things count: memory that
 * had been freed, and memory of another GPU. */
#ifndef VERDICT_ANALYSIS_KERNEL_POINTERS_H
#define VERDICT_ANALYSIS_KERNEL_POINTERS_H

#include "record/log/kernel_pointers.h"
#include "verdict/analysis/operands.h"

struct kernel_pointers {
    struct kernel_pointer items[KERNEL_POINTERS_MAX];
    size_t count;
};

struct kernel_pointers kernel_pointers_of(const struct incident *incident, const struct logged_call *launch);

/* As operands_check_queued. It sets `seq` even if nothing is wrong. */
void kernel_pointers_check(const struct incident *incident, const struct logged_call *launch, uint64_t seq,
                           struct finding *finding);

/* What is odd about them, but too weak to be a cause. False if nothing is. */
bool kernel_pointers_find_lead(const struct incident *incident, const struct logged_call *launch,
                               uint64_t seq, struct text *lead);

/* A bundle holds no parameters. These facts stand in for those of one launch: they name only the blocks of
 * the ledger that it pointed into, so that the verdict stays the same. */
void kernel_pointers_summarise(struct text *facts, const struct incident *incident,
                               const struct logged_call *launch);

#endif
